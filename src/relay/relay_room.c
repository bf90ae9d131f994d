#include "relay/relay_room.h"

#include <stdlib.h>

#include "base/alloc.h"

struct relay_room {
    struct id instance; /* tells a member that comes back whether this is the room it left */
    bool ever_entered;
    struct relay_seat **seats; /* in order of arrival */
    size_t count;
    struct chat_log history;
    uint64_t chat_count; /* all that was ever given to `history` */
    const struct limits *limits;
    struct relay_traffic *traffic;
};

/* The body is copied once, straight into the frame. */
static struct packet *frame_of(const struct relay_message *message)
{
    struct relay_message bodiless = {message->type, message->id, message->code};
    struct buf head = {0};

    relay_message_write(&bodiless, &head);
    struct packet *frame = ws_encode(WS_BINARY, buf_span(&head), message->body, NULL);

    buf_free(&head);
    return frame;
}

void relay_send(struct peer *peer, const struct relay_message *message)
{
    struct packet *frame = frame_of(message);

    peer_send(peer, frame);
    packet_release(frame);
}

struct relay_room *relay_room_new(const struct limits *limits, struct relay_traffic *traffic)
{
    struct relay_room *room = xcalloc(1, sizeof *room);

    room->instance = id_random();
    room->limits = limits;
    room->traffic = traffic;
    chat_log_init(&room->history, limits->of[LIMIT_HISTORY], limits->of[LIMIT_HISTORY_BYTES]);
    return room;
}

void relay_room_free(struct relay_room *room)
{
    if (!room)
        return;
    for (size_t i = 0; i < room->count; i++)
        packet_release(room->seats[i]->joined);
    room->traffic->members -= room->count;
    room->traffic->history_bytes -= room->history.bytes;
    chat_log_clear(&room->history);
    free(room->seats);
    free(room);
}

void relay_room_forget_chat(struct relay_room *room)
{
    room->traffic->history_bytes -= room->history.bytes;
    chat_log_clear(&room->history);
}

size_t relay_room_count(const struct relay_room *room)
{
    return room->count;
}

struct relay_seat *relay_room_seat(const struct relay_room *room, size_t index)
{
    return room->seats[index];
}

struct relay_seat *relay_room_find(const struct relay_room *room, struct id id)
{
    for (size_t i = 0; i < room->count; i++) {
        if (id_equal(room->seats[i]->id, id))
            return room->seats[i];
    }
    return NULL;
}

/* To everyone but `except`, who may be NULL. */
static void broadcast(struct relay_room *room, struct packet *frame,
                      const struct relay_seat *except, bool is_paint)
{
    for (size_t i = 0; i < room->count; i++) {
        const struct relay_seat *seat = room->seats[i];

        if (seat == except)
            continue;
        if (!is_paint) {
            peer_send(seat->peer, frame);
        } else if (!peer_send_perishable(seat->peer, frame)) {
            room->traffic->paints_dropped++;
            continue;
        }
        room->traffic->deliveries++;
    }
}

static void welcome(const struct relay_room *room, const struct relay_seat *seat)
{
    uint8_t flags = seat->opened_room ? RELAY_WELCOME_OPENED : 0;
    struct buf body = {0};

    buf_put_u32(&body, (uint32_t)room->limits->of[LIMIT_FRAME]);
    buf_put_u64(&body, room->chat_count - room->history.count);
    relay_send(seat->peer,
               &(struct relay_message){RELAY_WELCOME, room->instance, flags, buf_span(&body)});
    buf_free(&body);
}

void relay_room_enter(struct relay_room *room, struct relay_seat *seat, struct span card)
{
    const struct chat_log_line *line;

    seat->opened_room = !room->ever_entered;
    seat->joined = frame_of(&(struct relay_message){RELAY_JOINED, seat->id, .body = card});
    room->ever_entered = true;

    welcome(room, seat);
    for (size_t i = 0; i < room->count; i++)
        peer_send(seat->peer, room->seats[i]->joined);
    STAILQ_FOREACH (line, &room->history.lines, link)
        peer_send(seat->peer, line->frame);
    relay_send(seat->peer, &(struct relay_message){RELAY_READY});

    broadcast(room, seat->joined, NULL, false);
    room->seats = xreallocarray(room->seats, room->count + 1, sizeof *room->seats);
    room->seats[room->count++] = seat;
    room->traffic->members++;
}

void relay_room_leave(struct relay_room *room, struct relay_seat *seat)
{
    struct packet *left = frame_of(&(struct relay_message){RELAY_LEFT, seat->id});
    size_t at = 0;

    while (room->seats[at] != seat)
        at++;
    memmove(room->seats + at, room->seats + at + 1, (--room->count - at) * sizeof *room->seats);
    room->traffic->members--;
    broadcast(room, left, NULL, false);
    packet_release(left);
    packet_release(seat->joined);
}

/* Half of the total is split evenly among as many rooms as there can be, so that no room can take
 * all history from the others. The other half goes to whoever comes first. */
static size_t history_allowance(const struct relay_room *room)
{
    const uint64_t *limit = room->limits->of;
    uint64_t half = limit[LIMIT_HISTORY_TOTAL] / 2;
    uint64_t elsewhere = room->traffic->history_bytes - room->history.bytes;

    return MIN(limit[LIMIT_HISTORY_BYTES],
               MAX(half / limit[LIMIT_ROOMS], half - MIN(half, elsewhere)));
}

static void keep(struct relay_room *room, struct id poster, struct packet *frame,
                 void (*add)(struct chat_log *, struct id, struct packet *))
{
    room->history.bytes_max = history_allowance(room);
    room->traffic->history_bytes -= room->history.bytes;
    add(&room->history, poster, frame);
    room->chat_count++;
    room->traffic->history_bytes += room->history.bytes;
}

/* Nothing but paint may be left out for a slow reader, so its sender has to wait. */
static void spare_slow_readers(const struct relay_room *room, const struct relay_seat *from,
                               size_t len)
{
    for (size_t i = 0; i < room->count; i++) {
        if (peer_is_struggling(room->seats[i]->peer)) {
            peer_slow_down(from->peer, len);
            return;
        }
    }
}

/* Chat goes back to its author too, who learns from that that it has arrived. */
static void post(struct relay_room *room, const struct relay_seat *from,
                 const struct relay_message *message)
{
    struct packet *frame =
        frame_of(&(struct relay_message){RELAY_POSTED, from->id, message->code, message->body});

    broadcast(room, frame, message->code == CLASS_CHAT ? NULL : from, message->code == CLASS_PAINT);
    if (message->code != CLASS_PAINT)
        spare_slow_readers(room, from, frame->len);
    if (message->code == CLASS_CHAT)
        keep(room, from->id, frame, chat_log_add);
    packet_release(frame);
}

static void restore(struct relay_room *room, const struct relay_seat *from,
                    const struct relay_message *message)
{
    struct packet *frame =
        frame_of(&(struct relay_message){RELAY_POSTED, message->id, CLASS_CHAT, message->body});

    broadcast(room, frame, from, false);
    spare_slow_readers(room, from, frame->len);
    keep(room, message->id, frame, chat_log_restore);
    packet_release(frame);
}

static void direct(struct relay_room *room, const struct relay_seat *from,
                   const struct relay_message *message)
{
    const struct relay_seat *to = relay_room_find(room, message->id);

    if (!to)
        return;
    struct packet *frame =
        frame_of(&(struct relay_message){RELAY_DIRECT, from->id, .body = message->body});

    room->traffic->deliveries += peer_send_direct(to->peer, frame, from->peer);
    packet_release(frame);
}

void relay_room_take(struct relay_room *room, const struct relay_seat *from,
                     const struct relay_message *message)
{
    if (message->type == RELAY_POST)
        post(room, from, message);
    else if (message->type == RELAY_DIRECT)
        direct(room, from, message);
    else if (message->type == RELAY_RESTORE && from->opened_room)
        restore(room, from, message);
}
