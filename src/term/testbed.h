/* testbed.h: for tests, what a canvas shows. */
#pragma once
#include "term/canvas.h"

/* Appends the row as UTF-8, with trailing blanks cut. */
static inline void canvas_row_text(const struct canvas *canvas, int row, struct buf *out)
{
    size_t start = out->len;

    for (int col = 0; col < canvas_size(canvas).cols; col++) {
        struct cell cell = canvas_cell(canvas, row, col);
        buf_put_text(out, cell.text);
    }
    while (out->len > start && out->data[out->len - 1] == ' ')
        out->len--;
}
