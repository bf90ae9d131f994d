#include "wire/sealed/relay_message.h"

#include "base/reader.h"

static const struct layout {
    bool id, code, body;
} layouts[] = {
    [RELAY_CHALLENGE] = {.code = true, .body = true},
    [RELAY_ENTER] = {.body = true},
    [RELAY_WELCOME] = {.id = true, .code = true, .body = true},
    [RELAY_JOINED] = {.id = true, .body = true},
    [RELAY_LEFT] = {.id = true},
    [RELAY_READY] = {0},
    [RELAY_POST] = {.code = true, .body = true},
    [RELAY_POSTED] = {.id = true, .code = true, .body = true},
    [RELAY_DIRECT] = {.id = true, .body = true},
    [RELAY_RESTORE] = {.id = true, .body = true},
    [RELAY_REFUSED] = {.code = true, .body = true},
};

enum err relay_message_parse(struct span in, struct relay_message *out)
{
    struct reader r = reader_over(in);
    uint8_t type = reader_u8(&r);

    if (r.failed)
        return ERR_MALFORMED;
    if (type == 0 || type >= COUNT(layouts))
        return ERR_UNSUPPORTED;
    *out = (struct relay_message){.type = type};
    if (layouts[type].id)
        reader_bytes(&r, out->id.bytes, ID_SIZE);
    if (layouts[type].code)
        out->code = reader_u8(&r);
    if (layouts[type].body)
        out->body = reader_rest(&r);
    if ((type == RELAY_POST || type == RELAY_POSTED) && out->code >= CLASS_COUNT)
        return ERR_UNSUPPORTED;
    return reader_finish(&r);
}

void relay_message_write(const struct relay_message *message, struct buf *out)
{
    buf_put_u8(out, message->type);
    if (layouts[message->type].id)
        buf_put_span(out, id_span(&message->id));
    if (layouts[message->type].code)
        buf_put_u8(out, message->code);
    buf_put_span(out, message->body);
}
