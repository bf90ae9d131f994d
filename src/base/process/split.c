#include "base/process/split.h"

#include <stdlib.h>

#include "base/text.h"

void split_lines(struct buf *partial, struct span bytes,
                 void (*line)(void *context, const char *text), void *context)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if (bytes.data[i] != '\n' && bytes.data[i] != '\r') {
            if (partial->len < SPLIT_LINE_MAX)
                buf_put_u8(partial, bytes.data[i]);
            continue;
        }
        char *text = text_clean_line(buf_span(partial));
        partial->len = 0;
        if (*text)
            line(context, text);
        free(text);
    }
}

void split_text(const char *text, void (*line)(void *context, const char *text), void *context)
{
    struct buf partial = {0};

    split_lines(&partial, span_text(text), line, context);
    split_lines(&partial, span_text("\n"), line, context);
    buf_free(&partial);
}

bool split_record(struct buf *record, struct span *bytes, char end, size_t max)
{
    size_t before = bytes->len;
    struct span part = span_take(bytes, end);

    buf_put_span(record, span_head(part, max - record->len));
    return part.len < before;
}
