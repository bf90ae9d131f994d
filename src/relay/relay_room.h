/* relay_room.h: one sealed room as the relay sees it: who is in, and where their frames go. */
#pragma once
#include "relay/chat_log.h"
#include "relay/server.h"
#include "wire/sealed/relay_message.h"

struct relay_room;

struct relay_seat {
    struct id id;
    struct peer *peer;
    struct packet *joined; /* the frame that introduces it; the room's own */
    bool opened_room;
};

/* Totals over all rooms. */
struct relay_traffic {
    uint64_t members, history_bytes;
    uint64_t deliveries, paints_dropped;
};

struct relay_room *relay_room_new(const struct limits *limits, struct relay_traffic *traffic);
/* The seats are the caller's, and nobody is told. */
void relay_room_free(struct relay_room *room);
void relay_room_forget_chat(struct relay_room *room);

size_t relay_room_count(const struct relay_room *room);
struct relay_seat *relay_room_seat(const struct relay_room *room, size_t index);
struct relay_seat *relay_room_find(const struct relay_room *room, struct id id);

/* The caller fills `id` and `peer`. It is sent the welcome, the members and the history. */
void relay_room_enter(struct relay_room *room, struct relay_seat *seat, struct span card);
void relay_room_leave(struct relay_room *room, struct relay_seat *seat);
/* Passes on a post, a direct message or a restored line, and ignores anything else. */
void relay_room_take(struct relay_room *room, const struct relay_seat *from,
                     const struct relay_message *message);

void relay_send(struct peer *peer, const struct relay_message *message);
