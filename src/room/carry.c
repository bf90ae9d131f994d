/* Carrying streams and tasks over a move. Links end with the old room, and what was on its way is
 * lost. So these frames are numbered and kept for a while, and in the new room two members tell
 * each other where to go on. Whatever does not fit ends the link, as any other loss does. */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "room/internal.h"
#include "room/stream.h"

/* Longer than a member waits for the founder in the new room. */
#define CARRY_MS 15000
#define KEPT_MAX (2 * STREAM_WINDOW)

struct kept_frame {
    struct kept_frame *next;
    struct buf bytes;
};

static bool is_carried(const struct seat *seat, const struct frame *frame)
{
    return seat->person.carries &&
           (frame->kind == FRAME_STREAM || frame->kind == FRAME_TASK_ORDER ||
            frame->kind == FRAME_TASK_ACTION);
}

static void drop_oldest(struct carry *carry)
{
    struct kept_frame *oldest = carry->oldest;

    carry->oldest = oldest->next;
    carry->kept_count--;
    carry->kept_size -= sizeof *oldest + oldest->bytes.len;
    buf_free_wiped(&oldest->bytes);
    free(oldest);
}

static void keep_only(struct carry *carry, int64_t count)
{
    while (carry->oldest && carry->kept_count > count)
        drop_oldest(carry);
}

void carry_clear(struct carry *carry)
{
    keep_only(carry, 0);
    *carry = (struct carry){0};
}

static void keep(struct room *room, struct carry *carry, const struct frame *frame)
{
    struct buf bytes = {0};

    carry->keep_until = room_now(room) + CARRY_MS;
    room_wake(room, carry->keep_until);
    /* Copying more than a chunk each millisecond would slow the fastest transfers. */
    if (!allowance_spend(&carry->copying, room_now(room), (int64_t)frame->bytes.len / STREAM_CHUNK,
                         1, KEPT_MAX / STREAM_CHUNK) ||
        frame_write(frame, &bytes)) {
        keep_only(carry, 0);
        return;
    }
    struct kept_frame *kept = xmalloc(sizeof *kept);
    *kept = (struct kept_frame){.bytes = bytes};
    *(carry->oldest ? &carry->newest->next : &carry->oldest) = kept;
    carry->newest = kept;
    carry->kept_count++;
    carry->kept_size += sizeof *kept + bytes.len;
    while (carry->oldest && carry->kept_size > KEPT_MAX)
        drop_oldest(carry);
}

bool carry_holds(const struct seat *seat, const struct frame *frame)
{
    return seat->carry.paused_until && is_carried(seat, frame);
}

enum err carry_send(struct room *room, struct seat *to, const struct frame *frame, struct why *why)
{
    struct envelope *envelope = room->envelope;
    enum err err = ERR_OK;
    int64_t serial = to->carry.sent + 1;

    if (is_carried(to, frame))
        json_object_set_new(frame->fields, "serial", json_integer(serial));
    if (!carry_holds(to, frame))
        err = envelope->ops->send(envelope, to->member.id, frame, room_now(room), why);
    if (err || !is_carried(to, frame))
        return err;
    /* Sending may have ended a link that never opened, and this is then the next one's first. */
    to->carry.sent = serial;
    keep(room, &to->carry, frame);
    return err;
}

void carry_give_up(struct room *room, struct seat *seat)
{
    carry_clear(&seat->carry);
    room->envelope->door->end_link(room->envelope, seat->member.id);
    room_lose_link(room, seat);
}

bool carry_admits(struct room *room, const struct delivery *delivery)
{
    struct seat *from = roster_find(room, delivery->from->id);

    if (!from || !is_carried(from, &delivery->frame))
        return true;
    if (!from->carry.paused_until) {
        from->carry.received = frame_number(&delivery->frame, "serial", 0);
        return true;
    }
    /* From the old room, it will come again. In the new one, `resume` had to come first. */
    if (from->carry.has_asked)
        carry_give_up(room, from);
    return false;
}

void carry_pause(struct room *room)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        struct carry *carry = &seat->carry;
        uint8_t binding[BINDING_SIZE];
        if (!carry->paused_until &&
            (!room->connected || !seat->member.present || !seat->person.carries ||
             !room->envelope->door->binding(room->envelope, seat->member.id, binding)))
            continue;
        if (!*carry->first_link)
            sodium_bin2hex(carry->first_link, sizeof carry->first_link, binding, sizeof binding);
        carry->has_asked = false;
        carry->paused_until = room_now(room) + CARRY_MS;
        room_wake(room, carry->paused_until);
    }
}

void carry_link_lost(struct carry *carry)
{
    if (!carry->paused_until || carry->has_asked)
        carry_clear(carry);
}

/* An owner who has not heard from the founder lets no grant count, so nothing goes on there. */
static void ask(struct room *room, struct seat *seat)
{
    struct carry *carry = &seat->carry;

    if (!carry->paused_until || carry->has_asked || !seat->reachable || !room_is_open(room) ||
        door_is_unconfirmed(room))
        return;
    json_t *fields =
        json_pack("{sssI}", "link", carry->first_link, "received", (json_int_t)carry->received);
    carry->has_asked =
        !room_send(room, seat->member.id, (struct frame){FRAME_RESUME, fields}, NULL);
}

static enum err send_kept(struct room *room, const struct seat *to)
{
    enum err err = ERR_OK;

    for (const struct kept_frame *kept = to->carry.oldest; kept && !err; kept = kept->next) {
        struct frame frame;
        if (!(err = frame_parse(buf_span(&kept->bytes), &frame)))
            err = room->envelope->ops->send(room->envelope, to->member.id, &frame, room_now(room),
                                            NULL);
        frame_clear(&frame);
    }
    return err;
}

void carry_take_resume(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct carry *carry = &from->carry;
    int64_t received = frame_number(&delivery->frame, "received", -1);

    /* If the room is moving again, they will ask again. */
    if (!from->person.carries || from == room->self || room->kick.under_way)
        return;
    ask(room, from);
    if (!carry->has_asked || strcmp(frame_text(&delivery->frame, "link"), carry->first_link) != 0 ||
        received > carry->sent || received < carry->sent - carry->kept_count) {
        carry_give_up(room, from);
        return;
    }
    keep_only(carry, carry->sent - received);
    carry->paused_until = 0;
    carry->has_asked = false;
    carry->keep_until = room_now(room) + CARRY_MS;
    room_wake(room, 0);
    if (send_kept(room, from))
        carry_give_up(room, from);
}

void carry_tick(struct room *room)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        struct carry *carry = &seat->carry;
        ask(room, seat);
        if (!carry->paused_until && !carry->oldest)
            continue;
        int64_t until = carry->paused_until ? carry->paused_until : carry->keep_until;
        if (room_now(room) < until)
            room_wake(room, until);
        else if (carry->paused_until)
            carry_give_up(room, seat);
        else
            keep_only(carry, 0);
    }
}

bool room_is_carrying(const struct room *room, struct id member)
{
    const struct seat *seat = roster_find(room, member);

    return seat && seat->carry.paused_until;
}
