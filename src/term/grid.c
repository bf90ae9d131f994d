#include "term/grid.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "term/term.h"

#define STAMP_BITS 40 /* each grid counts its edits in these, and has its own number above */

void grid_init(struct grid *grid, int cols, int rows)
{
    static uint64_t grids_made;

    *grid = (struct grid){.cols = cols, .rows = rows, .clock = ++grids_made << STAMP_BITS};
    grid->store = xcalloc(rows, sizeof *grid->store);
    grid->lines = grid->window = xcalloc(2 * (size_t)rows, sizeof *grid->window);
    for (int y = 0; y < rows; y++) {
        grid->lines[y] = &grid->store[y];
        row_init(grid->lines[y], cols);
        grid_edit(grid, y);
    }
}

void grid_release(struct grid *grid)
{
    for (int y = 0; y < grid->rows; y++)
        row_release(&grid->store[y]);
    free(grid->store);
    free(grid->window);
    *grid = (struct grid){0};
}

void grid_clear(struct grid *grid, int top, int end, uint32_t bg)
{
    for (int y = top; y < end; y++)
        row_clear(grid_edit(grid, y), bg);
}

/* Moves the first `count` of `len` lines to the end. */
static void rotate(struct row **lines, int len, int count)
{
    struct row *first[TERM_ROWS_MAX];

    memcpy(first, lines, count * sizeof *lines);
    memmove(lines, lines + count, (len - count) * sizeof *lines);
    memcpy(lines + len - count, first, count * sizeof *lines);
}

/* The usual scroll, in constant time at any height. */
static void slide(struct grid *grid)
{
    if (grid->lines == grid->window + grid->rows) {
        memcpy(grid->window, grid->lines, grid->rows * sizeof *grid->lines);
        grid->lines = grid->window;
    }
    grid->lines[grid->rows] = grid->lines[0];
    grid->lines++;
}

void grid_scroll_up(struct grid *grid, int top, int end, int count, uint32_t bg)
{
    count = MIN(count, end - top);
    if (count == 1 && end - top == grid->rows)
        slide(grid);
    else
        rotate(grid->lines + top, end - top, count);
    grid_clear(grid, end - count, end, bg);
}

void grid_scroll_down(struct grid *grid, int top, int end, int count, uint32_t bg)
{
    count = MIN(count, end - top);
    rotate(grid->lines + top, end - top, end - top - count);
    grid_clear(grid, top, top + count, bg);
}
