/* host.h: the side of a room that its connection sees. The client drives it with a socket and a
 * timer, and tests with arrays and a counter. */
#pragma once
#include "room/room.h"

/* None of these may call back into the room. */
struct room_host {
    void *context;
    int64_t (*now)(void *context); /* monotonic milliseconds */
    /* Asks for room_tick at `when`, in place of any earlier request. */
    void (*wake)(void *context, int64_t when);
    void (*transmit)(void *context, struct span message, bool is_text);
    size_t (*backlog)(void *context);
    /* The relay turned us away, or we were removed. Drop the connection. */
    void (*refused)(void *context, bool final, const char *reason);
    /* The room has moved: send what is queued, close, and log in again at once. The room has
     * already counted itself disconnected. */
    void (*reenter)(void *context);
    /* For the founder: a room on a second connection to the same relay, which takes over the
     * envelope and keeps trying; and its end, which frees it. */
    struct room *(*open_porch)(void *context, struct envelope *envelope);
    void (*close_porch)(void *context, struct room *porch);
    uint64_t first_number; /* the time in microseconds */
    int64_t (*wall)(void); /* optional: milliseconds since 1970, to date our chat */
};

/* Takes over the envelope. */
struct room *room_new(struct envelope *envelope, const struct room_host *host);
void room_free(struct room *room);

/* As the envelope's `login`. */
enum err room_login(struct room *room, const struct login_reply *reply, struct login_request *next,
                    struct why *why);
void room_receive(struct room *room, struct span message);
void room_drained(struct room *room);
void room_disconnected(struct room *room, const char *reason);
void room_tick(struct room *room);

/* Whether the relay has let this connection in. The founder may not have, yet. */
bool room_is_on_relay(const struct room *room);
/* Whether a lost connection is worth making again: any but a member's very first is. */
bool room_is_worth_retrying(const struct room *room);
/* Lines of chat and private messages that have yet to arrive. */
size_t room_unsent(const struct room *room);
/* Whether nothing waits inside the room any more, so that leaving loses nothing. */
bool room_is_flushed(const struct room *room);
/* Tells the others that this member leaves for good. */
void room_say_bye(struct room *room);
/* The relay takes no message so long. Drops the longest waiting line, if it has `least` bytes, as
 * sending it again would cost every connection after this one. */
void room_give_up_longest(struct room *room, size_t least, const char *reason);
