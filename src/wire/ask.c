#include "wire/ask.h"

static const char *const ops[] = {
    [REQUEST_QUESTION] = "question", [REQUEST_TASK] = "task",       [REQUEST_LIST] = "list",
    [REQUEST_MODELS] = "models",     [REQUEST_CONFIRM] = "confirm", [REQUEST_CANCEL] = "cancel",
    [REQUEST_DIFF] = "diff",         [REQUEST_UNDO] = "undo",       [REQUEST_REFUSE] = "refuse",
};

const char *request_op(enum request_kind kind)
{
    return ops[kind];
}

struct frame ask_frame(enum request_kind kind, struct span text)
{
    return (struct frame){FRAME_ASK, json_pack("{ss}", "op", ops[kind]), text};
}

bool ask_parse(const struct frame *frame, enum request_kind *out)
{
    *out = frame_choice(frame, "op", ops, COUNT(ops));
    return frame->kind == FRAME_ASK && *out != REQUEST_UNKNOWN;
}

struct frame typing_frame(struct typing typing)
{
    return (struct frame){FRAME_TYPING,
                          json_pack("{sb ss* so*}", "on", typing.on, "failure", typing.failure,
                                    "asker", typing.failure ? json_id(typing.asker) : NULL)};
}

struct typing typing_parse(const struct frame *frame)
{
    struct typing typing = {frame_flag(frame, "on"), frame_text(frame, "failure")};

    frame_id(frame, "asker", &typing.asker);
    return typing;
}
