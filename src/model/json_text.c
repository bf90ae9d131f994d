#include "model/json_text.h"

#include <stdlib.h>

#include "base/text.h"

#define ESCAPE_LEN 6

char *json_text_repair(struct span bytes)
{
    struct buf out = {0};

    while (bytes.len) {
        uint32_t c = utf8_next(&bytes);
        utf8_put(&out, c ? c : UTF8_REPLACEMENT);
    }
    return buf_take_text(&out);
}

/* The value of a \uXXXX escape, or -1. */
static long escape_at(const char *at)
{
    char hex[5] = {0};

    if (strncmp(at, "\\u", 2) != 0 || strnlen(at, ESCAPE_LEN) < ESCAPE_LEN)
        return -1;
    memcpy(hex, at + 2, 4);
    return strspn(hex, "0123456789abcdefABCDEF") == 4 ? strtol(hex, NULL, 16) : -1;
}

static void replace_bad_escapes(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        long unit = escape_at(at);
        if (unit >> 10 == 0x36 && escape_at(at + ESCAPE_LEN) >> 10 == 0x37)
            at += ESCAPE_LEN;
        else if (unit == 0 || (unit >= 0xD800 && unit <= 0xDFFF))
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
}

json_t *json_text_parse(struct span bytes)
{
    json_t *value = json_loadb((const char *)bytes.data, bytes.len, 0, NULL);

    if (value)
        return value;
    char *text = json_text_repair(bytes);
    replace_bad_escapes(text);
    value = json_loads(text, 0, NULL);
    free(text);
    return value;
}

char *json_text_dump(const json_t *value)
{
    struct buf out = {0};

    json_dump_callback(value, buf_put_dumped, &out, JSON_COMPACT | JSON_ENCODE_ANY);
    return buf_take_text(&out);
}

long json_number_at(const json_t *object, const char *key)
{
    return (long)json_integer_value(json_object_get(object, key));
}
