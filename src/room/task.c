#include "room/task.h"

#include "room/custody.h"

#define GOOSE_WORD_MAX 1024
#define CONTEXT_TOKENS_MAX 100000000

static const char *const kind_names[] = {
    [STEP_TYPE] = "type",   [STEP_RUN] = "run",     [STEP_READ] = "read",
    [STEP_WRITE] = "write", [STEP_GOOSE] = "goose",
};

json_t *step_fields(const struct step *step, struct id task)
{
    return json_pack("{ss so ss ss* sI si ss* ss* si si}", "op", "step", "task", json_id(task),
                     "kind", kind_names[step->kind], "path", step->path, "output_max",
                     (json_int_t)step->output_max, "seconds", step->seconds, "provider",
                     step->goose.provider, "model", step->goose.model, "turns", step->goose.turns,
                     "context_tokens", step->goose.context_tokens);
}

static int number_within(const struct frame *frame, const char *name, int min, int max,
                         int fallback)
{
    int64_t number = frame_number(frame, name, 0);

    return number ? (int)MAX(min, MIN(number, max)) : fallback;
}

enum err step_parse(const struct frame *frame, struct step *out, struct why *why)
{
    *out = (struct step){
        .bytes = frame->bytes,
        .path = frame_text(frame, "path"),
        .output_max =
            (size_t)number_within(frame, "output_max", STEP_OUTPUT_MIN, STEP_FILE_MAX, STEP_OUTPUT),
        .seconds = number_within(frame, "seconds", 1, TASK_SECONDS_MAX, 0),
        .goose = {frame_text(frame, "provider"), frame_text(frame, "model"),
                  number_within(frame, "turns", 1, TASK_TURNS_MAX, 1),
                  number_within(frame, "context_tokens", 1, CONTEXT_TOKENS_MAX, 0)},
    };
    while (strcmp(kind_names[out->kind], frame_text(frame, "kind")) != 0) {
        if (++out->kind == COUNT(kind_names))
            return fail_with(why, ERR_UNSUPPORTED, "the owner's hackhouse has no such step");
    }
    size_t max = out->kind == STEP_WRITE ? STEP_FILE_MAX : STEP_SCRIPT_MAX;
    if (out->bytes.len > max)
        return fail_with(why, ERR_LIMIT, "that is %zu bytes, and one step takes %zu",
                         out->bytes.len, max);
    if (out->kind != STEP_WRITE && out->bytes.len && memchr(out->bytes.data, 0, out->bytes.len))
        return fail_with(why, ERR_MALFORMED, "a command cannot hold a zero byte");
    if ((out->kind == STEP_READ || out->kind == STEP_WRITE) &&
        (!*out->path || strlen(out->path) > STEP_PATH_MAX))
        return fail_with(why, ERR_MALFORMED, "a path has 1 to %d bytes", STEP_PATH_MAX);
    if (strlen(out->goose.provider) > GOOSE_WORD_MAX || strlen(out->goose.model) > GOOSE_WORD_MAX)
        return fail_with(why, ERR_LIMIT, "a model's name has at most %d bytes", GOOSE_WORD_MAX);
    return ERR_OK;
}

bool task_is_self_kept(const struct room *room)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);
    const struct member *owner = sandbox ? room_member(room, sandbox->owner) : NULL;

    return owner && owner->keys_only && room_self(room);
}

bool task_supervisor(const struct room *room, struct id *out)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);

    if (sandbox)
        *out = task_is_self_kept(room) ? room_self(room)->id : sandbox->owner;
    return sandbox;
}
