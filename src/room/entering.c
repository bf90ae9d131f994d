/* Between the relay's `ready` and being in the room, a member asks the founder whether this is the
 * room. Until the answer it posts nothing and acts on nothing, as it may be beside someone who was
 * removed, or in a porch. */
#include "room/internal.h"

#define ANSWER_PATIENCE_MS 5000
/* The founder comes last to a new room, after waiting for the others and opening a porch. */
#define MOVE_PATIENCE_MS 12000
#define PORCH_PATIENCE_MS 3000
#define STALE "the invite is stale: the room has moved; ask %s for the new one"

static const struct seat *present_founder(const struct room *room)
{
    const struct seat *founder = roster_find(room, room->envelope->founder);

    return founder && founder->reachable && !founder->person.unnamed ? founder : NULL;
}

static const char *founder_name(const struct room *room)
{
    const struct seat *founder = roster_find(room, room->envelope->founder);

    return founder ? founder->member.name : "the host";
}

enum err entering_tell_founder(struct room *room, struct frame frame, struct why *why)
{
    struct envelope *envelope = room->envelope;
    enum err err =
        room->entering.on_relay && present_founder(room)
            ? envelope->ops->send(envelope, envelope->founder, &frame, room_now(room), why)
            : fail_with(why, ERR_OFFLINE, "%s is away", founder_name(room));

    frame_clear(&frame);
    return err;
}

static void report_waiting(struct room *room)
{
    struct id_text id = id_hex(room->envelope->self);
    struct fingerprint fingerprint = door_fingerprint(room->envelope->self);
    enum waiting now = present_founder(room) ? WAITING_FOR_ANSWER : WAITING_FOR_FOUNDER;

    if (room->self && !room->reported_down) {
        struct why line;
        why_write(&line, "the room has moved; waiting for %s to say where", founder_name(room));
        room->reported_down = true;
        room_report(room, &(struct report){REPORT_CONNECTION, .text = line.text});
    }
    if (!room->self && room->entering.told != now)
        room_report(room, &(struct report){REPORT_WAITING, .who = founder_name(room),
                                           .text = fingerprint.text, .detail = id.text,
                                           .on = now == WAITING_FOR_ANSWER});
    room->entering.told = now;
}

static bool others_hold_grants(const struct room *room)
{
    return custody_is_ours(room) && custody_sandbox(room)->grant_count;
}

static void confirm(struct room *room)
{
    bool was_holding = room->entering.unconfirmed && others_hold_grants(room);

    room->entering.is_asking = room->entering.unconfirmed = false;
    if (!room->connected)
        room_enter(room);
    else if (was_holding)
        room_announce(room, "grants count again");
}

/* Only the grants of a sandbox from before can be those of someone who was removed meanwhile. */
static void go_on_unconfirmed(struct room *room)
{
    room->entering.unconfirmed = room->entering.expects_founder && custody_is_ours(room);
    room_enter(room);
    if (!room->entering.expects_founder)
        return;
    room_notice(room,
                "%s is not here to say that this is still the room, so someone who was "
                "removed meanwhile may be reading",
                founder_name(room));
    if (others_hold_grants(room))
        room_announce(room, "all grants are held until %s is back", founder_name(room));
    if (room->entering.unconfirmed)
        room_notice(room,
                    "no grant of yours counts meanwhile; /proceed lets them count without waiting");
}

static void refuse(struct room *room, const char *reason)
{
    room->entering.is_refused = true;
    room->host.refused(room->host.context, true, reason);
}

/* Whether this is known not to be a room to speak in. */
static bool must_wait(const struct room *room)
{
    return entering_is_in_porch(room) || room->entering.has_moved ||
           (door_is_guarded(room) && !room->list.version);
}

static void tick_as_guest(struct room *room)
{
    struct entering *entering = &room->entering;
    const struct envelope *envelope = room->envelope;
    const struct seat *founder = present_founder(room);
    bool is_late = room_now(room) >= entering->deadline;
    struct why why;

    if (founder && founder->person.knocks && entering->is_asking && entering->must_knock) {
        struct span ticket = envelope->has_ticket ? id_span(&envelope->ticket) : SPAN_EMPTY;
        bool will_prove = false;
        entering->must_knock = false;
        ROOM_CALL(room, knocking, &will_prove);
        entering_tell_founder(room,
                              (struct frame){FRAME_KNOCK,
                                             will_prove ? json_pack("{sb}", "proves", true) : NULL,
                                             ticket},
                              NULL);
    }
    if (founder && !founder->person.knocks && entering->is_asking && !entering->has_moved) {
        /* A released founder keeps no porch, so where it is, is the room. */
        confirm(room);
    } else if (room->connected) {
        return;
    } else if (!must_wait(room)) {
        if (is_late || !entering->expects_founder)
            go_on_unconfirmed(room);
    } else if (is_late && !founder && !room->self && !door_is_guarded(room)) {
        why_write(&why, STALE, founder_name(room));
        refuse(room, why.text);
    } else if (is_late || (!founder && envelope->awaits_admission)) {
        report_waiting(room);
    }
    if (!room->connected && !is_late)
        room_wake(room, entering->deadline);
}

void entering_tick(struct room *room)
{
    if (!room->entering.on_relay || room->entering.is_refused || !room->envelope->door)
        return;
    if (!room->door)
        tick_as_guest(room);
    /* An invite must work from the moment that it is shown. */
    else if (!room->connected && porches_are_opening(room) &&
             room_now(room) < room->entering.deadline)
        room_wake(room, room->entering.deadline);
    else if (!room->connected)
        room_enter(room);
}

void entering_begin(struct room *room, const struct person *self)
{
    struct entering *entering = &room->entering;
    bool follows_move = room->self && room->expects_ready;

    entering->on_relay = entering->has_begun = true;
    entering->self = *self;
    if (!room->envelope->door) {
        room_enter(room);
        return;
    }
    entering->is_asking = entering->must_knock = !room->door;
    entering->deadline = room_now(room) + (room->door     ? PORCH_PATIENCE_MS
                                           : follows_move ? MOVE_PATIENCE_MS
                                                          : ANSWER_PATIENCE_MS);
    if (room->door)
        porches_connect(room);
    entering_tick(room);
}

void entering_disconnected(struct room *room)
{
    room->entering.on_relay = room->entering.is_asking = false;
    buf_free_wiped(&room->entering.held);
}

static void step_back(struct room *room)
{
    room->entering.is_asking = true;
    room->entering.deadline = room_now(room) + ANSWER_PATIENCE_MS;
    room_wake(room, 0);
    if (!room->connected)
        return;
    room->connected = false;
    streams_lose(room, NULL);
    ROOM_CALL(room, connection, false);
}

void entering_link_lost(struct room *room)
{
    room->entering.must_knock = true;
    room_wake(room, 0);
}

void entering_founder_changed(struct room *room)
{
    const struct seat *founder = present_founder(room);

    entering_link_lost(room);
    room->entering.expects_founder |= founder != NULL;
    if (founder && founder->person.in_porch) {
        room->entering.has_moved = true;
        step_back(room);
    }
}

bool entering_is_in_porch(const struct room *room)
{
    const struct seat *founder = present_founder(room);

    return room->envelope->awaits_admission || (founder && founder->person.in_porch);
}

void entering_founder_said_bye(struct room *room)
{
    room->entering.expects_founder = false;
    confirm(room);
}

void entering_take_kicked(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct id member;
    struct why why;

    if (room->door)
        return;
    if (frame_id(&delivery->frame, "member", &member) && id_equal(member, room->envelope->self)) {
        why_write(&why, "%s kicked you from the room; only a new invite lets you back in",
                  from->member.name);
        refuse(room, why.text);
    } else if (frame_flag(&delivery->frame, "porch")) {
        room->entering.has_moved = true;
        step_back(room);
    } else {
        why_write(&why, STALE, from->member.name);
        refuse(room, why.text);
    }
}

void entering_take_answer(struct room *room, struct seat *from, const struct delivery *delivery)
{
    enum answer answer = answer_parse(&delivery->frame);
    uint8_t binding[BINDING_SIZE];
    struct why why;

    if (answer == ANSWER_IN) {
        members_take_list(room, from, delivery);
        if (room->entering.is_asking && !room->entering.has_moved)
            confirm(room);
    } else if (answer == ANSWER_WAITING) {
        report_waiting(room);
        if (door_binding(room, binding))
            ROOM_CALL(room, keys_wanted, span_of(binding, sizeof binding), delivery->frame.bytes);
    } else {
        answer_explain(answer, from->member.name, &why);
        refuse(room, why.text);
    }
}

void answer_explain(enum answer answer, const char *founder, struct why *why)
{
    static const char *const faults[ANSWER_UNKNOWN] = {
        [ANSWER_USED] = "was for one person, and has been used",
        [ANSWER_EXPIRED] = "has expired",
        [ANSWER_WITHDRAWN] = "has been withdrawn",
    };

    if (answer == ANSWER_REMOVED)
        why_write(why, "%s kicked you from the room; only a new invite lets you back in", founder);
    else if (answer == ANSWER_STALE)
        why_write(why, STALE, founder);
    else if (answer == ANSWER_FULL)
        why_write(why, "too many are waiting for %s to let them in; try again later", founder);
    else if (answer < ANSWER_UNKNOWN && faults[answer])
        why_write(why, "the invite %s; ask %s for another", faults[answer], founder);
    else
        why_write(why, "%s did not let you in", founder);
}

bool door_is_unconfirmed(const struct room *room)
{
    return room->entering.unconfirmed;
}

enum err door_proceed(struct room *room, struct why *why)
{
    if (!room->connected || !room->entering.unconfirmed)
        return fail_with(why, ERR_USAGE, "no grants are held just now");
    room->entering.unconfirmed = false;
    room->entering.expects_founder = present_founder(room);
    room_announce(room, "grants count again, without waiting for %s", founder_name(room));
    return ERR_OK;
}

bool door_is_waiting(const struct room *room)
{
    return !room->self && room->entering.told != WAITING_UNTOLD;
}

bool door_binding(const struct room *room, uint8_t out[BINDING_SIZE])
{
    const struct envelope *envelope = room->envelope;

    return envelope->door && envelope->door->binding(envelope, envelope->founder, out);
}

enum err door_prove(struct room *room, struct span proof, struct why *why)
{
    if (proof.len > PROOF_MAX)
        return fail_with(why, ERR_LIMIT, "a proof may have %d bytes at most", PROOF_MAX);
    return entering_tell_founder(room, (struct frame){FRAME_PROOF, .bytes = proof}, why);
}
