#include "wire/classic/fields.h"

#include "wire/classic/base64.h"

json_t *fields_parse(struct span text)
{
    json_t *value = json_loadb((const char *)text.data, text.len, JSON_ALLOW_NUL, NULL);

    if (json_is_object(value))
        return value;
    json_decref(value);
    return NULL;
}

struct span fields_span(const json_t *object, const char *name)
{
    return span_of(json_text_at(object, name), json_string_length(json_object_get(object, name)));
}

bool fields_bytes(const json_t *object, const char *name, struct buf *out)
{
    return json_is_string(json_object_get(object, name)) &&
           base64_decode(fields_span(object, name), out);
}

json_t *fields_base64(struct span bytes)
{
    struct buf text = {0};

    base64_put(&text, bytes, BASE64_STANDARD);
    json_t *value = json_string_nocheck(buf_text(&text));
    buf_free(&text);
    return value;
}

void fields_write(json_t *value, size_t flags, struct buf *out)
{
    json_dump_callback(value, buf_put_dumped, out, flags | JSON_ENCODE_ANY);
    json_decref(value);
}
