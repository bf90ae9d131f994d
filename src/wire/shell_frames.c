#include "wire/shell_frames.h"

struct frame paint_message_frame(struct paint_message paint)
{
    json_t *fields = json_pack("{sososososo*}", "sandbox", json_id(paint.shell.sandbox), "number",
                               json_integer(paint.number), "cols", json_integer(paint.cols), "rows",
                               json_integer(paint.rows), "base",
                               paint.kind == FRAME_PAINT ? json_integer(paint.base) : NULL);

    return (struct frame){paint.kind, fields, paint.bytes};
}

bool paint_message_parse(const struct frame *frame, struct paint_message *out)
{
    *out = (struct paint_message){
        .kind = frame->kind,
        .number = frame_number(frame, "number", 0),
        .base = frame_number(frame, frame->kind == FRAME_PAINT ? "base" : "number", -1),
        .cols = frame_number(frame, "cols", 0),
        .rows = frame_number(frame, "rows", 0),
        .bytes = frame->bytes,
    };
    return (out->kind == FRAME_PAINT || out->kind == FRAME_BEAT || out->kind == FRAME_SCREEN) &&
           frame_id(frame, "sandbox", &out->shell.sandbox);
}

struct frame keys_message_next_frame(struct keys_message *keys)
{
    struct span head = span_head(keys->bytes, KEYS_MAX);

    keys->bytes = span_skip(keys->bytes, KEYS_MAX);
    return (struct frame){FRAME_KEYS, json_pack("{so}", "sandbox", json_id(keys->shell.sandbox)),
                          head};
}

bool keys_message_parse(const struct frame *frame, struct keys_message *out)
{
    *out = (struct keys_message){.bytes = frame->bytes};
    return frame->kind == FRAME_KEYS && frame_id(frame, "sandbox", &out->shell.sandbox);
}

struct frame screen_request_frame(bool is_fresh)
{
    return (struct frame){FRAME_SCREEN_REQUEST, json_pack("{sb}", "fresh", is_fresh)};
}

bool screen_request_parse(const struct frame *frame, bool *is_fresh)
{
    *is_fresh = frame_flag(frame, "fresh");
    return frame->kind == FRAME_SCREEN_REQUEST;
}
