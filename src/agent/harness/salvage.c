#include "agent/harness/salvage.h"

#include <ctype.h>
#include <stdlib.h>

#include "agent/tools.h"
#include "base/alloc.h"
#include "base/process/words.h"
#include "model/json_text.h"

#define DEPTH_MAX 32
#define ATTEMPTS_MAX 64 /* each may read the whole text */
#define BLANKS " \t\r\n"
#define FUNCTION_TAG "<function="
#define PARAMETER_TAG "<parameter="

/* Mending JSON. Each takes its piece off *at, and appends it in proper form. */

static bool is_escape(const char *at)
{
    return at[1] == 'u' ? strspn(at + 2, "0123456789abcdefABCDEF") >= 4
                        : at[1] && strchr("\"\\/bfnrt", at[1]);
}

static bool mend_string(const char **at, struct buf *out)
{
    const char *in = *at;
    char quote = *in++;

    buf_put_u8(out, '"');
    for (; *in && *in != quote; in++) {
        if (in[0] == '\\' && in[1] == '\'')
            buf_put_u8(out, (uint8_t) * ++in);
        else if (*in == '\\' && is_escape(in))
            buf_put(out, in++, 2);
        else if (*in == '\\' || *in == '"' || (uint8_t)*in < ' ')
            buf_printf(out, "\\u%04x", (uint8_t)*in);
        else
            buf_put_u8(out, (uint8_t)*in);
    }
    buf_put_u8(out, '"');
    *at = in + (*in != '\0');
    return *in;
}

static void mend_word(const char **at, struct buf *out)
{
    size_t len = 0;

    while (isalnum((uint8_t)(*at)[len]) || (*at)[len] == '_')
        len++;
    bool is_key = (*at)[len + strspn(*at + len, BLANKS)] == ':';
    if (is_key)
        buf_printf(out, "\"%.*s\"", (int)len, *at);
    else if (span_equal(span_of(*at, len), span_text("None")))
        buf_put_text(out, "null");
    else
        buf_printf(out, "%c%.*s", tolower((uint8_t) * *at), (int)len - 1, *at + 1);
    *at += len;
}

static void close_level(struct buf *out, char closer)
{
    out->len -= out->len && out->data[out->len - 1] == ',';
    buf_put_u8(out, (uint8_t)closer);
}

/* *at is at a brace. A tag or a fence ends the object, as the end of the text does. */
static json_t *take_object(const char **at)
{
    char closers[DEPTH_MAX];
    size_t depth = 0;
    struct buf out = {0};
    bool good = true;

    do {
        char next = **at;
        if (next == '"' || next == '\'') {
            good = mend_string(at, &out);
        } else if (isalpha((uint8_t)next)) {
            mend_word(at, &out);
        } else if (next == '{' || next == '[') {
            if ((good = depth < DEPTH_MAX))
                closers[depth++] = next == '{' ? '}' : ']';
            buf_put(&out, (*at)++, 1);
        } else if (depth && (!next || strchr("}]<`", next))) {
            close_level(&out, closers[--depth]);
            *at += next == '}' || next == ']';
        } else {
            buf_put(&out, (*at)++, strchr(BLANKS, next) ? 0 : 1);
        }
    } while (good && depth);

    json_t *object = good ? json_text_parse(buf_span(&out)) : NULL;
    buf_free(&out);
    return object;
}

json_t *salvage_arguments(const char *text)
{
    json_t *strict = json_loads(text, JSON_DECODE_ANY, NULL);
    const char *start = strchr(json_is_string(strict) ? json_string_value(strict) : text, '{');

    if (json_is_object(strict))
        return strict;
    json_t *object = start ? take_object(&start) : NULL;
    json_decref(strict);
    return object || text[strspn(text, BLANKS)] ? object : json_object();
}

/* Finding calls */

static json_t *first_of(const json_t *object, const char *const *keys)
{
    while (*keys && !json_object_get(object, *keys))
        keys++;
    return *keys ? json_object_get(object, *keys) : NULL;
}

/* Takes over `arguments`. */
static bool add_call(json_t *calls, const char *name, json_t *arguments)
{
    const struct model_tool *tool = name ? tool_find(name) : NULL;

    if (!tool || !json_is_object(arguments) || json_array_size(calls) == SALVAGE_CALLS_MAX) {
        json_decref(arguments);
        return false;
    }
    json_array_append_new(calls, json_pack("{ss so}", "name", tool->name, "arguments", arguments));
    return true;
}

static bool add_json_call(json_t *calls, const json_t *object)
{
    json_t *given = first_of(object, WORDS("arguments", "parameters", "args", "input"));

    return add_call(calls, json_string_value(first_of(object, WORDS("name", "tool", "function"))),
                    json_is_string(given) ? salvage_arguments(json_string_value(given))
                                          : json_incref(given));
}

static void find_json_calls(const char *text, json_t *calls)
{
    for (int attempt = 0; attempt < ATTEMPTS_MAX && (text = strchr(text, '{')); attempt++) {
        const char *end = text;
        json_t *object = take_object(&end);
        text = add_json_call(calls, object) ? end : text + 1;
        json_decref(object);
    }
}

/* The name in a tag that *at is inside of; *at moves past the tag. */
static char *take_tag_name(const char **at)
{
    size_t len = strcspn(*at, ">");
    char *name = xstrndup(*at, len);

    *at += len + ((*at)[len] == '>');
    return name;
}

static json_t *read_parameters(const char *body)
{
    json_t *arguments = json_object();
    const char *end;

    while ((body = strstr(body, PARAMETER_TAG)) && (end = strstr(body, "</parameter>"))) {
        body += strlen(PARAMETER_TAG);
        char *name = take_tag_name(&body);
        /* The line breaks beside the tags are layout. */
        body += *body == '\n';
        size_t len = end > body ? (size_t)(end - body) - (end[-1] == '\n') : 0;
        json_object_set_new(arguments, name, json_stringn(body, len));
        free(name);
        body = end;
    }
    return arguments;
}

static void find_tagged_calls(const char *text, json_t *calls)
{
    const char *start, *end;

    while ((start = strstr(text, FUNCTION_TAG)) && (end = strstr(start, "</function>"))) {
        char *tag = xstrndup(start, (size_t)(end - start));
        const char *body = tag + strlen(FUNCTION_TAG);
        char *name = take_tag_name(&body);
        add_call(calls, name,
                 strstr(body, PARAMETER_TAG) ? read_parameters(body) : salvage_arguments(body));
        free(name);
        free(tag);
        text = end;
    }
}

json_t *salvage_calls(const char *text)
{
    json_t *calls = json_array();

    find_tagged_calls(text, calls);
    if (!json_array_size(calls))
        find_json_calls(text, calls);
    return calls;
}

bool salvage_sees_attempt(const char *text)
{
    return strstr(text, "<tool_call>") || strstr(text, FUNCTION_TAG) ||
           strstr(text, "[TOOL_CALLS]");
}
