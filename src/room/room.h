/* room.h: one member's view of a room, and all that a feature may do in it. No I/O: room/host.h is
 * how bytes and time get in and out.
 *
 * A frame reaches a feature only after its authenticated sender has passed room/authority.h.
 * Frames never arrive from inside room_post or room_send. Keep ids, not `struct member` pointers:
 * those last only until control returns to the loop. */
#pragma once
#include "room/report.h"
#include "wire/envelope.h"

#define MEMBER_NAME_SIZE (NAME_BYTES_MAX + 1 + 2 * ID_SIZE + 1)

struct room;

struct member {
    struct id id;
    char name[MEMBER_NAME_SIZE]; /* with an id suffix if it needs one */
    bool agent;
    bool keys_only; /* see wire/person.h */
    bool present;
};

enum room_use {
    ROOM_AS_ROOM,
    ROOM_AS_PORCH,
    ROOM_NO_MORE
};

/* Any of these may be NULL. */
struct room_hooks {
    /* Every frame that the room does not handle itself. Our own posts do not come back. */
    void (*frame)(void *context, const struct member *from, const struct frame *frame);
    /* Each chat line to the room, cleaned; ours too. Never act on `history`: it was not live. */
    void (*chat)(void *context, const struct member *from, const char *text, bool history);
    /* Someone else entered, perhaps again. Not for those we find there: see `connection`. */
    void (*arrived)(void *context, const struct member *member);
    /* Unless it is `for_good`, they may be back with the same id. */
    void (*left)(void *context, const struct member *member, bool for_good);
    /* Frames to or from this member may have been lost. */
    void (*link_lost)(void *context, const struct member *member);
    /* Up on each entering, the first too. */
    void (*connection)(void *context, bool up);
    /* The sandbox or its grants have changed. */
    void (*sandbox_changed)(void *context);
    /* The backlog to the relay has emptied. */
    void (*drained)(void *context);
    void (*report)(void *context, const struct report *report);
    /* Someone's room_wake has come. Ask again for any wake that you still need. */
    void (*tick)(void *context);

    /* A guest who sets this answers each `keys_wanted` with door_prove, if only with nothing. */
    void (*knocking)(void *context, bool *will_prove);
    /* At the door: what a key must sign, and the tags of the keys that would be let in. */
    void (*keys_wanted)(void *context, struct span binding, struct span tags);

    /* These are for the founder alone; see room/door.h. */
    /* What this room id is about to be used for, for a relay that serves only the ids it is told.
     */
    void (*uses_room)(void *context, struct id room, enum room_use use);
    /* Appends those tags, for one guest's link. */
    void (*list_keys)(void *context, struct span binding, struct buf *tags);
    /* A guest who waits has sent this with door_prove. Answer with door_admit or door_note_key, at
     * any later time. */
    void (*proof)(void *context, struct id guest, struct span binding, struct span proof);
    /* door_save would now give something else. Call it from the loop, not from the hook. */
    void (*door_changed)(void *context);
};

/* `hooks` must outlive the attachment. Both are safe inside a hook. */
void room_attach(struct room *room, const struct room_hooks *hooks, void *context);
void room_detach(struct room *room, const struct room_hooks *hooks, void *context);

/* Time, in monotonic milliseconds, for features that do no I/O of their own. */

int64_t room_now(const struct room *room);
/* The `tick` hooks run at `when`, or sooner. */
void room_wake(struct room *room, int64_t when);

/* Who is here */

/* NULL before the first entering. */
const struct member *room_self(const struct room *room);
bool room_is_self(const struct room *room, struct id id);
/* Present or not; NULL if unknown. */
const struct member *room_member(const struct room *room, struct id id);
/* The name, or "someone". */
const char *room_name(const struct room *room, struct id id);
/* The same with no id suffix, as the member gave it. */
const char *room_bare_name(const struct room *room, struct id id);
/* Those present, in order of first arrival: start with *cursor at 0. NULL at the end. */
const struct member *room_next_member(const struct room *room, size_t *cursor);
/* Someone present, by what a person typed. ERR_MISSING, or ERR_USAGE if it needs a suffix. */
enum err room_find_member(const struct room *room, const char *name, const struct member **out,
                          struct why *why);
/* The same, but also someone who has left and could come back. */
enum err room_find_known(const struct room *room, const char *name, const struct member **out,
                         struct why *why);
/* Someone present, to write to. A bare name does, with a notice, if its other bearers have left. */
enum err room_find_reader(struct room *room, const char *name, const struct member **out,
                          struct why *why);

/* What the room can do */

bool room_is_connected(const struct room *room);
/* Whether a kick is under way, or the room it moved to has yet to be entered. */
bool room_is_moving(const struct room *room);
/* Whether a post would reach all who count as present. After a move or a cut it may not, for a few
 * seconds; that ends with `connection`, `arrived` or `left`. */
bool room_is_gathered(const struct room *room);
/* Whether streams and task frames to and from this member wait for a move to end, and so outlive
 * the link and the connection. If that fails, `link_lost` comes again. */
bool room_is_carrying(const struct room *room, struct id member);
/* ERR_UNSUPPORTED with a line that starts with `what`, such as "/kick". `why` may be NULL. */
enum err room_need(const struct room *room, enum ability ability, const char *what,
                   struct why *why);
int room_paints_per_second(const struct room *room);
size_t room_chat_max(const struct room *room);
/* The caller frees it. NULL in a room that has no invites. */
char *room_invite(const struct room *room, bool web);
/* Bytes that wait to go to the relay. */
size_t room_backlog(const struct room *room);

/* Sending. Both take over `frame.fields`, and fail with ERR_OFFLINE while disconnected. */

enum err room_post(struct room *room, struct frame frame, struct why *why);
/* `to` may be this member: the frame then comes back, under the same authority as any other. */
enum err room_send(struct room *room, struct id to, struct frame frame, struct why *why);

/* Chat waits through a reconnect, arrives once, and is reported when the relay has it.
 * ERR_INCOMPLETE while too much is waiting already. */
enum err room_chat(struct room *room, struct span text, struct why *why);
/* The same for one member, reported when they have it. */
enum err room_whisper(struct room *room, struct id to, struct span text, struct why *why);
/* A passing line that everyone, this member too, sees as "NAME: text". */
PRINTF(2, 3) void room_announce(struct room *room, const char *format, ...);

/* `what` is the command, as "/kick". */
enum err room_need_founder(const struct room *room, const char *what, struct why *why);
/* The founder moves everyone else to a new room. */
enum err room_kick(struct room *room, struct id member, struct why *why);

/* Telling this member. The last two clean their text. */

void room_report(struct room *room, const struct report *report);
PRINTF(2, 3) void room_notice(struct room *room, const char *format, ...);
PRINTF(2, 3) void room_error(struct room *room, const char *format, ...);
