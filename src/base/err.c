#include "base/err.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

void why_write(struct why *why, const char *format, ...)
{
    if (!why)
        return;
    char *raw = FORMAT_ARGUMENTS(format);

    char *line = text_clean_line(span_text(raw));
    size_t len = utf8_prefix(span_text(line), sizeof why->text - 1).len;
    memcpy(why->text, line, len);
    why->text[len] = '\0';
    free(line);
    free(raw);
}
