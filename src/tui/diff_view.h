/* diff_view.h: a unified diff that can be scrolled. Long lines wrap, so that no part of a change is
 * out of sight. Drawing and moving cost what is shown, however long the diff is. */
#pragma once
#include "term/canvas.h"
#include "tui/theme.h"

/* Starts each later row of a line, where its first has a sign. */
#define DIFF_VIEW_WRAP_MARK "→"

struct diff_view;

struct diff_position {
    size_t file, files; /* the one at the top, from 1; 0 if there is none */
    struct span path;   /* borrowed from the view */
    int percent;        /* of the diff that ends within the area; 100 only at its end */
};

/* Copies both. */
struct diff_view *diff_view_new(const char *title, const char *text);
void diff_view_free(struct diff_view *view);
const char *diff_view_title(const struct diff_view *view);

/* Above 0 is towards the start. It stops at either end, and ±INT_MAX goes there at once. */
void diff_view_scroll(struct diff_view *view, struct rect area, int rows);
/* Puts the nearest file heading above or below at the top, if there is one. */
void diff_view_to_file(struct diff_view *view, bool back);

struct diff_position diff_view_position(const struct diff_view *view, struct rect area);
void diff_view_draw(const struct diff_view *view, struct canvas *canvas, struct rect area,
                    const struct theme *theme);
