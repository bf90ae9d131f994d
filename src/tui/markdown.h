/* markdown.h: makes a model's Markdown readable as text: bold, headings and bullets. Code, and all
 * that may as well be a glob or a sum, stays as it was written. No I/O. */
#pragma once
#include "base/buf.h"

#define MARKDOWN_BULLET "• "

struct bold_part {
    size_t start, end;
};

/* Appends the line to `out`, and to `bold` a `struct bold_part` of `out` for each bold part. */
void markdown_put_line(struct span line, struct buf *out, struct buf *bold);
