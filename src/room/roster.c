/* Who is in the room, and what each is called. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/internal.h"

#define SUFFIX_DIGITS_MIN 6
/* To close the connection after a bye. */
#define BYE_MS 2000

struct seat *roster_find(const struct room *room, struct id id)
{
    for (size_t i = room->seat_count; i-- > 0;) {
        if (id_equal(room->seats[i]->member.id, id))
            return room->seats[i];
    }
    return NULL;
}

/* Lengthens the suffix until it tells `seat` from `twin`, since a short one can be ground out. */
static void add_suffix(struct seat *seat, const struct seat *twin)
{
    struct id_text own = id_hex(seat->member.id), other = id_hex(twin->member.id);
    int digits = 1;

    while (seat != twin && own.text[digits - 1] == other.text[digits - 1])
        digits++;
    digits = MAX(digits, SUFFIX_DIGITS_MIN);
    if (strlen(seat->person.name) + 1 + (size_t)digits > strlen(seat->member.name))
        snprintf(seat->member.name, MEMBER_NAME_SIZE, "%s#%.*s", seat->person.name, digits,
                 own.text);
}

static bool has_looked_like(const struct seat *seat, const struct look *look)
{
    for (size_t i = 0; i < seat->look_count; i++) {
        if (looks_alike(&seat->looks[i], look))
            return true;
    }
    return false;
}

static void name_seat(struct room *room, struct seat *seat)
{
    char *folded = text_fold(seat->person.name);

    free(seat->folded_name);
    seat->folded_name = folded ? folded : xstrdup("");
    snprintf(seat->member.name, MEMBER_NAME_SIZE, "%s", seat->person.name);
    if (seat->look_count < NAMES_KEPT)
        seat->look_count++;
    else
        seat->looks[NAMES_KEPT - 2] = seat->looks[NAMES_KEPT - 1];
    memmove(seat->looks + 1, seat->looks, (seat->look_count - 1) * sizeof *seat->looks);
    seat->looks[0] = look_of(seat->person.name);
    if (seat->looks->needs_suffix)
        add_suffix(seat, seat);
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *twin = room->seats[i];
        if (twin == seat || twin->retired || !has_looked_like(twin, seat->looks))
            continue;
        add_suffix(seat, twin);
        if (looks_alike(twin->looks, seat->looks))
            add_suffix(twin, seat);
    }
}

static void free_seat(struct seat *seat)
{
    carry_clear(&seat->carry);
    status_free(seat->claim);
    free(seat->folded_name);
    free(seat);
}

static bool make_space(struct room *room)
{
    for (size_t i = 0; room->seat_count == ROSTER_MAX && i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (seat->member.present || seat->on_relay || seat == room->self ||
            seat == room->custody.owner || custody_grant(room, seat->member.id).drive ||
            custody_shell_of(room, seat->member.id))
            continue;
        free_seat(seat);
        memmove(room->seats + i, room->seats + i + 1, (--room->seat_count - i) * sizeof seat);
    }
    return room->seat_count < ROSTER_MAX;
}

/* Where ids end with their connection the relay vouches for names, and one is free again. */
static void retire(const struct room *room, struct seat *seat)
{
    seat->retired = !(room->envelope->abilities & CAN_RESUME);
}

struct seat *roster_seat(struct room *room, const struct person *person)
{
    struct seat *seat = roster_find(room, person->id);

    if (!seat && !make_space(room))
        return NULL;
    if (!seat) {
        seat = room->seats[room->seat_count++] = xcalloc(1, sizeof *seat);
        retire(room, seat);
    }

    bool renamed = strcmp(seat->person.name, person->name) != 0;
    seat->person = *person;
    seat->member.id = person->id;
    seat->member.agent = person->agent;
    seat->member.keys_only = person->keys_only;
    struct member before = seat->member;
    if (renamed || !seat->folded_name)
        name_seat(room, seat);
    if (renamed && *before.name)
        room_notice(room, "%s is now called %s", before.name, seat->member.name);
    return seat;
}

/* An agent's grant is for tasks, under the gate. As a person's, it would be the whole shell. */
static void drop_grant_of_former_agent(struct room *room, const struct person *person)
{
    const struct member *known = room_member(room, person->id);

    if (known && known->agent && !person->agent && custody_is_ours(room))
        custody_set_grant(room, (struct grant){person->id}, NULL);
}

void roster_arrived(struct room *room, const struct person *person)
{
    drop_grant_of_former_agent(room, person);
    struct seat *seat = roster_seat(room, person);

    if (!seat || seat == room->self)
        return;
    bool was_present = seat->member.present, was_reachable = seat->reachable;
    /* Whoever enters holds the present secret, even if they missed the move that made it. */
    seat->excluded = room->kick.under_way && !members_belongs(room, person);
    seat->reachable = seat->on_relay = true;
    seat->retired = false;
    seat->bye_until = 0;
    if (!room->connected)
        return;
    seat->member.present = !seat->excluded;
    members_arrived(room, seat);
    if (seat->excluded)
        return;
    if (!was_present && person->unnamed)
        room_notice(room, "warning: %s has the invite and can read the room, but gives no name",
                    seat->member.name);
    else if (!was_present)
        room_notice(room, "%s joined", seat->member.name);
    roster_report(room);
    if (was_reachable && was_present)
        return;
    custody_arrived(room, seat);
    chat_resend_whispers(room, seat);
    ROOM_CALL(room, arrived, &seat->member);
}

void roster_left(struct room *room, struct seat *seat, bool for_good)
{
    bool was_present = seat->member.present;

    seat->reachable = false;
    room_wake(room, 0);
    /* Those who stay leave this room for the next, where we shall find them. */
    if (!room_is_open(room) && !seat->excluded && !for_good)
        return;
    if (seat == room->self || (!was_present && !for_good))
        return;
    seat->member.present = false;
    seat->may_return = !for_good;
    retire(room, seat);
    if (seat->carry.paused_until)
        carry_give_up(room, seat);
    streams_lose(room, &seat->member.id);
    if (was_present && !seat->excluded)
        room_notice(room, for_good ? "%s left" : "%s lost the connection", seat->member.name);
    custody_left(room, seat, for_good);
    roster_report(room);
    ROOM_CALL(room, left, &seat->member, for_good);
}

void roster_said_bye(struct room *room, struct seat *seat)
{
    roster_left(room, seat, true);
    seat->bye_until = room->envelope->door ? room_now(room) + BYE_MS : 0;
}

/* Whoever stays connected goes on reading. */
static void follow_bye(struct room *room, struct seat *seat)
{
    struct person person = seat->person;

    if (room_now(room) < seat->bye_until) {
        room_wake(room, seat->bye_until);
        return;
    }
    room_notice(room, "warning: %s said goodbye, but is still connected", seat->member.name);
    roster_arrived(room, &person);
}

void roster_entered(struct room *room, const struct person *self)
{
    struct seat *before = room->self;

    /* In a room that gives us a new id each time, we are still the same member. */
    if (before)
        before->person.id = before->member.id = self->id;
    if (before && before->claim)
        before->claim->owner = self->id;
    if (!before && !make_space(room))
        free_seat(room->seats[--room->seat_count]);
    room->self = roster_seat(room, self);
    room->self->reachable = true;
    for (size_t i = 0; i < room->seat_count; i++)
        room->seats[i]->member.present |= room->seats[i]->reachable && !room->seats[i]->excluded;
    room->self->retired = false;
    room->linger_until = room_now(room) + LINGER_MS;
    roster_tick(room);
}

void roster_disconnected(struct room *room)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        room->seats[i]->reachable = room->seats[i]->on_relay = false;
        retire(room, room->seats[i]);
    }
}

void roster_tick(struct room *room)
{
    bool can_resume = room->envelope->abilities & CAN_RESUME;

    if (!room_is_open(room))
        return;
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (seat->bye_until && seat->on_relay && !seat->excluded)
            follow_bye(room, seat);
        if (!seat->member.present || seat->reachable)
            continue;
        if (can_resume && room_now(room) < room->linger_until)
            room_wake(room, room->linger_until);
        else
            roster_left(room, seat, !can_resume);
    }
}

bool room_is_gathered(const struct room *room)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        if (room->seats[i]->member.present && !room->seats[i]->reachable)
            return false;
    }
    return room_is_open(room);
}

void roster_report(struct room *room)
{
    const struct member *member;
    struct buf roster = {0};

    if (!room->self)
        return;
    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        struct grant grant = custody_grant(room, member->id);
        struct standing standing = door_standing(room, member->id);
        buf_put_span(&roster, id_span(&member->id));
        buf_printf(&roster, "%d%d%s\n", standing.view, standing.muted,
                   standing.key ? standing.key : "");
        buf_printf(&roster, "%s %d%d%d%d%d%d", member->name, member->agent, grant.drive, grant.own,
                   grant.open, grant.sudo, authority_allows(room, member->id, RIGHT_OWNER));
    }
    bool changed = !span_equal(buf_span(&roster), buf_span(&room->reported_roster));
    buf_free(&room->reported_roster);
    room->reported_roster = roster;
    if (changed)
        room_report(room, &(struct report){REPORT_ROSTER});
}

void roster_free(struct room *room)
{
    for (size_t i = 0; i < room->seat_count; i++)
        free_seat(room->seats[i]);
    room->seat_count = 0;
    buf_free(&room->reported_roster);
}

const struct member *room_self(const struct room *room)
{
    return room->self ? &room->self->member : NULL;
}

bool room_is_self(const struct room *room, struct id id)
{
    return room->self && id_equal(room->self->member.id, id);
}

const struct member *room_member(const struct room *room, struct id id)
{
    const struct seat *seat = roster_find(room, id);

    return seat ? &seat->member : NULL;
}

const char *room_name(const struct room *room, struct id id)
{
    const struct member *member = room_member(room, id);

    return member ? member->name : "someone";
}

const struct member *room_next_member(const struct room *room, size_t *cursor)
{
    while (*cursor < room->seat_count) {
        const struct member *member = &room->seats[(*cursor)++]->member;
        if (member->present)
            return member;
    }
    return NULL;
}

static bool is_called(const struct seat *seat, const char *folded)
{
    size_t len = strlen(seat->folded_name);

    return strncmp(folded, seat->folded_name, len) == 0 &&
           strcmp(folded + len, seat->member.name + strlen(seat->person.name)) == 0;
}

static enum err find_named(const struct room *room, const char *name, bool absent_too,
                           const struct member **out, struct why *why)
{
    char *folded = text_fold(name);
    struct look look = look_of(name);
    struct buf twins = {0};
    const char *near = NULL;
    enum err err = ERR_OK;

    *out = NULL;
    for (size_t i = 0; folded && i < room->seat_count; i++) {
        const struct seat *seat = room->seats[i];
        if (!seat->member.present && (!absent_too || seat->excluded || seat->retired))
            continue;
        bool is_alike = looks_alike(seat->looks, &look);
        if (is_called(seat, folded) || (!*out && folded[0] == '@' && is_called(seat, folded + 1)))
            *out = &seat->member;
        else if (is_alike && strcmp(seat->member.name, seat->person.name) != 0)
            buf_printf(&twins, "%s%s", twins.len ? " or " : "", seat->member.name);
        else if (is_alike || text_distance(folded, seat->folded_name) <= 1)
            near = seat->member.name;
    }
    if (!*out && twins.len)
        err = fail_with(why, ERR_USAGE, "more than one member has used the name %s; say %s", name,
                        buf_text(&twins));
    else if (!*out && near)
        err = fail_with(why, ERR_MISSING, "nobody here is called %s; did you mean %s?", name, near);
    else if (!*out)
        err = fail_with(why, ERR_MISSING, "nobody here is called %s; /who lists the room", name);
    buf_free(&twins);
    free(folded);
    return err;
}

enum err room_find_member(const struct room *room, const char *name, const struct member **out,
                          struct why *why)
{
    return find_named(room, name, false, out, why);
}

enum err room_find_known(const struct room *room, const char *name, const struct member **out,
                         struct why *why)
{
    return find_named(room, name, true, out, why);
}

/* The member present who is called just so, if all others who were have left for good. */
static struct seat *find_successor(const struct room *room, const char *name)
{
    struct look look = look_of(name);
    struct seat *found = NULL;

    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (!has_looked_like(seat, &look) || !(seat->member.present || seat->may_return))
            continue;
        if (found || !seat->member.present)
            return NULL;
        found = seat;
    }
    char *folded = text_fold(name + (*name == '@'));
    bool is_exact = found && folded && strcmp(folded, found->folded_name) == 0;

    free(folded);
    return is_exact && !look.needs_suffix ? found : NULL;
}

enum err room_find_reader(struct room *room, const char *name, const struct member **out,
                          struct why *why)
{
    enum err err = room_find_member(room, name, out, why);
    struct seat *seat = err == ERR_USAGE ? find_successor(room, name) : NULL;

    if (!seat)
        return err;
    if (!seat->is_told_as_new)
        room_notice(room, "%s is not the %s who was here before: this one has another key",
                    seat->member.name, seat->person.name);
    seat->is_told_as_new = true;
    *out = &seat->member;
    return ERR_OK;
}

const char *room_bare_name(const struct room *room, struct id id)
{
    const struct seat *seat = roster_find(room, id);

    return seat ? seat->person.name : "someone";
}
