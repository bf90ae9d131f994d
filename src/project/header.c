#include "project/header.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "project/git.h"

#define GARBLED "the sandbox's answer makes no sense"

static void set_text(char **field, struct span value)
{
    free(*field);
    *field = xstrndup((const char *)value.data, value.len);
}

static void add_staying(struct buf *stays, struct span value)
{
    if (stays->len > HEADER_STAYS_MAX)
        return;
    char *text = text_clean_line(utf8_prefix(value, HEADER_STAYS_MAX / 4));
    buf_printf(stays, "%s%s", stays->len ? "; " : "", text);
    if (stays->len > HEADER_STAYS_MAX)
        buf_put_text(stays, "; …");
    free(text);
}

enum err header_parse(struct span in, struct header *out, struct why *why)
{
    const uint8_t *end = in.len ? memmem(in.data, in.len, "\n\n", 2) : NULL;
    struct span cause = in, lines = span_take(&cause, '\0');

    if (lines.len < in.len && (!end || end > lines.data + lines.len))
        return fail_with(why, ERR_SYSTEM, "%.*s", (int)MIN(cause.len, sizeof why->text),
                         cause.len ? (const char *)cause.data : "");
    if (!end)
        return fail_with(why, in.len > HEADER_MAX ? ERR_LIMIT : ERR_INCOMPLETE, GARBLED);
    if (end + 2 != in.data + in.len)
        return fail_with(why, ERR_MALFORMED, GARBLED);
    while (lines.len) {
        struct span value = span_take(&lines, '\n'), word = span_take(&value, ' ');
        if (span_equal(word, span_text("folder")) && value.len)
            set_text(&out->folder, value);
        else if (span_equal(word, span_text("tip")) && git_is_object_id(value))
            set_text(&out->tip, value);
        else if (span_equal(word, span_text("shallow")) && git_is_object_id(value))
            buf_printf(&out->shallow, "%.*s\n", (int)value.len, value.data);
        else if (span_equal(word, span_text("stays")))
            add_staying(&out->stays, value);
    }
    return out->folder && out->tip ? ERR_OK : fail_with(why, ERR_MALFORMED, GARBLED);
}

void header_free(struct header *header)
{
    free(header->folder);
    free(header->tip);
    buf_free(&header->shallow);
    buf_free(&header->stays);
    *header = (struct header){0};
}
