/* Frames that hack-house has no word for travel whole, under a verb that it ignores. Every member
 * sees them, and only the one named takes a frame that is meant for a link. */
#include "wire/classic/private.h"

enum err carry_give(struct classic *c, struct participant *to, const struct frame *frame,
                    struct why *why)
{
    struct buf bytes = {0};

    if (frame_write(frame, &bytes))
        return fail_with(why, ERR_LIMIT, "that is more than the %d bytes that a frame holds",
                         FRAME_MAX);
    for (size_t at = 0; at < bytes.len && c->other_count; at += PART_MAX) {
        struct span rest = span_skip(buf_span(&bytes), at);
        classic_control(c,
                        json_pack("{ssso*sIsIso}", "_sbx", "frame", "to",
                                  to ? json_id(to->person.id) : NULL, "at", (json_int_t)at, "size",
                                  (json_int_t)bytes.len, "b64",
                                  fields_base64(span_head(rest, PART_MAX))),
                        NULL);
    }
    buf_free(&bytes);
    return ERR_OK;
}

static void take_frame(struct classic *c, struct participant *from, struct span bytes,
                       bool is_direct)
{
    struct frame frame;

    if (frame_parse(bytes, &frame))
        return;
    if (!classic_is_carried(frame.kind) || is_direct != (frame_route(frame.kind) == ROUTE_LINK)) {
        frame_clear(&frame);
    } else if (frame.kind == FRAME_SCREEN_REQUEST) {
        /* The answer goes to everyone, so it must not replace their scrollback. */
        cast_repeat(c);
        frame_clear(&frame);
    } else {
        if (frame.kind == FRAME_STATUS)
            watch_take_carried_status(from, &frame);
        classic_deliver(c, &from->person, frame);
    }
}

void carry_take(struct classic *c, struct participant *from, const json_t *control)
{
    const struct frame part = {.fields = (json_t *)control};
    int64_t at = frame_number(&part, "at", -1), size = frame_number(&part, "size", 0);
    struct id to;
    bool is_direct = frame_id(&part, "to", &to);

    people_learn(c, from, from->person.agent, false);
    if (is_direct && !id_equal(to, c->self.id))
        return;
    if (at == 0)
        from->parts.len = 0;
    bool fits = size <= FRAME_MAX && at == (int64_t)from->parts.len &&
                fields_bytes(control, "b64", &from->parts);
    if (fits && (int64_t)from->parts.len < size)
        return;
    if (fits && (int64_t)from->parts.len == size)
        take_frame(c, from, buf_span(&from->parts), is_direct);
    buf_free(&from->parts);
}
