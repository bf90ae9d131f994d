/* canvas.h: a screen of cells to draw on, which painter_draw shows on a real terminal. Everything
 * is clipped to the canvas. A wide character that is cut or half overwritten becomes a blank. */
#pragma once
#include "term/term.h"

struct rect {
    int row;
    int col;
    int rows;
    int cols;
};

struct canvas;

/* Blank, with the cursor hidden. The size is clamped to 1..TERM_COLS_MAX by 1..TERM_ROWS_MAX. */
struct canvas *canvas_new(int cols, int rows);
void canvas_free(struct canvas *canvas);
/* Blanks it as well. */
void canvas_resize(struct canvas *canvas, int cols, int rows);
struct term_size canvas_size(const struct canvas *canvas);

/* Blanks every cell, and hides the cursor. */
void canvas_clear(struct canvas *canvas, struct style style);
/* Repeats a grapheme, such as " " or "─", over the area. */
void canvas_fill(struct canvas *canvas, struct rect area, const char *grapheme, struct style style);
/* Draws any bytes on one row, in at most `max_cols` columns, and returns how many it used. */
int canvas_text(struct canvas *canvas, int row, int col, int max_cols, struct span text,
                struct style style);
/* Gives the area a new style and keeps its text, as for a selection. */
void canvas_restyle(struct canvas *canvas, struct rect area, struct style style);

/* Says that the row's text, which should fill it, goes on in the next row, so that a real terminal
 * copies the two as one line. It lasts until canvas_clear. */
void canvas_set_wraps(struct canvas *canvas, int row);

/* Copies a part of `term` into the area, starting at its `from_row` (below 0 for the scrollback)
 * and `from_col`. The term's default colours become those of `base`. */
void canvas_blit(struct canvas *canvas, struct rect area, const struct term *term, int from_row,
                 int from_col, struct style base);

void canvas_set_cursor(struct canvas *canvas, struct cursor cursor);
struct cursor canvas_cursor(const struct canvas *canvas);

struct cell canvas_cell(const struct canvas *canvas, int row, int col);
