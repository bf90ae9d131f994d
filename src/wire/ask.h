/* ask.h: the `ask` that goes to an agent, and the `typing` by which it answers. */
#pragma once
#include "wire/frame.h"

enum request_kind {
    REQUEST_QUESTION,
    REQUEST_TASK,
    REQUEST_LIST,
    REQUEST_MODELS,
    REQUEST_DIFF,
    REQUEST_UNDO,
    REQUEST_CONFIRM,
    REQUEST_REFUSE,
    REQUEST_CANCEL,
    REQUEST_UNKNOWN,
};

struct typing {
    bool on;
    const char *failure; /* why the agent has given up on `asker`; NULL or empty if it has not */
    struct id asker;
};

/* As in an `ask`, and after /ai. */
const char *request_op(enum request_kind kind);
struct frame ask_frame(enum request_kind kind, struct span text);
/* False for any other frame, and for an unknown op. The text is the frame's bytes. */
bool ask_parse(const struct frame *frame, enum request_kind *out);

struct frame typing_frame(struct typing typing);
/* Borrows from the frame. */
struct typing typing_parse(const struct frame *frame);
