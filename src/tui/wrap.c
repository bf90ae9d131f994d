#include "tui/wrap.h"

#include <utf8proc.h>

#include "base/text.h"
#include "term/width.h"

#define LABEL_MAX 48

struct wrapped wrap_row(struct span text, int cols, bool by_words)
{
    struct span rest = text;
    struct grapheme next;
    size_t at = 0, after_blank = 0;
    bool has_word = false;

    for (int used = 0; grapheme_next(&rest, &next); at += next.bytes.len) {
        bool is_blank = next.bytes.len == 1 && next.bytes.data[0] == ' ';
        if (next.bytes.data[0] == '\n')
            return (struct wrapped){at, at + 1, true};
        used += next.width;
        if (used > cols && at > 0) {
            if (by_words && is_blank)
                return (struct wrapped){at, at + 1};
            /* Scripts of wide characters have no blanks, and break anywhere. */
            if (by_words && after_blank && next.width == 1)
                return (struct wrapped){after_blank - 1, after_blank};
            return (struct wrapped){at, at};
        }
        if (is_blank && has_word)
            after_blank = at + 1;
        has_word |= !is_blank;
    }
    return (struct wrapped){at, at, true};
}

struct label wrap_label(struct span line)
{
    struct label label = {0};

    while (label.start < line.len && line.data[label.start] == ' ')
        label.start++;
    for (size_t at = label.start; at + 2 < MIN(line.len, label.start + LABEL_MAX); at++) {
        bool is_column = span_starts(span_skip(line, at), "  ");
        if (!is_column && !span_starts(span_skip(line, at), ": "))
            continue;
        label.is_column = is_column;
        label.rest = label.end = at + !is_column;
        while (label.rest < line.len && line.data[label.rest] == ' ')
            label.rest++;
        break;
    }
    return label;
}

static int32_t next_lower(struct span *text)
{
    return utf8proc_tolower((int32_t)utf8_next(text));
}

struct span wrap_find(struct span text, struct span needle)
{
    for (; needle.len && text.len; utf8_next(&text)) {
        struct span rest = text, wanted = needle;
        bool same = true;
        while (same && wanted.len)
            same = rest.len && next_lower(&rest) == next_lower(&wanted);
        if (same)
            return span_head(text, text.len - rest.len);
    }
    return SPAN_EMPTY;
}
