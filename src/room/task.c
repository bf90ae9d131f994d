#include "room/task.h"

#include "room/custody.h"

#define MODEL_WORD_MAX 1024

enum err step_check(const struct step *step, struct why *why)
{
    size_t max = step->kind == STEP_WRITE ? STEP_FILE_MAX : STEP_SCRIPT_MAX;

    if (step->kind == STEP_UNKNOWN)
        return fail_with(why, ERR_UNSUPPORTED, "the owner's hackhouse has no such step");
    if (step->bytes.len > max)
        return fail_with(why, ERR_LIMIT, "that is %zu bytes, and one step takes %zu",
                         step->bytes.len, max);
    if (step->kind != STEP_WRITE && step->bytes.len && memchr(step->bytes.data, 0, step->bytes.len))
        return fail_with(why, ERR_MALFORMED, "a command cannot hold a zero byte");
    if (step->kind != STEP_TYPE && step->kind != STEP_RUN && step->kind != STEP_GOOSE &&
        (!*step->path || strlen(step->path) > STEP_PATH_MAX))
        return fail_with(why, ERR_MALFORMED, "a path has 1 to %d bytes", STEP_PATH_MAX);
    if (strlen(step->model.provider) > MODEL_WORD_MAX || strlen(step->model.name) > MODEL_WORD_MAX)
        return fail_with(why, ERR_LIMIT, "a model's name has at most %d bytes", MODEL_WORD_MAX);
    return ERR_OK;
}

bool task_agent_is_unsupervised(const struct member *member)
{
    return member->agent && member->keys_only;
}

static bool owner_takes_only_keys(const struct room *room)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);
    const struct member *owner = sandbox ? room_member(room, sandbox->owner) : NULL;

    return owner && owner->keys_only && room_self(room);
}

bool task_supervisor(const struct room *room, struct id *out)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);

    if (sandbox)
        *out = owner_takes_only_keys(room) ? room_self(room)->id : sandbox->owner;
    return sandbox;
}

bool task_is_ours_to_run(const struct room *room, struct id agent)
{
    return custody_is_ours(room) || (owner_takes_only_keys(room) && room_is_self(room, agent));
}

bool task_is_told_in_chat(const struct room *room, struct id asker)
{
    const struct member *member = room_member(room, asker);

    return owner_takes_only_keys(room) || (member && member->keys_only);
}
