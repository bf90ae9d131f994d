#include "room/authority.h"

#include "room/internal.h"
#include "room/task.h"

/* A kind that is missing here is refused. */
static const enum right frame_rights[FRAME_KIND_COUNT] = {
    [FRAME_CHAT] = RIGHT_ANYONE,
    [FRAME_KICKED] = RIGHT_FOUNDER,
    [FRAME_BYE] = RIGHT_ANYONE,
    [FRAME_NOTICE] = RIGHT_ANYONE,
    [FRAME_PRIVATE] = RIGHT_ANYONE,
    [FRAME_PRIVATE_ACK] = RIGHT_ANYONE,
    [FRAME_MOVE] = RIGHT_FOUNDER,
    [FRAME_MOVED] = RIGHT_ANYONE,
    [FRAME_RESUME] = RIGHT_ANYONE,
    [FRAME_KNOCK] = RIGHT_ANYONE,
    [FRAME_ANSWER] = RIGHT_FOUNDER,
    [FRAME_MEMBERS] = RIGHT_FOUNDER,
    [FRAME_SPONSOR] = RIGHT_ANYONE,
    [FRAME_STREAM] = RIGHT_ANYONE, /* each service names its own right */
    [FRAME_ADDRESSES] = RIGHT_FOUNDER,
    [FRAME_STATUS] = RIGHT_ANYONE, /* it speaks only of its sender's own sandbox */
    [FRAME_RULING] = RIGHT_FOUNDER,
    [FRAME_PAINT] = RIGHT_OWNER,
    [FRAME_BEAT] = RIGHT_OWNER,
    [FRAME_SCREEN_REQUEST] = RIGHT_ASK_OWNER,
    [FRAME_SCREEN] = RIGHT_OWNER,
    [FRAME_KEYS] = RIGHT_DRIVER,
    [FRAME_DRIVE_REQUEST] = RIGHT_ASK_OWNER,
    [FRAME_REFUSAL] = RIGHT_OWNER,
    [FRAME_SERVICES] = RIGHT_OWNER,
    [FRAME_SHELL_PAINT] = RIGHT_OWNER,
    [FRAME_SHELL_UPDATE] = RIGHT_OWNER,
    [FRAME_SHELL_KEYS] = RIGHT_DRIVER,
    [FRAME_SHELL_REQUEST] = RIGHT_ASK_OWNER, /* one that changes a shell needs drive in it */
    [FRAME_SHELL_NEWS] = RIGHT_OWNER,
    [FRAME_SHELL_USES] = RIGHT_OWNER,
    [FRAME_TYPING] = RIGHT_AGENT,
    [FRAME_PREVIEW] = RIGHT_AGENT,
    [FRAME_ASK] = RIGHT_ANYONE,
    [FRAME_TASK_REQUEST] = RIGHT_ASK_OWNER,
    [FRAME_TASK_ORDER] = RIGHT_TASK_SUPERVISOR,
    [FRAME_TASK_ACTION] = RIGHT_ACTING_AGENT,
    [FRAME_TASK] = RIGHT_OWNER,
    [FRAME_OFFER] = RIGHT_ANYONE,
    [FRAME_FILE] = RIGHT_ANYONE,
    [FRAME_PINS] = RIGHT_ANYONE,
};

/* An owner who has not heard from the founder cannot know who was removed meanwhile. */
static bool grant_counts(const struct room *room, struct id id)
{
    return room_is_self(room, id) || (!door_is_unconfirmed(room) && !door_standing(room, id).view);
}

static bool may_type_unaided(const struct room *room, const struct member *member)
{
    return custody_is_ours(room) && grant_counts(room, member->id) &&
           (!member->agent || task_agent_is_unsupervised(member) || room_is_self(room, member->id));
}

bool authority_allows(const struct room *room, struct id id, enum right right)
{
    const struct member *member = room_member(room, id);
    const struct sandbox_status *sandbox = custody_sandbox(room);
    struct id supervisor;

    /* Someone who is being kicked, or was left behind, has no rights from that moment. */
    if (!member || kick_excludes(room, id) || door_standing(room, id).stranger)
        return false;
    switch (right) {
    case RIGHT_ANYONE:
        return true;
    case RIGHT_FOUNDER:
        return room->envelope->has_founder && id_equal(room->envelope->founder, id);
    case RIGHT_AGENT:
        return member->agent;
    case RIGHT_OWNER:
        return sandbox && id_equal(sandbox->owner, id);
    case RIGHT_TASK_SUPERVISOR:
        return task_supervisor(room, &supervisor) && id_equal(supervisor, id);
    case RIGHT_ASK_OWNER:
        return custody_is_ours(room);
    case RIGHT_DRIVER:
        return custody_grant(room, id).drive && may_type_unaided(room, member);
    case RIGHT_ACTING_AGENT:
        return task_is_ours_to_run(room, id) && custody_grant(room, id).drive && member->agent &&
               grant_counts(room, id);
    case RIGHT_NOBODY:
        break;
    }
    return false;
}

bool authority_allows_on(const struct room *room, struct id member, enum right right,
                         struct shell_id shell)
{
    if (!custody_shell(room, shell.number) || !id_equal(custody_sandbox(room)->id, shell.sandbox))
        return false;
    if (right != RIGHT_DRIVER)
        return authority_allows(room, member, right);
    return authority_allows(room, member, RIGHT_ASK_OWNER) &&
           custody_drives(room, member, shell.number) &&
           may_type_unaided(room, room_member(room, member));
}

bool authority_is_speech(const struct frame *frame)
{
    static const bool speaks[FRAME_KIND_COUNT] = {
        [FRAME_CHAT] = true,    [FRAME_NOTICE] = true,        [FRAME_PRIVATE] = true,
        [FRAME_SPONSOR] = true, [FRAME_DRIVE_REQUEST] = true, [FRAME_TYPING] = true,
        [FRAME_PREVIEW] = true, [FRAME_ASK] = true,           [FRAME_PINS] = true,
        [FRAME_OFFER] = true,
    };

    return speaks[frame->kind] ||
           (frame->kind == FRAME_TASK_REQUEST && strcmp(frame_text(frame, "op"), "start") == 0) ||
           (frame->kind == FRAME_FILE && strcmp(frame_text(frame, "op"), "offer") == 0);
}

bool authority_allows_frame(const struct room *room, struct id sender, const struct frame *frame)
{
    enum right right = frame_rights[frame->kind];
    struct standing standing = door_standing(room, sender);
    struct keys_message keys;

    if ((standing.view || standing.muted) && authority_is_speech(frame))
        return false;
    if (frame->kind != FRAME_KEYS && frame->kind != FRAME_SHELL_KEYS)
        return authority_allows(room, sender, right);
    return keys_message_parse(frame, &keys) && authority_allows_on(room, sender, right, keys.shell);
}

bool authority_may_task(const struct room *room, struct id asker, struct id agent)
{
    struct grant grant = custody_grant(room, agent);

    return authority_allows(room, agent, RIGHT_AGENT) &&
           authority_allows(room, asker, RIGHT_ANYONE) && !id_equal(asker, agent) &&
           grant_counts(room, asker) && grant.drive &&
           (grant.open || custody_grant(room, asker).drive);
}
