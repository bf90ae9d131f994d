/* The list of members: the founder keeps and posts it, and everyone reads roles from it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "room/door_internal.h"

#define AGENTS_PER_SPONSOR_MAX 8

/* Every member's side */

struct standing door_standing(const struct room *room, struct id id)
{
    const struct listing *listing = member_list_find(&room->list, id);
    bool is_founder = room->envelope->has_founder && id_equal(id, room->envelope->founder);
    unsigned roles = listing ? listing->roles : 0;

    return (struct standing){
        .stranger = room->list.guarded && !listing && !is_founder,
        .view = roles & ROLE_VIEW,
        .muted = roles & ROLE_MUTED,
        .may_own =
            !(roles & ROLE_VIEW) && (is_founder || !room->list.few_may_own || roles & ROLE_MAY_OWN),
        .key = listing && *listing->key ? listing->key : NULL,
    };
}

bool door_is_guarded(const struct room *room)
{
    return room->envelope->door && room->envelope->door->secrets(room->envelope)->guarded;
}

struct fingerprint door_fingerprint(struct id id)
{
    struct id_text hex = id_hex(id);
    struct fingerprint out;

    snprintf(out.text, sizeof out.text, "%.4s-%.4s-%.4s", hex.text, hex.text + 4, hex.text + 8);
    return out;
}

enum err door_need_may_own(const struct room *room, struct why *why)
{
    if (door_standing(room, room->envelope->self).may_own)
        return ERR_OK;
    return fail_with(why, ERR_DENIED, "%s, who opened the room, has not let you start a sandbox",
                     room_name(room, room->envelope->founder));
}

enum err members_need_voice(const struct room *room, const struct frame *frame, struct why *why)
{
    if (!authority_is_speech(frame))
        return ERR_OK;
    struct standing own = door_standing(room, room->envelope->self);
    if (own.view)
        return fail_with(why, ERR_DENIED, "not sent: your invite is for watching only");
    if (own.muted)
        return fail_with(why, ERR_DENIED, "not sent: %s has muted you",
                         room_name(room, room->envelope->founder));
    return ERR_OK;
}

/* Takes over the list. */
static void adopt(struct room *room, struct member_list list)
{
    struct member_list before = room->list;

    room->list = list;
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        const struct listing *was = member_list_find(&before, seat->member.id);
        struct standing now = door_standing(room, seat->member.id);
        if (room->self && seat->member.present && before.version &&
            now.muted != (was && was->roles & ROLE_MUTED))
            room_notice(room, "%s has %s %s", room_name(room, room->envelope->founder),
                        now.muted ? "muted" : "unmuted",
                        seat == room->self ? "you" : seat->member.name);
        if (!now.may_own)
            seat->claim_stands = false;
    }
    member_list_clear(&before);
    if (room->connected)
        roster_report(room);
}

void members_take_list(struct room *room, struct seat *from UNUSED, const struct delivery *delivery)
{
    struct member_list list;

    if (room->door || !member_list_parse(delivery->frame.bytes, &list))
        return;
    if (list.version > room->list.version)
        adopt(room, list);
    else
        member_list_clear(&list);
}

void door_sponsor(struct room *room, struct id agent)
{
    if (room->envelope->door)
        room_send(room, room->envelope->founder,
                  (struct frame){FRAME_SPONSOR, json_pack("{so}", "agent", json_id(agent))}, NULL);
}

/* The founder's side */

enum err door_need(const struct room *room, const char *what, struct why *why)
{
    if (!room->envelope->door)
        return fail_with(why, ERR_UNSUPPORTED, "%s cannot work here: %s", what,
                         room->envelope->lacks);
    return room->door ? ERR_OK
                      : fail_with(why, ERR_DENIED, "%s is for %s, who opened the room", what,
                                  room_name(room, room->envelope->founder));
}

struct admitted *members_find(const struct door *door, struct id id)
{
    for (size_t i = 0; i < door->count; i++) {
        if (id_equal(door->people[i]->person.id, id))
            return door->people[i];
    }
    return NULL;
}

bool members_belongs(const struct room *room, const struct person *person)
{
    const struct admitted *member = room->door ? members_find(room->door, person->id) : NULL;

    /* What came in on another's word as an agent does not stay as a person. */
    return member && !member->removed && !person->unnamed &&
           !(member->has_sponsor && !person->agent && door_is_guarded(room));
}

bool door_has_removed_key(const struct room *room, const char *key)
{
    for (size_t i = 0; room->door && i < room->door->count; i++) {
        if (room->door->people[i]->removed && strcmp(room->door->people[i]->key, key) == 0)
            return true;
    }
    return false;
}

void members_forget(struct door *door, size_t index)
{
    free(door->people[index]);
    memmove(door->people + index, door->people + index + 1,
            (--door->count - index) * sizeof *door->people);
}

/* Those who are over go first, and then those who are away. A removed key is not over. */
static bool make_space(struct room *room)
{
    struct door *door = room->door;

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; door->count == MEMBERS_MAX && i < door->count; i++) {
            const struct admitted *member = door->people[i];
            const struct seat *seat = roster_find(room, member->person.id);
            if (!(seat && seat->on_relay) &&
                (pass || (member->removed ? !*member->key : member->gone)))
                members_forget(door, i);
        }
    }
    return door->count < MEMBERS_MAX;
}

struct admitted *members_enlist(struct room *room, const struct person *person)
{
    struct door *door = room->door;
    struct admitted *member = members_find(door, person->id);

    if (!member && !make_space(room))
        return NULL;
    if (!member)
        member = door->people[door->count++] = xcalloc(1, sizeof *member);
    *member = (struct admitted){.person = *person, .last_room = door->room_number};
    return member;
}

json_t *members_ids(const struct room *room)
{
    json_t *ids = json_pack("[o]", json_id(room->envelope->self));

    for (size_t i = 0; i < room->door->count; i++) {
        if (!room->door->people[i]->removed)
            json_array_append_new(ids, json_id(room->door->people[i]->person.id));
    }
    return ids;
}

void members_publish(struct room *room)
{
    struct door *door = room->door;
    struct member_list list = {++door->version, door_is_guarded(room), door->few_may_own,
                               xcalloc(door->count + 1, sizeof *list.listings)};
    struct buf bytes = {0};

    for (size_t i = 0; i < door->count; i++) {
        const struct admitted *member = door->people[i];
        if (member->removed || (!list.guarded && !member->roles && !*member->key))
            continue;
        struct listing *listing = &list.listings[list.count++];
        *listing = (struct listing){member->person.id, member->roles};
        memcpy(listing->key, member->key, sizeof listing->key);
    }
    ROOM_CALL(room, door_changed);
    member_list_write(&list, &bytes);
    room_post(room, (struct frame){FRAME_MEMBERS, .bytes = buf_span(&bytes)}, NULL);
    buf_free(&bytes);
    adopt(room, list);
}

void members_arrived(struct room *room, struct seat *seat)
{
    if (!room->door || !room->connected || seat == room->self)
        return;
    struct admitted *member = members_find(room->door, seat->member.id);
    bool belongs = members_belongs(room, &seat->person);

    if (room->kick.under_way) {
        if (belongs)
            kick_send_move(room, member);
        return;
    }
    if (!belongs && door_is_guarded(room)) {
        kick_stranger(room, seat);
        return;
    }
    if (!belongs)
        member = seat->person.unnamed ? NULL : members_enlist(room, &seat->person);
    if (!member)
        return;
    member->person = seat->person;
    member->gone = false;
    member->last_room = room->door->room_number;
    ROOM_CALL(room, door_changed);
}

void members_entered(struct room *room)
{
    if (!room->door)
        return;
    members_publish(room);
    for (size_t i = 0; i < room->seat_count; i++) {
        if (room->seats[i]->reachable)
            members_arrived(room, room->seats[i]);
    }
    room_wake(room, 0);
}

void members_said_bye(struct room *room, const struct seat *seat)
{
    struct admitted *member = room->door ? members_find(room->door, seat->member.id) : NULL;

    if (member)
        member->gone = true;
}

void members_take_knock(struct room *room, struct seat *from,
                        const struct delivery *delivery UNUSED)
{
    struct buf list = {0};

    /* During a move, the answer is the move. */
    if (!room->door || room->kick.under_way)
        return;
    member_list_write(&room->list, &list);
    room_send(room, from->member.id, answer_frame(ANSWER_IN, buf_span(&list)), NULL);
    buf_free(&list);
}

void members_take_sponsor(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct door *door = room->door;
    size_t sponsored = 0;
    struct id id;

    if (!door || from->member.agent || !frame_id(&delivery->frame, "agent", &id))
        return;
    for (size_t i = 0; i < door->count; i++) {
        const struct admitted *other = door->people[i];
        sponsored += other->has_sponsor && id_equal(other->sponsor, from->member.id) &&
                     !other->gone && !other->removed;
    }
    struct admitted *agent = members_find(door, id);
    if (sponsored >= AGENTS_PER_SPONSOR_MAX && from != room->self)
        return;
    if (!agent) {
        porches_admit_agent(room, id, from->member.id);
    } else if (agent->person.agent && !agent->has_sponsor) {
        agent->has_sponsor = true;
        agent->sponsor = from->member.id;
        ROOM_CALL(room, door_changed);
    }
}

enum err door_set_role(struct room *room, struct id id, enum role role, bool on, struct why *why)
{
    enum err err = door_need(room, "that", why);

    if (err)
        return err;
    struct admitted *member = members_find(room->door, id);
    if (room_is_self(room, id))
        return fail_with(why, ERR_USAGE, "that is you; name someone else");
    if (!member || member->removed)
        return fail_with(why, ERR_MISSING, "%s is not a member; /kick removes them",
                         room_name(room, id));
    member->roles = on ? member->roles | role : member->roles & ~role;
    members_publish(room);
    return ERR_OK;
}

enum err door_limit_owners(struct room *room, bool few, struct why *why)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);
    enum err err = door_need(room, "/owners", why);

    if (err)
        return err;
    room->door->few_may_own = few;
    for (size_t i = 0; i < room->door->count; i++) {
        struct admitted *member = room->door->people[i];
        member->roles &= ~ROLE_MAY_OWN;
        if (few && sandbox && id_equal(sandbox->owner, member->person.id))
            member->roles |= ROLE_MAY_OWN;
    }
    members_publish(room);
    return ERR_OK;
}

void door_new(struct room *room)
{
    const struct envelope *envelope = room->envelope;

    if (!envelope->door || envelope->is_porch || !id_equal(envelope->self, envelope->founder))
        return;
    room->door = xcalloc(1, sizeof *room->door);
    room->door->room_number = 1;
    room->door->version = room->host.first_number;
    if (door_is_guarded(room))
        porches_add(room, &envelope->door->secrets(envelope)->porch, PORCH_GUARDS);
}

void door_tick(struct room *room)
{
    if (!room->door)
        return;
    kick_tick(room);
    porches_tick(room);
}

void door_close(struct room *room)
{
    if (!room->door || room->door->is_closed)
        return;
    /* The last moment at which door_save has all of it. */
    ROOM_CALL(room, door_changed);
    room->door->is_closed = true;
    porches_free(room);
}

void door_free(struct room *room)
{
    member_list_clear(&room->list);
    if (room->door)
        porches_free(room);
    if (!room->door)
        return;
    while (room->door->count)
        members_forget(room->door, room->door->count - 1);
    free_wiped(room->door, sizeof *room->door);
}
