/* A porch is a sealed room in which the founder only answers knocks. It borrows a `struct room` to
 * have a connection, but takes that room's sink, so nothing said there reaches a feature. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "room/door_internal.h"

/* At least; a retired porch stays for as long as someone who was away may come to it. */
#define RETIRED_MS (24 * 3600 * 1000)
#define GUESTS_MAX 1024
#define WAITING_MAX 200
/* To one connection. */
#define ANSWERS_MAX 8
#define PROOFS_MAX 16
/* Whoever started an agent says so in this time, and the host is not asked. */
#define SPONSOR_PATIENCE_MS 2000
/* The same for a guest who says that a proof will follow. */
#define PROOF_PATIENCE_MS 3000
/* A program hears of a whole class at once; a person's screen gets a few lines, then a count. */
#define EVENT_BURST 64
#define EVENT_EVERY_MS 3000
#define LINE_BURST 5
#define LINE_EVERY_MS 20000
#define SUMMARY_EVERY_MS 60000

struct guest {
    struct person person;
    bool is_owed_answer, is_waiting, is_announced, has_ticket, will_prove;
    struct id ticket;
    char key[PROVEN_KEY_SIZE]; /* proved, and not enough to come in by */
    unsigned answers, proofs;
    int64_t announce_at;
};

struct porch {
    struct room *room;  /* the real one */
    struct room *shell; /* NULL until it connects */
    struct porch_place place;
    struct id id;
    int64_t retired_until;
    struct guest *guests; /* in order of arrival */
    size_t guest_count;
};

static struct guest *find_guest(const struct porch *porch, struct id id)
{
    for (size_t i = 0; i < porch->guest_count; i++) {
        if (id_equal(porch->guests[i].person.id, id))
            return &porch->guests[i];
    }
    return NULL;
}

static void stop_waiting(struct porch *porch, struct guest *guest)
{
    bool was_announced = guest->is_waiting && guest->is_announced;

    guest->is_waiting = guest->is_announced = false;
    if (was_announced)
        room_report(porch->room, &(struct report){REPORT_KNOCK});
}

/* Answering */

static void send_to(struct porch *porch, const struct guest *guest, struct frame frame)
{
    struct envelope *envelope = porch->shell->envelope;

    envelope->ops->send(envelope, guest->person.id, &frame, room_now(porch->room), NULL);
    frame_clear(&frame);
}

/* A released client knows no `answer`, but shows a private message. */
static void whisper(struct porch *porch, const struct guest *guest, const char *text)
{
    json_t *fields = json_pack("{sI}", "number", (json_int_t)++porch->room->last_whisper);

    send_to(porch, guest, (struct frame){FRAME_PRIVATE, fields, span_text(text)});
}

static bool expects(const struct porch *porch, const struct admitted *member)
{
    return !member->removed && !member->gone && member->last_room <= porch->place.last_room &&
           MAX(member->last_room, member->last_sent_room) >= porch->place.first_room;
}

/* With `only_released`, among those whose program ends when it reads a `kicked`. */
static bool expects_someone(const struct porch *porch, bool only_released)
{
    const struct door *door = porch->room->door;

    for (size_t i = 0; i < door->count; i++) {
        if (expects(porch, door->people[i]) && !(only_released && door->people[i]->person.knocks))
            return true;
    }
    return false;
}

static void turn_away(struct porch *porch, struct guest *guest, enum answer answer)
{
    struct envelope *envelope = porch->shell->envelope;
    struct why line;

    stop_waiting(porch, guest);
    if (guest->person.knocks) {
        send_to(porch, guest, answer_frame(answer, SPAN_EMPTY));
    } else if (porch->place.use == PORCH_RETIRED && !expects_someone(porch, true)) {
        struct frame kicked = {
            FRAME_KICKED, json_pack("{sbso*}", "porch", true, "member",
                                    answer == ANSWER_REMOVED ? json_id(guest->person.id) : NULL)};
        envelope->ops->post(envelope, &kicked, NULL, NULL);
        frame_clear(&kicked);
    } else {
        answer_explain(answer, porch->room->self->person.name, &line);
        whisper(porch, guest, line.text);
    }
}

static void send_secret(struct porch *porch, struct guest *guest, enum move_cause cause)
{
    struct room *room = porch->room;
    struct move_message move = {cause, .members = members_ids(room),
                                .secrets = *room->envelope->door->secrets(room->envelope)};

    stop_waiting(porch, guest);
    members_find(room->door, guest->person.id)->last_sent_room = room->door->room_number;
    ROOM_CALL(room, door_changed);
    send_to(porch, guest, move_message_frame(&move));
    json_decref(move.members);
    sodium_memzero(&move, sizeof move);
}

/* Coming back as someone new does not shake off a mute. */
static unsigned mute_of_key(const struct door *door, const char *key)
{
    for (size_t i = door->count; *key && i-- > 0;) {
        if (strcmp(door->people[i]->key, key) == 0)
            return door->people[i]->roles & ROLE_MUTED;
    }
    return 0;
}

/* `terms` has all but the person. The list goes out first, so that the others expect them. */
static bool admit(struct porch *porch, struct guest *guest, const struct admitted *terms)
{
    struct room *room = porch->room;
    unsigned muted = mute_of_key(room->door, terms->key);
    struct admitted *member = members_enlist(room, &guest->person);

    if (!member) {
        turn_away(porch, guest, ANSWER_FULL);
        return false;
    }
    *member = *terms;
    member->person = guest->person;
    if (!*member->key)
        memcpy(member->key, guest->key, sizeof member->key);
    member->roles |= muted;
    member->last_room = room->door->room_number;
    struct seat *seat = roster_seat(room, &guest->person);
    if (seat)
        seat->excluded = false;
    members_publish(room);
    send_secret(porch, guest, MOVE_ADMIT);
    return true;
}

static void admit_by_ticket(struct porch *porch, struct guest *guest, struct ticket *ticket)
{
    struct room *room = porch->room;
    struct admitted terms = {.roles = ticket->view ? ROLE_VIEW : 0, .ticket = ticket->number};

    if (!admit(porch, guest, &terms))
        return;
    ticket->used = ticket->once;
    ticket->used_by = guest->person.id;
    ROOM_CALL(room, door_changed);
    room_notice(room, "%s came in by invite %u", room_name(room, guest->person.id), ticket->number);
}

static size_t count_waiting(const struct porch *porch)
{
    size_t count = 0;

    for (size_t i = 0; i < porch->guest_count; i++)
        count += porch->guests[i].is_waiting;
    return count;
}

static void say_waiting(struct porch *porch, const struct guest *guest)
{
    const struct envelope *envelope = porch->shell->envelope;
    uint8_t binding[BINDING_SIZE];
    struct buf tags = {0};

    if (guest->will_prove && envelope->door->binding(envelope, guest->person.id, binding))
        ROOM_CALL(porch->room, list_keys, span_of(binding, sizeof binding), &tags);
    send_to(porch, guest, answer_frame(ANSWER_WAITING, buf_span(&tags)));
    buf_free(&tags);
}

static int64_t patience_before_asking(const struct guest *guest)
{
    return guest->person.agent ? SPONSOR_PATIENCE_MS : guest->will_prove ? PROOF_PATIENCE_MS : 0;
}

static void keep_waiting(struct porch *porch, struct guest *guest)
{
    struct room *room = porch->room;
    struct why line;

    if (!guest->is_waiting && count_waiting(porch) >= WAITING_MAX) {
        turn_away(porch, guest, ANSWER_FULL);
        return;
    }
    if (!guest->is_waiting)
        guest->announce_at = room_now(room) + patience_before_asking(guest);
    guest->is_waiting = true;
    if (guest->person.knocks) {
        say_waiting(porch, guest);
        return;
    }
    why_write(&line,
              "you are at the door, and not in the room until I let you in; your "
              "fingerprint is %s",
              door_fingerprint(guest->person.id).text);
    whisper(porch, guest, line.text);
}

static void judge(struct porch *porch, struct guest *guest)
{
    struct room *room = porch->room;
    struct id id = guest->person.id;
    const struct admitted *known = members_find(room->door, id);
    struct ticket *ticket = NULL;
    enum answer answer = porch->place.use == PORCH_RETIRED ? ANSWER_STALE
                         : guest->has_ticket ? tickets_check(room, guest->ticket, id, &ticket)
                                             : ANSWER_WAITING;

    /* Whoever came by a key and has left proves it again, as it may no longer be listed. */
    if (members_belongs(room, &guest->person) && !(known->gone && *known->key && !known->ticket)) {
        if (MAX(known->last_room, known->last_sent_room) < room->door->room_number)
            room_notice(room, "%s is back, and has the new secret", room_name(room, id));
        send_secret(porch, guest, MOVE_FOLLOW);
    } else if (answer == ANSWER_IN) {
        admit_by_ticket(porch, guest, ticket);
    } else if (known && known->removed) {
        turn_away(porch, guest, ANSWER_REMOVED);
    } else if (answer != ANSWER_WAITING) {
        turn_away(porch, guest, answer);
    } else if (porch->place.use == PORCH_WELCOMES) {
        admit(porch, guest, &(struct admitted){0});
    } else {
        keep_waiting(porch, guest);
    }
}

static void announce(struct porch *porch, struct guest *guest)
{
    struct room *room = porch->room;
    struct door *door = room->door;
    int64_t now = room_now(room);

    if (now < guest->announce_at) {
        room_wake(room, guest->announce_at);
        return;
    }
    struct fingerprint fingerprint = door_fingerprint(guest->person.id);
    struct id_text id = id_hex(guest->person.id);
    bool gets_event = allowance_spend(&door->knock_events, now, 1, EVENT_EVERY_MS, EVENT_BURST);
    bool gets_line =
        gets_event && allowance_spend(&door->knock_lines, now, 1, LINE_EVERY_MS, LINE_BURST);

    guest->is_announced = true;
    door->knocks_untold += !gets_line;
    room_report(room, &(struct report){REPORT_KNOCK, .who = gets_event ? guest->person.name : NULL,
                                       .text = fingerprint.text, .detail = id.text,
                                       .key = *guest->key ? guest->key : NULL, .on = gets_line});
}

static void summarise(struct room *room)
{
    struct door *door = room->door;

    if (!door->knocks_untold)
        return;
    if (room_now(room) < door->next_summary) {
        room_wake(room, door->next_summary);
        return;
    }
    door->knocks_untold = 0;
    door->next_summary = room_now(room) + SUMMARY_EVERY_MS;
    room_notice(room, "more are knocking than are shown; /admit lists who waits, and /invite new "
                      "stops a flood");
}

/* The envelope's sink. It only takes note, and the real room's tick answers. */

static void owe_answer(struct porch *porch, struct guest *guest)
{
    guest->is_owed_answer = guest->answers < ANSWERS_MAX;
    room_wake(porch->room, 0);
}

static void on_transmit(void *context, struct span message, bool is_text)
{
    const struct room_host *host = &((struct porch *)context)->shell->host;

    host->transmit(host->context, message, is_text);
}

static void on_arrived(void *context, const struct person *person)
{
    struct porch *porch = context;

    if (person->unnamed || porch->guest_count == GUESTS_MAX || find_guest(porch, person->id))
        return;
    porch->guests = xreallocarray(porch->guests, porch->guest_count + 1, sizeof *porch->guests);
    struct guest *guest = &porch->guests[porch->guest_count++];
    *guest = (struct guest){*person};
    if (!person->knocks)
        owe_answer(porch, guest);
}

static void on_entered(void *context, const struct person *self UNUSED)
{
    struct porch *porch = context;

    porch->shell->entering.on_relay = porch->shell->entering.has_begun = true;
    room_wake(porch->room, 0);
}

static void on_left(void *context, struct id id, bool for_good UNUSED)
{
    struct porch *porch = context;
    struct guest *guest = find_guest(porch, id);

    if (!guest)
        return;
    stop_waiting(porch, guest);
    memmove(guest, guest + 1,
            (size_t)(porch->guests + --porch->guest_count - guest) * sizeof *guest);
}

static void take_proof(struct porch *porch, struct guest *guest, struct span proof)
{
    const struct envelope *envelope = porch->shell->envelope;
    struct id id = guest->person.id;
    uint8_t binding[BINDING_SIZE];

    if (guest->is_waiting && proof.len <= PROOF_MAX && guest->proofs++ < PROOFS_MAX &&
        envelope->door->binding(envelope, id, binding))
        ROOM_CALL(porch->room, proof, id, span_of(binding, sizeof binding), proof);
}

static void on_deliver(void *context, const struct delivery *delivery)
{
    struct guest *guest = find_guest(context, delivery->from->id);
    const struct frame *frame = &delivery->frame;

    if (guest && frame->kind == FRAME_PROOF)
        take_proof(context, guest, frame->bytes);
    if (!guest || frame->kind != FRAME_KNOCK)
        return;
    guest->will_prove = frame_flag(frame, "proves");
    guest->has_ticket = frame->bytes.len == ID_SIZE;
    if (guest->has_ticket)
        memcpy(guest->ticket.bytes, frame->bytes.data, ID_SIZE);
    owe_answer(context, guest);
}

/* The others knock again. */
static void on_link_lost(void *context, struct id id)
{
    struct guest *guest = find_guest(context, id);

    if (guest && !guest->person.knocks)
        owe_answer(context, guest);
}

static void on_refused(void *context, bool final, const char *reason)
{
    struct porch *porch = context;

    if (porch->place.use != PORCH_RETIRED && (final || !porch->shell->reported_down))
        room_error(porch->room, "nobody can knock just now: %s", reason);
    porch->shell->reported_down = true;
    porch->shell->host.refused(porch->shell->host.context, final, reason);
}

void porch_disconnected(struct porch *porch)
{
    while (porch->guest_count)
        on_left(porch, porch->guests[porch->guest_count - 1].person.id, false);
}

/* Opening and closing */

void porches_connect(struct room *room)
{
    for (size_t i = 0; i < room->door->porch_count; i++) {
        struct porch *porch = room->door->porches[i];
        if (porch->shell)
            continue;
        struct envelope *envelope =
            room->envelope->door->porch(room->envelope, &porch->place.secret);
        ROOM_CALL(room, uses_room, porch->id, ROOM_AS_PORCH);
        porch->shell = room->host.open_porch(room->host.context, envelope);
        porch->shell->porch = porch;
        envelope->sink = (struct envelope_sink){
            .context = porch,
            .transmit = on_transmit,
            .arrived = on_arrived,
            .entered = on_entered,
            .left = on_left,
            .deliver = on_deliver,
            .link_lost = on_link_lost,
            .refused = on_refused,
        };
    }
}

bool porches_are_opening(const struct room *room)
{
    for (size_t i = 0; i < room->door->porch_count; i++) {
        if (!room->door->porches[i]->shell->entering.has_begun)
            return true;
    }
    return false;
}

static void free_porch(struct room *room, size_t index)
{
    struct door *door = room->door;
    struct porch *porch = door->porches[index];

    memmove(door->porches + index, door->porches + index + 1,
            (--door->porch_count - index) * sizeof *door->porches);
    if (porch->shell)
        room->host.close_porch(room->host.context, porch->shell);
    free(porch->guests);
    free_wiped(porch, sizeof *porch);
}

static void close_porch(struct room *room, size_t index)
{
    const struct porch *porch = room->door->porches[index];
    struct id id = porch->id;

    for (size_t i = 0; i < room->door->count; i++) {
        const struct admitted *member = room->door->people[i];
        if (expects(porch, member))
            room_notice(
                room,
                "warning: %s has been away for too many moves to follow, and needs the invite",
                room_name(room, member->person.id));
    }
    free_porch(room, index);
    ROOM_CALL(room, uses_room, id, ROOM_NO_MORE);
}

/* The oldest retired porch goes, and if possible one that nobody may still come to. */
static void make_space(struct room *room)
{
    struct door *door = room->door;

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; door->porch_count == PORCHES_MAX && i < door->porch_count; i++) {
            const struct porch *porch = door->porches[i];
            if (porch->place.use == PORCH_RETIRED && (pass || !expects_someone(porch, false)))
                close_porch(room, i);
        }
    }
}

static void set_use(struct porch *porch, enum porch_use use)
{
    porch->place.use = use;
    porch->place.last_room = porch->room->door->room_number;
    porch->retired_until = room_now(porch->room) + RETIRED_MS;
    for (size_t i = 0; i < porch->guest_count; i++)
        porch->guests[i].is_owed_answer |= porch->guests[i].is_waiting;
}

void porches_add_at(struct room *room, const struct porch_place *place)
{
    struct porch *porch = xmalloc(sizeof *porch);

    make_space(room);
    *porch = (struct porch){room, .place = *place, room->envelope->door->room_of(&place->secret),
                            room_now(room) + RETIRED_MS};
    room->door->porches[room->door->porch_count++] = porch;
}

void porches_add(struct room *room, const struct secret *secret, enum porch_use use)
{
    struct porch_place place = {*secret, use, room->door->room_number, room->door->room_number};

    porches_add_at(room, &place);
    sodium_memzero(&place, sizeof place);
}

const struct porch_place *porch_place(const struct porch *porch)
{
    return &porch->place;
}

void porches_change(struct room *room, enum porch_use use)
{
    for (size_t i = 0; i < room->door->porch_count; i++) {
        if (room->door->porches[i]->place.use != PORCH_RETIRED)
            set_use(room->door->porches[i], use);
    }
}

static void serve(struct porch *porch)
{
    for (size_t i = 0; i < porch->guest_count; i++) {
        struct guest *guest = &porch->guests[i];
        if (guest->is_owed_answer) {
            guest->is_owed_answer = false;
            guest->answers++;
            judge(porch, guest);
        }
        if (guest->is_waiting && !guest->is_announced)
            announce(porch, guest);
    }
}

void porches_tick(struct room *room)
{
    for (size_t i = room->door->porch_count; i-- > 0;) {
        struct porch *porch = room->door->porches[i];
        if (room_now(room) >= porch->retired_until && expects_someone(porch, false))
            porch->retired_until = room_now(room) + RETIRED_MS;
        if (porch->place.use == PORCH_RETIRED && room_now(room) >= porch->retired_until) {
            close_porch(room, i);
            continue;
        }
        if (porch->place.use == PORCH_RETIRED)
            room_wake(room, porch->retired_until);
        if (room_is_open(room) && porch->shell && porch->shell->entering.on_relay)
            serve(porch);
    }
    summarise(room);
}

void porches_free(struct room *room)
{
    while (room->door->porch_count)
        free_porch(room, 0);
}

/* The host's decisions */

static struct porch *guarding(const struct room *room)
{
    for (size_t i = 0; room->door && i < room->door->porch_count; i++) {
        if (room->door->porches[i]->place.use == PORCH_GUARDS)
            return room->door->porches[i];
    }
    return NULL;
}

const struct person *door_next_waiting(const struct room *room, size_t *cursor)
{
    const struct porch *porch = guarding(room);

    while (porch && *cursor < porch->guest_count) {
        const struct guest *guest = &porch->guests[(*cursor)++];
        if (guest->is_waiting && guest->is_announced)
            return &guest->person;
    }
    return NULL;
}

static struct guest *waiting_guest(const struct room *room, struct id id)
{
    struct guest *guest = guarding(room) ? find_guest(guarding(room), id) : NULL;

    return guest && guest->is_waiting ? guest : NULL;
}

bool door_still_waits(const struct room *room, struct id id)
{
    return waiting_guest(room, id);
}

const char *door_waiting_key(const struct room *room, struct id id)
{
    const struct guest *guest = waiting_guest(room, id);

    return guest && *guest->key ? guest->key : NULL;
}

void door_note_key(struct room *room, struct id id, const char *key, bool was_removed)
{
    struct guest *guest = waiting_guest(room, id);

    if (!guest)
        return;
    if (was_removed) {
        turn_away(guarding(room), guest, ANSWER_REMOVED);
        return;
    }
    if (key && !*guest->key) {
        snprintf(guest->key, sizeof guest->key, "%s", key);
        guest->is_announced = false;
    }
    if (!guest->person.agent)
        guest->announce_at = 0;
    room_wake(room, 0);
}

static enum err find_waiting(struct room *room, struct id id, struct guest **out, struct why *why)
{
    *out = waiting_guest(room, id);
    if (!*out)
        return fail_with(why, ERR_MISSING, "that guest no longer waits");
    if (!room_is_open(room))
        return fail_with(why, ERR_INCOMPLETE, "the room is not ready for a guest; try again soon");
    return ERR_OK;
}

enum err door_admit(struct room *room, struct id id, unsigned roles, const char *key,
                    struct why *why)
{
    struct admitted terms = {.roles = roles};
    struct guest *guest;
    enum err err = find_waiting(room, id, &guest, why);

    snprintf(terms.key, sizeof terms.key, "%s", key ? key : "");
    if (!err && !admit(guarding(room), guest, &terms))
        err = fail_with(why, ERR_LIMIT, "the room has %d members already", MEMBERS_MAX);
    return err;
}

enum err door_deny(struct room *room, struct id id, struct why *why)
{
    struct guest *guest;
    enum err err = find_waiting(room, id, &guest, why);

    if (err)
        return err;
    guest->answers = ANSWERS_MAX;
    guest->is_owed_answer = false;
    turn_away(guarding(room), guest, ANSWER_DENIED);
    return ERR_OK;
}

void porches_admit_agent(struct room *room, struct id agent, struct id sponsor)
{
    struct admitted terms = {.has_sponsor = true, .sponsor = sponsor};
    struct guest *guest;

    if (!find_waiting(room, agent, &guest, NULL) && guest->person.agent &&
        admit(guarding(room), guest, &terms) && !room_is_self(room, sponsor))
        room_notice(room, "%s came in as %s's agent", room_name(room, agent),
                    room_name(room, sponsor));
}
