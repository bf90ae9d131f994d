/* Limited invites. A ticket is a random number that only the founder can look up. */
#include <sodium.h>

#include "room/door_internal.h"

/* A machine that sleeps must not make an invite last longer. */
static int64_t time_now(const struct room *room)
{
    return room->host.wall ? room->host.wall() : room_now(room);
}

static bool has_expired(const struct room *room, const struct ticket *ticket)
{
    return ticket->expires && time_now(room) >= ticket->expires;
}

static void drop(struct door *door, size_t index)
{
    memmove(door->tickets + index, door->tickets + index + 1,
            (--door->ticket_count - index) * sizeof *door->tickets);
    sodium_memzero(door->tickets + door->ticket_count, sizeof *door->tickets);
}

static size_t index_of(const struct door *door, unsigned number)
{
    size_t index = 0;

    while (index < door->ticket_count && door->tickets[index].number != number)
        index++;
    return index;
}

enum err door_issue_ticket(struct room *room, struct ticket_terms terms, bool web, char **invite,
                           unsigned *number, struct why *why)
{
    const struct envelope *envelope = room->envelope;
    struct door *door = room->door;
    enum err err = door_need(room, "a limited invite", why);

    if (err)
        return err;
    if (!door_is_guarded(room) || room_is_moving(room))
        return fail_with(why, ERR_INCOMPLETE, "the room is not locked yet; try again soon");
    for (size_t i = 0; door->ticket_count == TICKETS_MAX && i < door->ticket_count; i++) {
        if (door->tickets[i].used || has_expired(room, &door->tickets[i]))
            drop(door, i);
    }
    if (door->ticket_count == TICKETS_MAX)
        return fail_with(why, ERR_LIMIT, "%d invites are out already; /invite list shows them",
                         TICKETS_MAX);

    struct ticket *ticket = &door->tickets[door->ticket_count++];
    *ticket = (struct ticket){
        .secret = id_random(),
        .number = ++door->last_ticket,
        .once = terms.once,
        .view = terms.view,
        .expires = terms.lasts_ms ? time_now(room) + terms.lasts_ms : 0,
    };
    ROOM_CALL(room, door_changed);
    *number = ticket->number;
    *invite = envelope->door->limited_invite(envelope, &envelope->door->secrets(envelope)->porch,
                                             ticket->secret, web);
    return ERR_OK;
}

bool door_next_ticket(const struct room *room, size_t *cursor, struct ticket_summary *out)
{
    if (!room->door || *cursor >= room->door->ticket_count)
        return false;
    const struct ticket *ticket = &room->door->tickets[(*cursor)++];
    *out = (struct ticket_summary){
        .number = ticket->number,
        .once = ticket->once,
        .view = ticket->view,
        .expired = has_expired(room, ticket),
        .left_ms = ticket->expires ? MAX(0, ticket->expires - time_now(room)) : 0,
        .used_by = ticket->used ? room_name(room, ticket->used_by) : NULL,
    };
    return true;
}

enum err door_withdraw_ticket(struct room *room, unsigned number, struct why *why)
{
    enum err err = door_need(room, "withdrawing an invite", why);

    if (err)
        return err;
    size_t index = index_of(room->door, number);
    if (index == room->door->ticket_count)
        return fail_with(why, ERR_MISSING, "there is no invite %u; /invite list shows them",
                         number);
    drop(room->door, index);
    ROOM_CALL(room, door_changed);
    return ERR_OK;
}

enum answer tickets_check(struct room *room, struct id secret, struct id guest, struct ticket **out)
{
    for (size_t i = 0; i < room->door->ticket_count; i++) {
        struct ticket *ticket = *out = &room->door->tickets[i];
        if (sodium_memcmp(ticket->secret.bytes, secret.bytes, ID_SIZE) != 0)
            continue;
        if (ticket->used)
            return id_equal(ticket->used_by, guest) ? ANSWER_IN : ANSWER_USED;
        return has_expired(room, ticket) ? ANSWER_EXPIRED : ANSWER_IN;
    }
    return ANSWER_WITHDRAWN;
}

void tickets_drop_used_by(struct room *room, const struct admitted *member)
{
    struct door *door = room->door;
    size_t index = index_of(door, member->ticket);

    if (index == door->ticket_count)
        return;
    if (door->tickets[index].once) {
        door->tickets[index].used_by = (struct id){0};
    } else if (member->removed) {
        room_notice(room, "invite %u is withdrawn, as %s came in by it", member->ticket,
                    room_name(room, member->person.id));
        drop(door, index);
    }
}
