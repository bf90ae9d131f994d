#include "term/readable.h"

#include "base/text.h"

#define ESC 0x1B

char *readable_screen(const struct term *term, int scrollback, size_t max)
{
    int first = term_modes(term).alt_screen ? 0 : -MIN(scrollback, term_scrollback(term));
    struct term_size size = term_size(term);
    struct buf all = {0};

    for (int row = first; row < size.rows; row++) {
        term_row_text(term, row, &all);
        if (!term_row_wraps(term, row))
            buf_put_u8(&all, '\n');
    }
    while (all.len && all.data[all.len - 1] == '\n')
        all.len--;

    size_t excess = all.len > max ? all.len - max : 0;
    char *text = text_clean(span_skip(buf_span(&all), utf8_prefix(buf_span(&all), excess).len));
    buf_free(&all);
    return text;
}

/* What follows the escape sequence at the front of `rest`. None goes past the end of its line. */
static struct span skip_escape(struct span rest)
{
    uint8_t kind = rest.len > 1 ? rest.data[1] : 0;
    size_t at = kind == '[' || kind == ']' ? 2 : 1;

    if (kind == ']') {
        while (at < rest.len && !strchr("\a\033\n", rest.data[at]))
            at++;
        return span_skip(rest, at + (at < rest.len && rest.data[at] == '\a'));
    }
    while (at < rest.len && rest.data[at] >= ' ' && rest.data[at] < (kind == '[' ? '@' : '0'))
        at++;
    return span_skip(rest, at + (at < rest.len && rest.data[at] >= '0' && rest.data[at] <= '~'));
}

char *readable_output(struct span raw)
{
    struct buf kept = {0};
    size_t line_start = 0;
    bool returned = false;

    while (raw.len) {
        uint8_t byte = raw.data[0];
        raw = byte == ESC ? skip_escape(raw) : span_skip(raw, 1);
        if (byte == ESC || byte == '\r') {
            returned |= byte == '\r';
            continue;
        }
        if (returned && byte != '\n')
            kept.len = line_start;
        returned = false;
        buf_put_u8(&kept, byte);
        if (byte == '\n')
            line_start = kept.len;
    }

    char *text = text_clean(buf_span(&kept));
    buf_free(&kept);
    return text;
}
