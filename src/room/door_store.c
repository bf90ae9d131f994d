/* The founder's door as JSON, for a room that is kept. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "room/door_internal.h"

#define FORMAT 1

#define SECRETS_FORMAT "{sssbss}"
#define MEMBER_FORMAT "{sssssbsbsisssbsbsbsssisisi}"
#define TICKET_FORMAT "{sssisbsbsbsssI}"
#define PORCH_FORMAT "{sssisisi}"

static struct id_text secret_hex(const struct secret *secret)
{
    struct id_text hex;

    sodium_bin2hex(hex.text, sizeof hex.text, secret->bytes, sizeof secret->bytes);
    return hex;
}

static bool parse_secret(const char *hex, struct secret *out)
{
    struct id id;
    bool is_good = id_parse(hex, &id);

    memcpy(out->bytes, id.bytes, sizeof out->bytes);
    sodium_memzero(&id, sizeof id);
    return is_good;
}

static json_t *save_secrets(const struct room_secrets *secrets)
{
    return json_pack(SECRETS_FORMAT, "room", secret_hex(&secrets->room).text, "guarded",
                     secrets->guarded, "porch", secret_hex(&secrets->porch).text);
}

static bool read_secrets(json_t *saved, struct room_secrets *out)
{
    const char *room, *porch;
    int guarded;

    if (json_unpack(saved, SECRETS_FORMAT, "room", &room, "guarded", &guarded, "porch", &porch))
        return false;
    out->guarded = guarded;
    return parse_secret(room, &out->room) && parse_secret(porch, &out->porch);
}

static json_t *save_member(const struct admitted *m)
{
    return json_pack(MEMBER_FORMAT, "id", id_hex(m->person.id).text, "name", m->person.name,
                     "agent", m->person.agent, "knocks", m->person.knocks, "roles", m->roles, "key",
                     m->key, "gone", m->gone, "removed", m->removed, "sponsored", m->has_sponsor,
                     "sponsor", id_hex(m->sponsor).text, "ticket", m->ticket, "last_room",
                     m->last_room, "last_sent_room", m->last_sent_room);
}

static bool read_member(json_t *saved, struct admitted *m)
{
    const char *id, *name, *key, *sponsor;
    int agent, knocks, gone, removed, sponsored;

    if (json_unpack(saved, MEMBER_FORMAT, "id", &id, "name", &name, "agent", &agent, "knocks",
                    &knocks, "roles", &m->roles, "key", &key, "gone", &gone, "removed", &removed,
                    "sponsored", &sponsored, "sponsor", &sponsor, "ticket", &m->ticket, "last_room",
                    &m->last_room, "last_sent_room", &m->last_sent_room))
        return false;
    m->person = (struct person){.agent = agent, .knocks = knocks};
    m->gone = gone;
    m->removed = removed;
    m->has_sponsor = sponsored;
    return snprintf(m->key, sizeof m->key, "%s", key) < (int)sizeof m->key &&
           id_parse(id, &m->person.id) && id_parse(sponsor, &m->sponsor) &&
           !person_set_name(&m->person, span_text(name), NULL);
}

static json_t *save_ticket(const struct ticket *t)
{
    return json_pack(TICKET_FORMAT, "secret", id_hex(t->secret).text, "number", t->number, "once",
                     t->once, "view", t->view, "used", t->used, "used_by", id_hex(t->used_by).text,
                     "expires", (json_int_t)t->expires);
}

static bool read_ticket(json_t *saved, struct ticket *t)
{
    const char *secret, *used_by;
    int once, view, used;
    json_int_t expires;

    if (json_unpack(saved, TICKET_FORMAT, "secret", &secret, "number", &t->number, "once", &once,
                    "view", &view, "used", &used, "used_by", &used_by, "expires", &expires))
        return false;
    t->once = once;
    t->view = view;
    t->used = used;
    t->expires = expires;
    return expires >= 0 && id_parse(secret, &t->secret) && id_parse(used_by, &t->used_by);
}

static json_t *save_porch(const struct porch_place *place)
{
    return json_pack(PORCH_FORMAT, "secret", secret_hex(&place->secret).text, "use", place->use,
                     "first_room", place->first_room, "last_room", place->last_room);
}

static bool read_porch(json_t *saved, struct porch_place *place)
{
    const char *secret;
    unsigned use;

    if (json_unpack(saved, PORCH_FORMAT, "secret", &secret, "use", &use, "first_room",
                    &place->first_room, "last_room", &place->last_room) ||
        use > PORCH_RETIRED)
        return false;
    place->use = (enum porch_use)use;
    return parse_secret(secret, &place->secret);
}

json_t *door_save(const struct room *room)
{
    const struct door *door = room->door;

    if (!door || door->is_closed)
        return NULL;
    json_t *people = json_array(), *tickets = json_array(), *porches = json_array();
    /* Some may hold the next secret already, so a restored room goes through with the move. */
    json_t *move = room->kick.under_way ? json_pack("{siso}", "cause", door->move.cause, "secrets",
                                                    save_secrets(&door->move.secrets))
                                        : NULL;

    for (size_t i = 0; i < door->count; i++)
        json_array_append_new(people, save_member(door->people[i]));
    for (size_t i = 0; i < door->ticket_count; i++)
        json_array_append_new(tickets, save_ticket(&door->tickets[i]));
    for (size_t i = 0; i < door->porch_count; i++)
        json_array_append_new(porches, save_porch(porch_place(door->porches[i])));
    return json_pack("{sisososisIsbsisosososo*}", "format", FORMAT, "founder",
                     json_id(room->envelope->self), "secrets",
                     save_secrets(room->envelope->door->secrets(room->envelope)), "room_number",
                     door->room_number, "version", (json_int_t)door->version, "few_may_own",
                     door->few_may_own, "last_ticket", door->last_ticket, "people", people,
                     "tickets", tickets, "porches", porches, "move", move);
}

/* All of it is read before any of it counts. */
struct stored {
    struct room_secrets secrets;
    struct admitted people[MEMBERS_MAX];
    struct porch_place porches[PORCHES_MAX];
    size_t porch_count;
    struct door door; /* with no pointers */
    bool is_moving;
};

static bool is_list(const json_t *list, size_t max, size_t *count)
{
    *count = json_array_size(list);
    return json_is_array(list) && *count <= max;
}

static bool read_move(json_t *saved, struct move_message *move)
{
    json_t *secrets;
    unsigned cause;

    if (json_unpack(saved, "{siso}", "cause", &cause, "secrets", &secrets) || cause >= MOVE_ADMIT)
        return false;
    move->cause = (enum move_cause)cause;
    return read_secrets(secrets, &move->secrets);
}

static bool read_all(const json_t *saved, struct stored *out)
{
    json_t *secrets, *people, *tickets, *porches, *move = NULL;
    struct door *door = &out->door;
    json_int_t version;
    int few_may_own;

    if (json_unpack((json_t *)saved, "{sosisIsbsisososos?o}", "secrets", &secrets, "room_number",
                    &door->room_number, "version", &version, "few_may_own", &few_may_own,
                    "last_ticket", &door->last_ticket, "people", &people, "tickets", &tickets,
                    "porches", &porches, "move", &move))
        return false;
    door->version = (uint64_t)version;
    door->few_may_own = few_may_own;
    out->is_moving = move != NULL;

    bool is_good = version >= 0 && read_secrets(secrets, &out->secrets) &&
                   (!move || read_move(move, &door->move)) &&
                   is_list(people, MEMBERS_MAX, &door->count) &&
                   is_list(tickets, TICKETS_MAX, &door->ticket_count) &&
                   is_list(porches, PORCHES_MAX, &out->porch_count);
    size_t retired = 0;
    for (size_t i = 0; is_good && i < door->count; i++)
        is_good = read_member(json_array_get(people, i), &out->people[i]);
    for (size_t i = 0; is_good && i < door->ticket_count; i++)
        is_good = read_ticket(json_array_get(tickets, i), &door->tickets[i]);
    for (size_t i = 0; is_good && i < out->porch_count; i++) {
        is_good = read_porch(json_array_get(porches, i), &out->porches[i]);
        retired += out->porches[i].use == PORCH_RETIRED;
    }
    return is_good && out->porch_count - retired <= 1;
}

static void take_up(struct room *room, const struct stored *stored)
{
    struct door *door = room->door;
    uint64_t version = MAX(door->version, stored->door.version);

    porches_free(room);
    *door = stored->door;
    door->version = version;
    for (size_t i = 0; i < door->count; i++) {
        door->people[i] = xmemdup(&stored->people[i], sizeof *stored->people);
        struct seat *seat = roster_seat(room, &door->people[i]->person);
        seat->excluded = door->people[i]->removed;
    }
    room->envelope->door->move(room->envelope, &stored->secrets);
    for (size_t i = 0; i < stored->porch_count; i++)
        porches_add_at(room, &stored->porches[i]);
    if (stored->is_moving)
        kick_complete(room);
    members_publish(room);
}

enum err door_restore(struct room *room, const json_t *saved, struct why *why)
{
    struct frame fields = {.fields = (json_t *)saved};
    struct id founder;

    if (frame_number(&fields, "format", 0) > FORMAT)
        return fail_with(why, ERR_UNSUPPORTED,
                         "a newer hackhouse stored this room; update this one");
    if (!room->door || room->entering.has_begun ||
        (frame_id(&fields, "founder", &founder) && !id_equal(founder, room->envelope->self)))
        return fail_with(why, ERR_DENIED, "a stored room opens only with its founder's identity");

    struct stored *stored = xcalloc(1, sizeof *stored);
    bool is_good = read_all(saved, stored);
    if (is_good)
        take_up(room, stored);
    free_wiped(stored, sizeof *stored);
    return is_good ? ERR_OK : fail_with(why, ERR_MALFORMED, "the stored door is damaged");
}
