#include "room/testbed.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/internal.h"
#include "wire/sealed/door.h"
#include "wire/sealed/relay_message.h"
#include "wire/sealed/sealed.h"

#define ROOMS_MAX (BED_MEMBERS_MAX + BED_PORCHES_MAX)
#define START_MS 1000000

static const uint8_t challenge[RELAY_CHALLENGE_SIZE] = {1};

struct bed_relay {
    struct bed_room {
        struct id id, instance;
        struct parcel *restored, *history;
    } rooms[ROOMS_MAX];
};

void parcel_push(struct parcel **queue, struct span bytes)
{
    while (*queue)
        queue = &(*queue)->next;
    *queue = xcalloc(1, sizeof **queue + bytes.len);
    (*queue)->len = bytes.len;
    if (bytes.len)
        memcpy((*queue)->bytes, bytes.data, bytes.len);
}

struct parcel *parcel_pop(struct parcel **queue)
{
    struct parcel *first = *queue;

    if (first)
        *queue = first->next;
    return first;
}

void parcel_clear(struct parcel **queue)
{
    while (*queue)
        free(parcel_pop(queue));
}

struct bed_member *bed_next(struct testbed *bed, size_t *cursor)
{
    while (*cursor < bed->count + BED_PORCHES_MAX) {
        size_t at = (*cursor)++;
        struct bed_member *member =
            at < bed->count ? &bed->members[at] : &bed->porches[at - bed->count];
        if (member->room)
            return member;
    }
    return NULL;
}

/* The relay */

static void push(struct parcel **queue, struct relay_message message)
{
    struct buf bytes = {0};

    relay_message_write(&message, &bytes);
    parcel_push(queue, buf_span(&bytes));
    buf_free(&bytes);
}

static bool is_with(const struct bed_member *other, const struct bed_member *member)
{
    return other != member && other->inside && id_equal(other->room_id, member->room_id);
}

static size_t tell_others(struct bed_member *member, struct relay_message message)
{
    struct bed_member *other;
    size_t told = 0;

    for (size_t cursor = 0; (other = bed_next(member->bed, &cursor));) {
        if (is_with(other, member)) {
            push(&other->down, message);
            told++;
        }
    }
    return told;
}

static struct bed_room *find_room(const struct testbed *bed, struct id id)
{
    for (size_t i = 0; i < ROOMS_MAX; i++) {
        if (id_equal(bed->relay->rooms[i].id, id))
            return &bed->relay->rooms[i];
    }
    return NULL;
}

static void close_room(struct bed_room *room)
{
    parcel_clear(&room->restored);
    parcel_clear(&room->history);
    room->id = (struct id){0};
}

static void copy_all(const struct parcel *from, struct parcel **to)
{
    for (; from; from = from->next)
        parcel_push(to, span_of(from->bytes, from->len));
}

static void let_in(struct bed_member *member, struct span body)
{
    struct testbed *bed = member->bed;
    struct bed_room *room = find_room(bed, member->room_id);
    bool opens = !room;
    struct bed_member *other;
    struct door_entry entry;
    struct id id;

    if (door_check(body, span_of(challenge, sizeof challenge), member->room_id, &entry, &id) ||
        (opens && !entry.may_open)) {
        push(&member->down, (struct relay_message){RELAY_REFUSED, .code = REFUSED_NO_ROOM});
        return;
    }
    for (size_t cursor = 0; (other = bed_next(bed, &cursor));) {
        if (is_with(other, member) && id_equal(other->id, id)) {
            push(&other->down, (struct relay_message){RELAY_REFUSED, .code = REFUSED_REPLACED});
            tell_others(other, (struct relay_message){RELAY_LEFT, id});
            other->inside = false;
        }
    }
    if (opens) {
        room = find_room(bed, (struct id){0});
        *room = (struct bed_room){member->room_id, id_random()};
    }
    member->card.len = 0;
    buf_put_span(&member->card, entry.card);
    push(&member->down, (struct relay_message){RELAY_WELCOME, room->instance, opens});
    for (size_t cursor = 0; (other = bed_next(bed, &cursor));) {
        if (is_with(other, member))
            push(&member->down,
                 (struct relay_message){RELAY_JOINED, other->id, .body = buf_span(&other->card)});
    }
    copy_all(room->restored, &member->down);
    copy_all(room->history, &member->down);
    push(&member->down, (struct relay_message){RELAY_READY});
    tell_others(member, (struct relay_message){RELAY_JOINED, id, .body = entry.card});
    member->inside = true;
}

static void relay(struct bed_member *member, struct relay_message in)
{
    struct testbed *bed = member->bed;
    struct bed_room *room = find_room(bed, member->room_id);
    struct relay_message posted = {RELAY_POSTED, member->id, in.code, in.body};
    struct bed_member *other;

    if (!member->inside) {
        if (in.type == RELAY_ENTER)
            let_in(member, in.body);
    } else if (in.type == RELAY_POST) {
        tell_others(member, posted);
        if (in.code == CLASS_CHAT) {
            push(&member->down, posted);
            push(&room->history, posted);
        }
    } else if (in.type == RELAY_RESTORE) {
        posted.id = in.id;
        tell_others(member, posted);
        push(&room->restored, posted);
    } else if (in.type == RELAY_DIRECT) {
        for (size_t cursor = 0; (other = bed_next(bed, &cursor));) {
            if (is_with(other, member) && id_equal(other->id, in.id))
                push(&other->down, (struct relay_message){RELAY_DIRECT, member->id, 0, in.body});
        }
    }
}

/* Connections */

static void hang_up(struct bed_member *member)
{
    if (member->inside && !tell_others(member, (struct relay_message){RELAY_LEFT, member->id}))
        close_room(find_room(member->bed, member->room_id));
    member->wired = member->inside = member->closing = false;
    parcel_clear(&member->up);
    parcel_clear(&member->down);
}

void bed_cut(struct bed_member *member)
{
    hang_up(member);
    room_disconnected(member->room, "cut");
}

void bed_connect_to(struct bed_member *member, struct id room)
{
    member->room_id = room;
    member->wired = true;
    push(&member->down, (struct relay_message){RELAY_CHALLENGE, .code = PROTOCOL_VERSION,
                                               .body = span_of(challenge, sizeof challenge)});
}

void bed_connect(struct bed_member *member)
{
    struct login_request next;
    struct id room;

    if (member->wired || member->ended)
        return;
    room_login(member->room, NULL, &next, NULL);
    id_parse(next.path + strlen(RELAY_ROOM_PATH), &room);
    free(next.path);
    bed_connect_to(member, room);
}

bool bed_pass_up(struct bed_member *member)
{
    struct parcel *parcel = parcel_pop(&member->up);
    struct relay_message message;

    if (!parcel && member->closing) {
        bed_cut(member);
        bed_connect(member);
        return true;
    }
    if (!parcel)
        return false;
    if (!relay_message_parse(span_of(parcel->bytes, parcel->len), &message))
        relay(member, message);
    free(parcel);
    return true;
}

bool bed_pass_down(struct bed_member *member)
{
    struct parcel *parcel = member->is_remote ? NULL : parcel_pop(&member->down);

    if (!parcel)
        return false;
    if (!member->closing)
        room_receive(member->room, span_of(parcel->bytes, parcel->len));
    free(parcel);
    return true;
}

/* The room's host */

static int64_t now(void *context)
{
    return ((struct bed_member *)context)->bed->now;
}

static void wake(void *context, int64_t when)
{
    ((struct bed_member *)context)->wake_at = when;
}

static void transmit(void *context, struct span message, bool is_text UNUSED)
{
    struct bed_member *member = context;

    if (member->wired && !member->closing)
        parcel_push(&member->up, message);
}

static size_t backlog(void *context)
{
    size_t bytes = 0;

    for (const struct parcel *at = ((struct bed_member *)context)->up; at; at = at->next)
        bytes += at->len;
    return bytes;
}

static void refused(void *context, bool final, const char *reason)
{
    struct bed_member *member = context;

    buf_printf(&member->log, "refused %s\n", reason);
    member->ended = final || !room_is_worth_retrying(member->room);
    member->closing = true;
}

static void reenter(void *context)
{
    struct bed_member *member = context;

    member->closing = member->wired;
}

static void on_report(void *context, const struct report *report)
{
    struct buf *log = &((struct bed_member *)context)->log;

    if (report->kind == REPORT_CHAT)
        buf_printf(log, "%s %s: %s\n", report->chat.to ? "private" : "chat", report->who,
                   report->text);
    else if (report->kind == REPORT_SANDBOX)
        buf_printf(log, "sandbox %s: %s\n", report->who, report->state);
    else if (report->kind == REPORT_KNOCK && report->on)
        buf_printf(log, "knock %s\n", report->who);
    else if (report->kind == REPORT_WAITING)
        buf_printf(log, "waiting for %s%s\n", report->who, report->on ? "" : ", who is away");
    else if (report->kind == REPORT_NOTICE || report->kind == REPORT_ERROR)
        buf_printf(log, "%s %s\n", report->kind == REPORT_ERROR ? "error" : "notice", report->text);
}

static const struct room_hooks hooks = {.report = on_report};

static struct room *open_porch(void *context, struct envelope *envelope);

static void end_program(struct bed_member *member)
{
    hang_up(member);
    room_free(member->room);
    member->room = NULL;
    buf_free(&member->log);
    buf_free(&member->card);
}

static void close_porch(void *context, struct room *room)
{
    struct bed_member *porch = ((struct bed_member *)context)->bed->porches;

    while (porch->room != room)
        porch++;
    end_program(porch);
}

static void start_program(struct testbed *bed, struct bed_member *member, struct envelope *envelope)
{
    struct room_host host = {.context = member,
                             .now = now,
                             .wake = wake,
                             .transmit = transmit,
                             .backlog = backlog,
                             .refused = refused,
                             .reenter = reenter,
                             .open_porch = open_porch,
                             .close_porch = close_porch,
                             .first_number = (uint64_t)bed->now * 1000};

    *member =
        (struct bed_member){bed, .id = envelope->self, member->person, .wake_at = CLOCK_NEVER};
    member->room = room_new(envelope, &host);
    room_attach(member->room, &hooks, member);
}

static struct room *open_porch(void *context, struct envelope *envelope)
{
    struct testbed *bed = ((struct bed_member *)context)->bed;
    struct bed_member *porch = bed->porches;

    while (porch->room)
        porch++;
    start_program(bed, porch, envelope);
    bed_connect(porch);
    return porch->room;
}

/* With no `text`, it founds a room. */
static void start_member(struct testbed *bed, struct bed_member *member, const char *text,
                         unsigned key)
{
    struct invite invite = {
        .relay = "relay:1", .transport = INVITE_NO_TLS, .guarded = bed->guarded};
    uint8_t seed[KEY_SIZE] = {(uint8_t)(member - bed->members + 1), (uint8_t)key,
                              (uint8_t)(key >> 8)};
    struct identity identity;

    identity_from_seed(seed, &identity);
    invite.founder = identity.id;
    if (text)
        invite_parse(text, &invite, NULL);
    start_program(bed, member,
                  sealed_new(&(struct sealed_options){&invite, &identity, &member->person, !text,
                                                      NULL, (uint64_t)bed->now * 1000}));
}

void bed_restart(struct bed_member *member, const char *invite, unsigned key)
{
    end_program(member);
    member->bed->now++;
    start_member(member->bed, member, invite, key);
}

struct bed_member *bed_add_by(struct testbed *bed, const char *name, bool agent, const char *invite)
{
    struct bed_member *member = &bed->members[bed->count++];

    member->person.agent = agent;
    person_set_name(&member->person, span_text(name), NULL);
    start_member(bed, member, invite, 0);
    bed_connect(member);
    return member;
}

struct bed_member *bed_add(struct testbed *bed, const char *name, bool agent)
{
    char *invite = bed->count ? room_invite(bed->members[0].room, false) : NULL;
    struct bed_member *member = bed_add_by(bed, name, agent, invite);

    free(invite);
    return member;
}

struct bed_member *bed_enter(struct testbed *bed, const char *name, bool agent)
{
    struct bed_member *member = bed_add(bed, name, agent);

    bed_settle(bed);
    return member;
}

struct testbed *bed_new(void)
{
    struct testbed *bed = xcalloc(1, sizeof *bed);

    bed->now = START_MS;
    bed->relay = xcalloc(1, sizeof *bed->relay);
    return bed;
}

void bed_free(struct testbed *bed)
{
    for (size_t i = 0; i < bed->count; i++)
        end_program(&bed->members[i]);
    free(bed->relay);
    free(bed);
}

/* Liars */

void bed_send_unchecked(struct bed_member *member, const struct frame *frame)
{
    struct envelope *envelope = member->room->envelope;
    const struct testbed *bed = member->bed;

    if (!room_is_on_relay(member->room))
        return;
    if (frame_route(frame->kind) != ROUTE_LINK)
        envelope->ops->post(envelope, frame, NULL, NULL);
    for (size_t i = 0; frame_route(frame->kind) == ROUTE_LINK && i < bed->count; i++) {
        if (&bed->members[i] != member)
            envelope->ops->send(envelope, bed->members[i].id, frame, bed->now, NULL);
    }
}

void bed_forge(struct bed_member *member, enum frame_kind kind)
{
    json_t *fields = json_pack("{ssso}", "state", kind == FRAME_ANSWER ? "removed" : "ready",
                               "sandbox", json_id(member->id));
    struct frame frame = {kind, fields, span_text("forged")};
    struct buf nobody = {0};

    member_list_write(&(struct member_list){UINT64_MAX, .guarded = true}, &nobody);
    if (kind == FRAME_MEMBERS)
        frame.bytes = buf_span(&nobody);
    else if (kind == FRAME_MOVE)
        frame.bytes = id_span(&member->id);
    bed_send_unchecked(member, &frame);
    frame_clear(&frame);
    buf_free(&nobody);
}

char *bed_leak(const struct bed_member *member)
{
    const struct envelope *envelope = member->room->envelope;
    struct invite invite = {
        .relay = "relay:1", .transport = INVITE_NO_TLS, .founder = envelope->founder};

    memcpy(invite.secret, envelope->door->secrets(envelope)->room.bytes, SECRET_SIZE);
    return invite_format(&invite, false);
}

/* Time */

static bool tick_if_due(struct bed_member *member)
{
    if (member->wake_at > member->bed->now)
        return false;
    member->wake_at = CLOCK_NEVER;
    room_tick(member->room);
    return true;
}

void bed_advance(struct testbed *bed, int64_t span)
{
    bed->now += span;
    for (size_t i = 0; i < bed->count; i++)
        tick_if_due(&bed->members[i]);
}

void bed_settle(struct testbed *bed)
{
    struct bed_member *at;

    for (bool moved = true; moved;) {
        moved = false;
        for (size_t cursor = 0; (at = bed_next(bed, &cursor));) {
            bool sent = bed_pass_up(at);
            if (sent && !at->up && room_is_connected(at->room))
                room_drained(at->room);
            moved |= sent;
            moved |= bed_pass_down(at);
            moved |= tick_if_due(at);
        }
    }
}

void bed_run(struct testbed *bed, int64_t span)
{
    int64_t end = bed->now + span;

    for (bed_settle(bed); bed->now < end; bed_settle(bed)) {
        bed->now = end;
        for (size_t i = 0; i < bed->count; i++)
            bed->now = MIN(bed->now, bed->members[i].wake_at);
    }
}

size_t bed_count(struct bed_member *member, const char *part)
{
    size_t count = 0;

    for (const char *at = buf_text(&member->log); (at = strstr(at, part)); at++)
        count++;
    return count;
}
