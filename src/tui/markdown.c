#include "tui/markdown.h"

#include <ctype.h>

#define HEADING_LEVELS 6

static size_t run_of(struct span text, uint8_t byte)
{
    size_t len = 0;

    while (len < text.len && text.data[len] == byte)
        len++;
    return len;
}

/* Past either end there is a blank. */
static uint8_t byte_at(struct span text, size_t at)
{
    return at < text.len ? text.data[at] : ' ';
}

static bool joins_word(uint8_t byte)
{
    return isalnum(byte) || byte == '/';
}

static void add_bold(struct buf *bold, size_t start, size_t end)
{
    buf_put(bold, &(struct bold_part){start, end}, sizeof(struct bold_part));
}

static void put_words(struct span line, struct buf *out, struct buf *bold)
{
    size_t put = 0, opener = SIZE_MAX;
    bool in_code = false;

    for (size_t at = 0; at < line.len; at++) {
        size_t stars = run_of(span_skip(line, at), '*');
        uint8_t before = byte_at(line, at - 1), after = byte_at(line, at + stars);
        bool is_mark = stars == 2 && !in_code;
        in_code ^= line.data[at] == '`';
        if (is_mark && opener != SIZE_MAX && before != ' ' && !joins_word(after)) {
            buf_put_span(out, span_skip(span_head(line, opener), put));
            add_bold(bold, out->len, out->len + at - opener - 2);
            buf_put_span(out, span_skip(span_head(line, at), opener + 2));
            put = at + 2;
            opener = SIZE_MAX;
        } else if (is_mark && !joins_word(before) && after != ' ' && after != '/') {
            opener = at;
        }
        at += stars ? stars - 1 : 0;
    }
    buf_put_span(out, span_skip(line, put));
}

void markdown_put_line(struct span line, struct buf *out, struct buf *bold)
{
    size_t level = run_of(line, '#'), indent = run_of(line, ' '), start = out->len;
    struct span rest = span_skip(line, indent);

    if (level && level <= HEADING_LEVELS && span_starts(span_skip(line, level), " ")) {
        put_words(span_skip(line, level + 1), out, bold);
        add_bold(bold, start, out->len);
    } else if (span_starts(rest, "- ") || span_starts(rest, "* ")) {
        buf_put_span(out, span_head(line, indent));
        buf_put_text(out, MARKDOWN_BULLET);
        put_words(span_skip(rest, 2), out, bold);
    } else {
        put_words(line, out, bold);
    }
}
