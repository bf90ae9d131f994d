/* brush.h: writes the ANSI that changes a viewer's rows, and keeps a shadow of them in step.
 * Private to term/. */
#pragma once
#include "term/canvas.h"
#include "term/color.h"
#include "term/grid.h"

/* A shadow's row has the stamp of the row that it shows, or one of these. */
#define STAMP_NONE 0
#define STAMP_UNKNOWN UINT64_MAX /* viewers may differ on what it holds */

/* A row's links past this many bytes of paint are drawn as plain text. */
#define BRUSH_LINK_BYTES_MAX ((size_t)48 << 10)
/* The most that one call below writes. A cell takes at most 39 bytes of text, 86 of style, 14 to
 * end a link, 10 to get there and 21 to guard a doubtful width. */
#define BRUSH_BYTES_MAX                                                                            \
    ((size_t)180 * TERM_COLS_MAX + BRUSH_LINK_BYTES_MAX + (size_t)5 * TERM_LINK_MAX)

/* Start with the viewer's style plain, and `row` -1. */
struct brush {
    struct buf *out;
    struct grid *shadow;
    enum color_depth depth;
    /* A real terminal gets links as they are, and its erasing may not take the background colour.
     */
    bool is_for_terminal;
    const struct extras *extras; /* of the rows that are drawn; NULL to leave them out */
    struct style style;          /* without its extra */
    struct extra extra;
    size_t link_bytes; /* in this row */
    int row;           /* the viewer's cursor, or -1 where terminals may disagree on it */
    int col;
};

void brush_move(struct brush *brush, int row, int col);
void brush_style(struct brush *brush, struct style style);

/* Makes row `y` look like `want`. Whether it wraps is left to brush_wrap. */
void brush_row(struct brush *brush, int y, const struct row *want);
/* Wraps from row `y` into the next, so that the viewer can rewrap and copy the two as one line. */
void brush_wrap(struct brush *brush, int y);

/* Scrolls the whole screen, sending its top rows to the viewer's scrollback. */
void brush_scroll_off(struct brush *brush, int count);
/* Moves `count` rows. Those that they leave behind become blank. */
void brush_move_rows(struct brush *brush, int from, int to, int count);
void brush_clear(struct brush *brush);

/* canvas.c */
const struct grid *canvas_grid(const struct canvas *canvas);
const struct extras *canvas_extras(const struct canvas *canvas);
