/* shell_frames.h: the frames that show a shell and type into it. Messages borrow their bytes. */
#pragma once
#include "wire/frame.h"

/* A sandbox has one shell, so its id is enough to name that. */
struct shell_id {
    struct id sandbox;
};

struct paint_message {
    enum frame_kind kind; /* FRAME_PAINT, FRAME_BEAT or FRAME_SCREEN */
    struct shell_id shell;
    int64_t number;
    int64_t base;       /* the screen that a viewer must have; `number`, except in a paint */
    int64_t cols, rows; /* as the sender gave them */
    struct span bytes;
};

struct keys_message {
    struct shell_id shell;
    struct span bytes;
};

/* Parsers fill `out`, and return false for another kind of frame or one that names no shell. */
struct frame paint_message_frame(struct paint_message paint);
bool paint_message_parse(const struct frame *frame, struct paint_message *out);
/* Takes as many bytes from the message as one frame holds. */
struct frame keys_message_next_frame(struct keys_message *keys);
bool keys_message_parse(const struct frame *frame, struct keys_message *out);
/* A fresh viewer wants the scrollback too. */
struct frame screen_request_frame(bool is_fresh);
bool screen_request_parse(const struct frame *frame, bool *is_fresh);
