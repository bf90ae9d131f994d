/* Moving the room: everyone who stays gets a new secret over a link, and goes to its room. The old
 * one becomes a porch, where those who were away get the secret too. */
#include <sodium.h>

#include "room/door_internal.h"

#define ANSWER_MS 5000

bool kick_excludes(const struct room *room, struct id id)
{
    const struct seat *seat = roster_find(room, id);

    return seat && seat->excluded;
}

static void exclude_others(struct room *room, const struct move_message *move)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (seat == room->self || seat->excluded || move_message_keeps(move, seat->member.id))
            continue;
        seat->excluded = true;
        roster_left(room, seat, true);
    }
}

static void go(struct room *room)
{
    room->kick.under_way = room->entering.has_moved = false;
    room->entering.told = WAITING_UNTOLD;
    room->expects_ready = true;
    room_disconnected(room, NULL);
    room->host.reenter(room->host.context);
}

enum err room_need_founder(const struct room *room, const char *what, struct why *why)
{
    if (authority_allows(room, room->self->member.id, RIGHT_FOUNDER))
        return ERR_OK;
    return fail_with(why, ERR_DENIED, "only %s, who opened the room, can %s",
                     room_name(room, room->envelope->founder), what + 1);
}

/* A member's side */

static void tell_of_move(struct room *room, const char *founder, const struct move_message *move)
{
    static const char *const news[MOVE_UNKNOWN + 1] = {
        [MOVE_NEW_INVITE] = "has changed the invite",
        [MOVE_LOCK] = "has locked the room: guests now wait to be let in",
        [MOVE_UNLOCK] = "has unlocked the room",
        [MOVE_STRANGER] = "has moved the room, as someone who was not let in had its secret",
        [MOVE_ADMIT] = "has let you in",
        [MOVE_FOLLOW] = "moved the room while you were away",
        [MOVE_UNKNOWN] = "has moved the room",
    };

    if (move->cause == MOVE_KICK)
        room_notice(room, "%s removed %s%s", founder, room_name(room, move->kicked),
                    move->secrets.guarded ? "" : "; the room has a new invite");
    else
        room_notice(room, "%s %s", founder, news[move->cause]);
}

void kick_take_move(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct move_message move;

    if (!room->envelope->door || room->door || !move_message_parse(&delivery->frame, &move))
        return;
    /* From here on, nothing more is posted where a kicked member can read it. */
    room->kick.under_way = true;
    entering_tell_founder(room, (struct frame){FRAME_MOVED}, NULL);
    if (room->self) {
        tell_of_move(room, from->member.name, &move);
        exclude_others(room, &move);
        carry_pause(room);
    }
    room->envelope->door->move(room->envelope, &move.secrets);
    sodium_memzero(&move, sizeof move);
    go(room);
    /* Whoever was met in a porch is nobody to a newcomer. */
    if (!room->self)
        roster_free(room);
}

/* The founder's side */

static struct secret new_secret(void)
{
    struct id random = id_random();
    struct secret secret;

    memcpy(secret.bytes, random.bytes, sizeof secret.bytes);
    sodium_memzero(&random, sizeof random);
    return secret;
}

static bool has_next_secret(const struct door *door, const struct admitted *member)
{
    return member->last_sent_room > door->room_number;
}

void kick_send_move(struct room *room, struct admitted *member)
{
    struct move_message *move = &room->door->move;

    move->members = members_ids(room);
    member->awaited = !room_send(room, member->person.id, move_message_frame(move), NULL);
    if (member->awaited)
        member->last_sent_room = room->door->room_number + 1;
    json_decref(move->members);
    move->members = NULL;
}

static struct room_secrets next_secrets(const struct room *room, enum move_cause cause)
{
    struct room_secrets next = *room->envelope->door->secrets(room->envelope);

    if (cause == MOVE_LOCK || cause == MOVE_UNLOCK)
        next.guarded = cause == MOVE_LOCK;
    if (cause == MOVE_LOCK)
        next.porch = next.room;
    if (cause == MOVE_NEW_INVITE)
        next.porch = new_secret();
    next.room = new_secret();
    return next;
}

static void begin(struct room *room, enum move_cause cause, struct id kicked)
{
    struct door *door = room->door;

    room->kick.under_way = true;
    door->move = (struct move_message){cause, kicked, .secrets = next_secrets(room, cause)};
    door->move_deadline = room_now(room) + ANSWER_MS;
    ROOM_CALL(room, uses_room, room->envelope->door->room_of(&door->move.secrets.room),
              ROOM_AS_ROOM);
    for (size_t i = door->count; i-- > 0;) {
        if (door->people[i]->gone && !door->people[i]->removed) {
            tickets_drop_used_by(room, door->people[i]);
            members_forget(door, i);
        }
    }
    door->move.members = members_ids(room);
    exclude_others(room, &door->move);
    carry_pause(room);
    json_decref(door->move.members);
    door->move.members = NULL;
    for (size_t i = 0; i < door->count; i++) {
        const struct seat *seat = roster_find(room, door->people[i]->person.id);
        door->people[i]->awaited = false;
        if (seat && seat->reachable && members_belongs(room, &seat->person))
            kick_send_move(room, door->people[i]);
    }
    ROOM_CALL(room, door_changed);
    room_wake(room, 0);
}

static enum err need_movable(const struct room *room, const char *what, struct why *why)
{
    enum err err = door_need(room, what, why);

    if (!err && !room_is_open(room))
        err = fail_with(why, room_is_moving(room) ? ERR_INCOMPLETE : ERR_OFFLINE,
                        "the room is not ready for %s; try again soon", what);
    return err;
}

static bool is_agent_of(const struct admitted *agent, struct id sponsor)
{
    return agent->has_sponsor && id_equal(agent->sponsor, sponsor) && !agent->removed &&
           !agent->gone;
}

static void mark_removed(struct room *room, struct admitted *member)
{
    if (!member || member->removed)
        return;
    member->removed = true;
    tickets_drop_used_by(room, member);
}

static enum err kick(struct room *room, struct id member, bool with_agents, struct why *why)
{
    const struct seat *target = roster_find(room, member);
    enum err err = need_movable(room, "/kick", why);

    if (err)
        return err;
    if (!target || target == room->self)
        return fail_with(why, ERR_USAGE, "name someone else; /quit is how you leave");
    mark_removed(room, members_find(room->door, member));
    for (size_t i = 0; with_agents && i < room->door->count; i++) {
        struct admitted *agent = room->door->people[i];
        if (!is_agent_of(agent, member))
            continue;
        mark_removed(room, agent);
        room_notice(room, "removing %s too", room_name(room, agent->person.id));
    }
    begin(room, MOVE_KICK, member);
    return ERR_OK;
}

enum err room_kick(struct room *room, struct id member, struct why *why)
{
    return kick(room, member, false, why);
}

enum err door_kick_with_agents(struct room *room, struct id member, struct why *why)
{
    return kick(room, member, true, why);
}

enum err door_set_guarded(struct room *room, bool guarded, struct why *why)
{
    enum err err = need_movable(room, guarded ? "/lock" : "/unlock", why);

    if (!err && guarded == door_is_guarded(room))
        err = fail_with(why, ERR_USAGE, "the room is %s already", guarded ? "locked" : "open");
    if (!err)
        begin(room, guarded ? MOVE_LOCK : MOVE_UNLOCK, (struct id){0});
    return err;
}

enum err door_change_invite(struct room *room, struct why *why)
{
    enum err err = need_movable(room, "/invite new", why);

    if (!err)
        begin(room, MOVE_NEW_INVITE, (struct id){0});
    return err;
}

void kick_stranger(struct room *room, const struct seat *stranger)
{
    room_error(room,
               "%s had the room's secret, but was never let in; a member passed it on, "
               "perhaps with an older hackhouse's /invite",
               stranger->member.name);
    mark_removed(room, members_find(room->door, stranger->member.id));
    begin(room, MOVE_STRANGER, (struct id){0});
}

void kick_take_moved(struct room *room, struct seat *from, const struct delivery *delivery UNUSED)
{
    struct admitted *member = room->door ? members_find(room->door, from->member.id) : NULL;

    if (member)
        member->awaited = false;
    room_wake(room, 0);
}

static void add_name(struct buf *names, const struct room *room, const struct admitted *member)
{
    buf_printf(names, "%s%s", names->len ? ", " : "", room_name(room, member->person.id));
}

static void tell_outcome(struct room *room)
{
    static const char *const deeds[MOVE_UNKNOWN] = {
        [MOVE_KICK] = "removed ",
        [MOVE_NEW_INVITE] = "changed the invite",
        [MOVE_LOCK] = "locked the room, so that guests wait for /admit",
        [MOVE_UNLOCK] = "unlocked the room",
        [MOVE_STRANGER] = "moved the room",
    };
    const struct door *door = room->door;
    const struct move_message *move = &door->move;
    bool is_kick = move->cause == MOVE_KICK;
    struct buf sent = {0}, silent = {0}, away = {0}, twins = {0};
    const struct admitted *kicked = is_kick ? members_find(door, move->kicked) : NULL;

    for (size_t i = 0; i < door->count; i++) {
        const struct admitted *member = door->people[i];
        if (!member->removed)
            add_name(has_next_secret(door, member) ? &sent : &away, room, member);
        if (member->awaited)
            add_name(&silent, room, member);
        if (kicked && *kicked->key && !member->removed && strcmp(kicked->key, member->key) == 0)
            add_name(&twins, room, member);
    }
    room_notice(room, "%s%s%s%s%s", deeds[move->cause],
                is_kick ? room_name(room, move->kicked) : "",
                sent.len ? "; the new secret went to " : "", buf_text(&sent),
                move->cause == MOVE_NEW_INVITE || (is_kick && !move->secrets.guarded)
                    ? ", and the old invite is dead"
                    : "");
    if (silent.len)
        room_error(room, "no answer from %s, who may not know of it yet", buf_text(&silent));
    if (away.len)
        room_notice(room, "away: %s; they get it when they come back, unless you /kick them",
                    buf_text(&away));
    if (twins.len)
        room_notice(room, "warning: the same key is still here as %s; /kick them too",
                    buf_text(&twins));
    buf_free(&twins);
    buf_free(&sent);
    buf_free(&silent);
    buf_free(&away);
}

static void offer_agents(struct room *room, struct id kicked)
{
    for (size_t i = 0; i < room->door->count; i++) {
        const char *name = room_name(room, room->door->people[i]->person.id);
        if (is_agent_of(room->door->people[i], kicked))
            room_notice(room,
                        "warning: %s started %s, and can still read the room that way; /kick %s "
                        "removes it too",
                        room_name(room, kicked), name, name);
    }
}

void kick_complete(struct room *room)
{
    const struct room_secrets *old = room->envelope->door->secrets(room->envelope);
    struct move_message *move = &room->door->move;
    bool keeps_invite = old->guarded && move->cause != MOVE_NEW_INVITE;

    if (move->cause == MOVE_UNLOCK) {
        porches_change(room, PORCH_WELCOMES);
    } else if (!keeps_invite) {
        porches_change(room, PORCH_RETIRED);
        sodium_memzero(room->door->tickets, sizeof room->door->tickets);
        room->door->ticket_count = 0;
    }
    if (move->cause != MOVE_LOCK)
        porches_add(room, &old->room, PORCH_RETIRED);
    if (move->secrets.guarded && !keeps_invite)
        porches_add(room, &move->secrets.porch, PORCH_GUARDS);
    room->door->room_number++;
    room->envelope->door->move(room->envelope, &move->secrets);
    sodium_memzero(move, sizeof *move);
}

static void finish(struct room *room)
{
    struct move_message *move = &room->door->move;
    struct frame last = {FRAME_KICKED,
                         json_pack("{sbso*}", "porch", true, "member",
                                   move->cause == MOVE_KICK ? json_id(move->kicked) : NULL)};

    /* After a lock, guests knock here, and a released one would take this for a stale invite. */
    if (room->connected && move->cause != MOVE_LOCK)
        room->envelope->ops->post(room->envelope, &last, NULL, NULL);
    frame_clear(&last);
    tell_outcome(room);
    if (move->cause == MOVE_KICK)
        offer_agents(room, move->kicked);
    kick_complete(room);
    go(room);
}

void kick_tick(struct room *room)
{
    const struct door *door = room->door;
    bool awaits = false;

    if (!room->kick.under_way)
        return;
    for (size_t i = 0; i < door->count; i++) {
        const struct seat *seat = roster_find(room, door->people[i]->person.id);
        awaits |= door->people[i]->awaited && (!room->connected || (seat && seat->on_relay));
    }
    if (awaits && room_now(room) < door->move_deadline)
        room_wake(room, door->move_deadline);
    else
        finish(room);
}
