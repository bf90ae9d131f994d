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
