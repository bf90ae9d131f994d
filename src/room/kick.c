/* Removing a member: everyone else gets a new secret over a link, and moves to its room. */
#include "room/internal.h"

#define ANSWER_MS 5000

bool kick_excludes(const struct room *room, struct id id)
{
    const struct seat *seat = roster_find(room, id);

    return seat && seat->excluded;
}

static bool is_listed(const json_t *members, struct id id)
{
    struct id listed;

    for (size_t i = 0; i < json_array_size(members); i++) {
        if (id_parse(json_string_value(json_array_get(members, i)), &listed) &&
            id_equal(listed, id))
            return true;
    }
    return false;
}

static void exclude(struct room *room, struct seat *seat)
{
    if (seat == room->self || seat->excluded)
        return;
    seat->excluded = true;
    roster_left(room, seat, true);
}

static void move(struct room *room, struct span secret)
{
    room->envelope->ops->move(room->envelope, secret);
    room->kick.under_way = false;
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

enum err room_kick(struct room *room, struct id member, struct why *why)
{
    struct seat *target = roster_find(room, member);
    struct kick *kick = &room->kick;
    enum err err = room_need(room, CAN_MOVE, "/kick", why);

    if (err || (err = room_need_founder(room, "/kick", why)))
        return err;
    if (!target || target == room->self)
        return fail_with(why, ERR_USAGE, "name someone else; /quit is how you leave");
    if (!room_is_open(room))
        return fail_with(why, ERR_OFFLINE, "the room is not ready for a kick; try again soon");

    struct id next;
    *kick = (struct kick){true, room_now(room) + ANSWER_MS, member};
    room->envelope->ops->new_secret(room->envelope, &kick->secret, &next);
    room->host.moving(room->host.context, next);

    json_t *members = json_array();
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        bool stays = seat->member.present && seat != target;
        seat->awaited = stays && seat != room->self;
        if (stays)
            json_array_append_new(members, json_id(seat->member.id));
        else
            exclude(room, seat);
    }
    for (size_t i = 0; i < room->seat_count; i++) {
        if (!room->seats[i]->awaited)
            continue;
        json_t *fields = json_pack("{sOso}", "members", members, "kicked", json_id(member));
        room_send(room, room->seats[i]->member.id,
                  (struct frame){FRAME_MOVE, fields, buf_span(&kick->secret)}, NULL);
    }
    json_decref(members);
    room_wake(room, 0);
    return ERR_OK;
}

void kick_take_move(struct room *room, struct seat *from, const struct delivery *delivery)
{
    const json_t *members = json_object_get(delivery->frame.fields, "members");
    struct id kicked = {0};

    if (room_need(room, CAN_MOVE, "", NULL) || delivery->frame.bytes.len != ROOM_SECRET_SIZE)
        return;
    /* From here on, nothing more is posted where the kicked member can read it. */
    room->kick.under_way = true;
    room_send(room, from->member.id, (struct frame){FRAME_MOVED}, NULL);
    frame_id(&delivery->frame, "kicked", &kicked);
    room_notice(room, "%s removed %s; the room has a new invite", from->member.name,
                room_name(room, kicked));
    for (size_t i = 0; i < room->seat_count; i++) {
        if (!is_listed(members, room->seats[i]->member.id))
            exclude(room, room->seats[i]);
    }
    move(room, delivery->frame.bytes);
}

void kick_take_moved(struct room *room, struct seat *from, const struct delivery *delivery UNUSED)
{
    from->awaited = false;
    room_wake(room, 0);
}

void kick_take_kicked(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct id member;
    struct why why;

    if (from == room->self)
        return;
    if (frame_id(&delivery->frame, "member", &member) && room_is_self(room, member))
        why_write(&why, "%s kicked you from the room; only a new invite lets you back in",
                  from->member.name);
    else
        why_write(&why, "the invite is stale: the room has moved; ask %s for the new one",
                  from->member.name);
    room->host.refused(room->host.context, true, why.text);
}

static void list_names(const struct room *room, bool awaited, struct buf *out)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        const struct seat *seat = room->seats[i];
        if (seat->member.present && seat != room->self && seat->awaited == awaited)
            buf_printf(out, "%s%s", out->len ? ", " : "", seat->member.name);
    }
}

static void finish(struct room *room, struct buf *silent)
{
    struct kick *kick = &room->kick;
    struct frame last = {FRAME_KICKED, json_pack("{so}", "member", json_id(kick->member))};
    struct buf moved = {0};

    if (room->connected)
        room->envelope->ops->post(room->envelope, &last, NULL, NULL);
    frame_clear(&last);
    list_names(room, false, &moved);
    room_notice(room, "removed %s; the new secret went to %s, and the old invite is dead",
                room_name(room, kick->member), moved.len ? buf_text(&moved) : "nobody else");
    if (silent->len)
        room_error(room, "no answer from %s, who may need the new invite", buf_text(silent));
    move(room, buf_span(&kick->secret));
    buf_free_wiped(&kick->secret);
    buf_free(&moved);
}

void kick_tick(struct room *room)
{
    struct buf silent = {0};

    if (!room->kick.under_way)
        return;
    list_names(room, true, &silent);
    if (silent.len && room_now(room) < room->kick.deadline)
        room_wake(room, room->kick.deadline);
    else
        finish(room, &silent);
    buf_free(&silent);
}
