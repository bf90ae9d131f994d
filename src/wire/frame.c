#include "wire/frame.h"

#include "base/json_field.h"
#include "base/reader.h"
#include "base/text.h"

static const struct kind {
    const char *name;
    enum frame_route route;
} kinds[FRAME_KIND_COUNT] = {
    [FRAME_CHAT] = {"chat", ROUTE_CHAT},
    [FRAME_KICKED] = {"kicked", ROUTE_CHAT},
    [FRAME_BYE] = {"bye", ROUTE_STATE},
    [FRAME_NOTICE] = {"notice", ROUTE_STATE},
    [FRAME_PRIVATE] = {"private", ROUTE_LINK},
    [FRAME_PRIVATE_ACK] = {"private_ack", ROUTE_LINK},
    [FRAME_MOVE] = {"move", ROUTE_LINK},
    [FRAME_MOVED] = {"moved", ROUTE_LINK},
    [FRAME_STREAM] = {"stream", ROUTE_LINK},
    [FRAME_ADDRESSES] = {"addresses", ROUTE_STATE},
    [FRAME_EARLIER] = {"earlier", ROUTE_CHAT},
    [FRAME_KNOCK] = {"knock", ROUTE_LINK},
    [FRAME_ANSWER] = {"answer", ROUTE_LINK},
    [FRAME_PROOF] = {"proof", ROUTE_LINK},
    [FRAME_MEMBERS] = {"members", ROUTE_STATE},
    [FRAME_SPONSOR] = {"sponsor", ROUTE_LINK},
    [FRAME_STATUS] = {"status", ROUTE_STATE},
    [FRAME_RULING] = {"ruling", ROUTE_STATE},
    [FRAME_PAINT] = {"paint", ROUTE_PAINT},
    [FRAME_BEAT] = {"beat", ROUTE_STATE},
    [FRAME_SCREEN_REQUEST] = {"screen_request", ROUTE_LINK},
    [FRAME_SCREEN] = {"screen", ROUTE_LINK},
    [FRAME_KEYS] = {"keys", ROUTE_LINK},
    [FRAME_DRIVE_REQUEST] = {"drive_request", ROUTE_LINK},
    [FRAME_REFUSAL] = {"refusal", ROUTE_LINK},
    [FRAME_SERVICES] = {"services", ROUTE_STATE},
    [FRAME_SHELL_PAINT] = {"shell_paint", ROUTE_PAINT},
    [FRAME_SHELL_UPDATE] = {"shell_update", ROUTE_LINK},
    [FRAME_SHELL_KEYS] = {"shell_keys", ROUTE_LINK},
    [FRAME_SHELL_REQUEST] = {"shell_request", ROUTE_LINK},
    [FRAME_SHELL_NEWS] = {"shell_news", ROUTE_LINK},
    [FRAME_SHELL_USES] = {"shell_uses", ROUTE_STATE},
    [FRAME_TYPING] = {"typing", ROUTE_STATE},
    [FRAME_PREVIEW] = {"preview", ROUTE_PAINT},
    [FRAME_ASK] = {"ask", ROUTE_LINK},
    [FRAME_TASK_REQUEST] = {"task_request", ROUTE_LINK},
    [FRAME_TASK_ORDER] = {"task_order", ROUTE_LINK},
    [FRAME_TASK_ACTION] = {"task_action", ROUTE_LINK},
    [FRAME_TASK] = {"task", ROUTE_STATE},
    [FRAME_OFFER] = {"offer", ROUTE_STATE},
    [FRAME_FILE] = {"file", ROUTE_LINK},
    [FRAME_PINS] = {"pins", ROUTE_STATE},
    [FRAME_RESUME] = {"resume", ROUTE_LINK},
};

enum frame_route frame_route(enum frame_kind kind)
{
    return kinds[kind].route;
}

enum err frame_write(const struct frame *frame, struct buf *out)
{
    const char *name = kinds[frame->kind].name;
    struct buf fields = {0};
    enum err err = ERR_LIMIT;

    if (frame->fields)
        json_dump_callback(frame->fields, buf_put_dumped, &fields, JSON_COMPACT);
    if (fields.len <= FRAME_FIELDS_MAX &&
        1 + strlen(name) + 4 + fields.len + frame->bytes.len <= FRAME_MAX) {
        buf_put_u8(out, (uint8_t)strlen(name));
        buf_put_text(out, name);
        buf_put_sized(out, buf_span(&fields));
        buf_put_span(out, frame->bytes);
        err = ERR_OK;
    }
    buf_free(&fields);
    return err;
}

enum err frame_parse(struct span in, struct frame *out)
{
    struct reader r = reader_over(in);
    struct span name = reader_span(&r, reader_u8(&r));
    struct span fields = reader_sized(&r, FRAME_FIELDS_MAX);

    *out = (struct frame){.bytes = reader_rest(&r)};
    if (reader_finish(&r) || in.len > FRAME_MAX)
        return ERR_MALFORMED;
    while (!span_equal(name, span_text(kinds[out->kind].name))) {
        if (++out->kind == FRAME_KIND_COUNT)
            return ERR_UNSUPPORTED;
    }
    if (!fields.len)
        return ERR_OK;
    out->fields = json_loadb((const char *)fields.data, fields.len, JSON_REJECT_DUPLICATES, NULL);
    if (json_is_object(out->fields))
        return ERR_OK;
    frame_clear(out);
    return ERR_MALFORMED;
}

void frame_clear(struct frame *frame)
{
    json_decref(frame->fields);
    frame->fields = NULL;
}

const char *frame_text(const struct frame *frame, const char *name)
{
    return json_text_at(frame->fields, name);
}

unsigned frame_choice(const struct frame *frame, const char *name, const char *const *names,
                      unsigned count)
{
    unsigned index = 0;

    while (index < count && strcmp(names[index], frame_text(frame, name)) != 0)
        index++;
    return index;
}

char *field_line(const char *text, size_t max)
{
    return text_clean_line(utf8_prefix(span_text(text), max));
}

int64_t frame_number(const struct frame *frame, const char *name, int64_t fallback)
{
    const json_t *value = json_object_get(frame->fields, name);

    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool frame_flag(const struct frame *frame, const char *name)
{
    return json_is_true(json_object_get(frame->fields, name));
}

bool frame_id(const struct frame *frame, const char *name, struct id *out)
{
    return id_parse(frame_text(frame, name), out);
}

json_t *json_id(struct id id)
{
    struct id_text hex = id_hex(id);

    return json_string(hex.text);
}
