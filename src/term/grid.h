/* grid.h: a screenful of rows. Scrolling moves pointers, never cells. Private to term/. */
#pragma once
#include "term/row.h"

struct grid {
    int cols;
    int rows;
    struct row **lines;  /* top to bottom: a window that slides along `window` */
    struct row **window; /* twice `rows` long */
    struct row *store;
    uint64_t clock;
};

void grid_init(struct grid *grid, int cols, int rows);
/* Accepts a zeroed grid. */
void grid_release(struct grid *grid);

/* A row that is about to change. It gets a stamp that no grid has used before, by which the
 * painter knows the rows that it has seen, wherever they have scrolled to. */
static inline struct row *grid_edit(struct grid *grid, int y)
{
    struct row *row = grid->lines[y];

    row->stamp = ++grid->clock;
    return row;
}

/* Ranges of rows run from `top` up to, but not including, `end`. New rows are blank on `bg`. */
void grid_clear(struct grid *grid, int top, int end, uint32_t bg);
void grid_scroll_up(struct grid *grid, int top, int end, int count, uint32_t bg);
void grid_scroll_down(struct grid *grid, int top, int end, int count, uint32_t bg);
