#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/text.h"
#include "room/internal.h"

#define EARLY_MAX (32 * 1024 * 1024)
#define WATCHED_MS 10000
#define NOTICE_MAX 4096
/* Requests of one member that cost their reader much more than they cost to send. */
#define REQUEST_BURST 50
#define REQUEST_EVERY_MS 100
/* Far above what streams and waiting chat come to: only replies that others force get here. */
#define BACKLOG_MAX ((size_t)128 * 1024 * 1024)
#define NOT_CONNECTED "not connected to the room just now; try again when it is back"

int64_t room_now(const struct room *room)
{
    return room->host.now(room->host.context);
}

void room_wake(struct room *room, int64_t when)
{
    if (when >= room->wake_at)
        return;
    room->wake_at = when;
    room->host.wake(room->host.context, when);
}

/* Frames coming in */

static bool is_founder(const struct room *room, struct id id)
{
    return room->envelope->door && id_equal(id, room->envelope->founder);
}

static void take_bye(struct room *room, struct seat *from, const struct delivery *delivery UNUSED)
{
    if (is_founder(room, from->member.id))
        entering_founder_said_bye(room);
    members_said_bye(room, from);
    roster_said_bye(room, from);
}

static void take_notice(struct room *room, struct seat *from, const struct delivery *delivery)
{
    char *text = text_clean_line(utf8_prefix(delivery->frame.bytes, NOTICE_MAX));
    char *line = xasprintf("%s: %s", from->member.name, text);

    room_report(room, &(struct report){REPORT_NOTICE, .who = from->member.name, .text = line});
    free(line);
    free(text);
}

static void (*const handlers[FRAME_KIND_COUNT])(struct room *, struct seat *,
                                                const struct delivery *) = {
    [FRAME_CHAT] = chat_take,
    [FRAME_KICKED] = entering_take_kicked,
    [FRAME_BYE] = take_bye,
    [FRAME_NOTICE] = take_notice,
    [FRAME_PRIVATE] = chat_take_private,
    [FRAME_PRIVATE_ACK] = chat_take_ack,
    [FRAME_MOVE] = kick_take_move,
    [FRAME_MOVED] = kick_take_moved,
    [FRAME_RESUME] = carry_take_resume,
    [FRAME_KNOCK] = members_take_knock,
    [FRAME_ANSWER] = entering_take_answer,
    [FRAME_MEMBERS] = members_take_list,
    [FRAME_SPONSOR] = members_take_sponsor,
    [FRAME_STREAM] = streams_take,
    [FRAME_STATUS] = custody_take_status,
    [FRAME_RULING] = custody_take_ruling,
};

static void tell_of_lost_links(struct room *room)
{
    if (!room->has_lost_links)
        return;
    room->has_lost_links = false;
    streams_tick(room);
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (!seat->link_lost)
            continue;
        seat->link_lost = false;
        chat_resend_whispers(room, seat);
        ROOM_CALL(room, link_lost, &seat->member);
    }
}

static void note_paint(struct room *room, const struct frame *frame)
{
    if (frame->kind == FRAME_PAINT || frame->kind == FRAME_SHELL_PAINT ||
        frame->kind == FRAME_SHELL_UPDATE)
        room->watched_until = room_now(room) + WATCHED_MS;
}

static void note_keys(struct room *room, const struct frame *frame)
{
    if (frame->kind == FRAME_KEYS || frame->kind == FRAME_SHELL_KEYS)
        streams_yield(room);
}

/* A viewer whose request goes unanswered asks again. */
static bool asks_too_often(struct room *room, struct seat *from, const struct frame *frame)
{
    struct shell_request request;

    if (frame->kind == FRAME_KNOCK)
        return !allowance_spend(&from->knocks, room_now(room), 1, REQUEST_EVERY_MS, REQUEST_BURST);
    /* A member may look at every shell at once. */
    if (shell_request_parse(frame, &request) && request.op == SHELL_SCREEN)
        return !allowance_spend(&from->shell_screens, room_now(room), 1, REQUEST_EVERY_MS,
                                2 * SHELLS_MAX);
    return (frame->kind == FRAME_SCREEN_REQUEST || frame->kind == FRAME_DRIVE_REQUEST) &&
           !allowance_spend(&from->requests, room_now(room), 1, REQUEST_EVERY_MS, REQUEST_BURST);
}

static void dispatch(struct room *room, const struct delivery *delivery)
{
    enum frame_kind kind = delivery->frame.kind;
    bool is_kept = frame_route(kind) == ROUTE_CHAT;
    struct seat *from = roster_find(room, delivery->from->id);

    if (!from && is_kept)
        from = roster_seat(room, delivery->from);
    if (from && kind == FRAME_CHAT && delivery->vouched) {
        chat_take(room, from, delivery);
        return;
    }
    if (from && from == room->self && kind == FRAME_CHAT &&
        members_need_voice(room, &delivery->frame, NULL))
        chat_take_refusal(room, delivery->number, "you are muted");
    if (!from || (!is_kept && (delivery->history || !from->member.present)) ||
        !authority_allows_frame(room, from->member.id, &delivery->frame) ||
        asks_too_often(room, from, &delivery->frame))
        return;
    note_paint(room, &delivery->frame);
    note_keys(room, &delivery->frame);
    if (handlers[kind])
        handlers[kind](room, from, delivery);
    else
        ROOM_CALL(room, frame, &from->member, &delivery->frame);
}

/* Queues hold deliveries in this process's own layout. */
static enum err enqueue(struct buf *queue, const struct delivery *delivery)
{
    struct buf frame = {0};
    enum err err = frame_write(&delivery->frame, &frame);

    if (!err) {
        buf_put(queue, delivery->from, sizeof *delivery->from);
        buf_put_u8(queue, delivery->history);
        buf_put_u8(queue, delivery->vouched);
        buf_put_u64(queue, delivery->number);
        buf_put_sized(queue, buf_span(&frame));
    }
    buf_free(&frame);
    return err;
}

/* With `only_seat`, just learns the authors, so that twins get their suffix from the first line. */
static void replay(struct room *room, struct span queue, bool only_seat)
{
    for (struct reader r = reader_over(queue); r.left.len;) {
        struct person from;
        struct delivery delivery = {.from = &from};
        reader_bytes(&r, &from, sizeof from);
        delivery.history = reader_u8(&r);
        delivery.vouched = reader_u8(&r);
        delivery.number = reader_u64(&r);
        struct span frame = reader_sized(&r, FRAME_MAX);
        if (only_seat && !roster_find(room, from.id))
            roster_seat(room, &from);
        if (!only_seat && !frame_parse(frame, &delivery.frame))
            dispatch(room, &delivery);
        frame_clear(&delivery.frame);
    }
}

static void drain(struct room *room, struct buf *queue)
{
    struct buf taken = *queue;

    *queue = (struct buf){0};
    replay(room, buf_span(&taken), false);
    buf_free_wiped(&taken);
}

/* The envelope's sink */

static void on_transmit(void *context, struct span message, bool is_text)
{
    struct room *room = context;

    if (room_backlog(room) > BACKLOG_MAX)
        room->host.refused(room->host.context, false, "too much was waiting to go to the relay");
    else
        room->host.transmit(room->host.context, message, is_text);
}

/* The founder's word on where the room is counts before this member is in it. */
static bool is_for_the_door(const struct room *room, const struct delivery *delivery)
{
    enum frame_kind kind = delivery->frame.kind;

    return is_founder(room, delivery->from->id) &&
           (kind == FRAME_ANSWER || kind == FRAME_MOVE || kind == FRAME_KICKED ||
            kind == FRAME_MEMBERS || (kind == FRAME_BYE && !entering_is_in_porch(room)));
}

static void on_deliver(void *context, const struct delivery *delivery)
{
    struct room *room = context;
    bool is_chat = frame_route(delivery->frame.kind) == ROUTE_CHAT || !room->envelope->door;
    struct buf *queue = is_chat ? &room->early : &room->entering.held;

    tell_of_lost_links(room);
    if (!carry_admits(room, delivery))
        return;
    if (room->connected) {
        dispatch(room, delivery);
    } else if (is_for_the_door(room, delivery)) {
        struct seat *founder = roster_find(room, delivery->from->id);
        if (founder || (founder = roster_seat(room, delivery->from)))
            handlers[delivery->frame.kind](room, founder, delivery);
    } else if (queue->len < EARLY_MAX && !entering_is_in_porch(room)) {
        enqueue(queue, delivery);
    }
}

/* The founder vouches for what it keeps. */
static bool on_heeds(void *context, struct id member)
{
    const struct room *room = context;
    struct standing standing = door_standing(room, member);

    return !room->door ||
           !(standing.stranger || standing.view || standing.muted || kick_excludes(room, member));
}

static void on_chat_refused(void *context, uint64_t number, const char *reason)
{
    chat_take_refusal(context, number, reason);
}

static void on_arrived(void *context, const struct person *person)
{
    struct room *room = context;

    tell_of_lost_links(room);
    if (is_founder(room, person->id) || !entering_is_in_porch(room))
        roster_arrived(room, person);
    if (room_is_carrying(room, person->id))
        room_wake(room, 0);
    if (is_founder(room, person->id))
        entering_founder_changed(room);
}

static void on_left(void *context, struct id id, bool for_good)
{
    struct seat *seat = roster_find(context, id);

    if (!seat)
        return;
    seat->on_relay = false;
    roster_left(context, seat, for_good);
    if (is_founder(context, id))
        entering_founder_changed(context);
}

static void on_entered(void *context, const struct person *self)
{
    entering_begin(context, self);
}

void room_enter(struct room *room)
{
    bool is_new_room = room->expects_ready;

    tell_of_lost_links(room);
    room->connected = true;
    room->expects_ready = false;
    roster_entered(room, &room->entering.self);
    if (room->envelope->door)
        room->envelope->door->recall(room->envelope);
    replay(room, buf_span(&room->early), true);
    if (room->reported_down)
        room_report(room, &(struct report){REPORT_CONNECTION, .on = true});
    room->reported_down = false;
    if (is_new_room) {
        char *invite = room_invite(room, false);
        room_report(room, &(struct report){REPORT_READY, .text = invite});
        free_wiped(invite, invite ? strlen(invite) : 0);
    }
    roster_report(room);
    members_entered(room);
    room->catching_up = true;
    drain(room, &room->early);
    room->catching_up = false;
    chat_resend(room, is_new_room);
    custody_entered(room);
    ROOM_CALL(room, connection, true);
    drain(room, &room->entering.held);
    carry_tick(room);
}

/* It may come from inside a feature's own call, so the hooks hear of it later. */
void room_lose_link(struct room *room, struct seat *seat)
{
    seat->link_lost = room->has_lost_links = true;
    streams_lose(room, &seat->member.id);
    room_wake(room, 0);
}

static void on_link_lost(void *context, struct id id)
{
    struct room *room = context;
    struct seat *seat = roster_find(room, id);

    if (is_founder(room, id))
        entering_link_lost(room);
    if (seat)
        carry_link_lost(&seat->carry);
    if (seat && room->self)
        room_lose_link(room, seat);
}

static void on_refused(void *context, bool final, const char *reason)
{
    struct room *room = context;

    room->host.refused(room->host.context, final, reason);
}

static void on_warn(void *context, const char *text)
{
    room_notice(context, "%s", text);
}

/* The host's side */

struct room *room_new(struct envelope *envelope, const struct room_host *host)
{
    struct room *room = xcalloc(1, sizeof *room);

    room->envelope = envelope;
    room->host = *host;
    room->wake_at = CLOCK_NEVER;
    room->expects_ready = true;
    room->last_whisper = host->first_number;
    room->streams = streams_new();
    envelope->sink = (struct envelope_sink){
        .context = room,
        .transmit = on_transmit,
        .arrived = on_arrived,
        .entered = on_entered,
        .left = on_left,
        .deliver = on_deliver,
        .heeds = on_heeds,
        .chat_refused = on_chat_refused,
        .link_lost = on_link_lost,
        .refused = on_refused,
        .warn = on_warn,
    };
    door_new(room);
    return room;
}

void room_free(struct room *room)
{
    if (!room)
        return;
    door_free(room);
    room->envelope->ops->free(room->envelope);
    streams_free(room->streams);
    chat_free(room);
    roster_free(room);
    free(room->custody.reported);
    buf_free_wiped(&room->entering.held);
    buf_free(&room->early);
    buf_free(&room->loopback);
    free(room->attachments);
    free(room);
}

enum err room_login(struct room *room, const struct login_reply *reply, struct login_request *next,
                    struct why *why)
{
    const struct door_ops *door = room->envelope->door;

    if (room->door)
        ROOM_CALL(room, uses_room, door->room_of(&door->secrets(room->envelope)->room),
                  ROOM_AS_ROOM);
    return room->envelope->ops->login(room->envelope, reply, next, why);
}

void room_receive(struct room *room, struct span message)
{
    custody_keep_in_touch(room);
    room->envelope->ops->receive(room->envelope, message, room_now(room));
}

void room_drained(struct room *room)
{
    streams_tick(room);
    ROOM_CALL(room, drained);
}

/* With no reason, the room itself is moving, which is no news. */
void room_disconnected(struct room *room, const char *reason)
{
    bool was_connected = room->connected;

    room->connected = false;
    room->envelope->ops->disconnected(room->envelope);
    entering_disconnected(room);
    if (room->porch)
        porch_disconnected(room->porch);
    roster_disconnected(room);
    streams_lose(room, NULL);
    if (reason && room->self && !room->reported_down) {
        room->reported_down = true;
        room_report(room, &(struct report){REPORT_CONNECTION, .text = reason});
    }
    if (was_connected)
        ROOM_CALL(room, connection, false);
}

void room_tick(struct room *room)
{
    room->wake_at = CLOCK_NEVER;
    if (room->envelope->ops->flush)
        room->envelope->ops->flush(room->envelope);
    carry_tick(room);
    tell_of_lost_links(room);
    drain(room, &room->loopback);
    streams_tick(room);
    roster_tick(room);
    custody_tick(room);
    entering_tick(room);
    door_tick(room);
    chat_tick(room);
    ROOM_CALL(room, tick);
}

bool room_is_on_relay(const struct room *room)
{
    return room->entering.on_relay;
}

bool room_is_worth_retrying(const struct room *room)
{
    return room->entering.has_begun || room->porch;
}

bool room_is_moving(const struct room *room)
{
    return room->kick.under_way || (room->self && room->expects_ready);
}

bool room_is_flushed(const struct room *room)
{
    const struct envelope *envelope = room->envelope;

    return !room_unsent(room) && !room_is_moving(room) && !room->loopback.len &&
           !(envelope->ops->is_holding && envelope->ops->is_holding(envelope));
}

void room_say_bye(struct room *room)
{
    room_post(room, (struct frame){FRAME_BYE}, NULL);
    door_close(room);
}

/* The features' side */

bool room_is_connected(const struct room *room)
{
    return room->connected;
}

bool room_is_open(const struct room *room)
{
    return room->connected && !room->kick.under_way;
}

enum err room_need(const struct room *room, enum ability ability, const char *what, struct why *why)
{
    if (room->envelope->abilities & ability)
        return ERR_OK;
    return fail_with(why, ERR_UNSUPPORTED, "%s cannot work here: %s", what, room->envelope->lacks);
}

int room_paints_per_second(const struct room *room)
{
    return room->envelope->paints_per_second;
}

size_t room_chat_max(const struct room *room)
{
    return room->envelope->chat_max;
}

char *room_invite(const struct room *room, bool web)
{
    return room->envelope->ops->invite ? room->envelope->ops->invite(room->envelope, web) : NULL;
}

size_t room_backlog(const struct room *room)
{
    return room->host.backlog(room->host.context);
}

static enum err sent(struct room *room, struct frame *frame, enum err err)
{
    frame_clear(frame);
    if (room->envelope->ops->flush || room->loopback.len)
        room_wake(room, 0);
    return err;
}

enum err room_post(struct room *room, struct frame frame, struct why *why)
{
    if (!room_is_open(room))
        return sent(room, &frame, fail_with(why, ERR_OFFLINE, NOT_CONNECTED));
    if (members_need_voice(room, &frame, why))
        return sent(room, &frame, ERR_DENIED);
    note_paint(room, &frame);
    return sent(room, &frame, room->envelope->ops->post(room->envelope, &frame, NULL, why));
}

enum err room_send(struct room *room, struct id to, struct frame frame, struct why *why)
{
    struct seat *seat = roster_find(room, to);
    enum err err = ERR_OK;

    note_keys(room, &frame);
    note_paint(room, &frame);
    if (members_need_voice(room, &frame, why)) {
        err = ERR_DENIED;
    } else if (seat && seat == room->self) {
        if (enqueue(&room->loopback, &(struct delivery){&seat->person, frame}))
            err = fail_with(why, ERR_LIMIT, "that is more than a frame holds");
    } else if (!room->connected && !(seat && carry_holds(seat, &frame))) {
        err = fail_with(why, ERR_OFFLINE, NOT_CONNECTED);
    } else if (!seat || !seat->member.present) {
        err = fail_with(why, ERR_OFFLINE, "%s is not in the room just now", room_name(room, to));
    } else {
        err = carry_send(room, seat, &frame, why);
    }
    return sent(room, &frame, err);
}
