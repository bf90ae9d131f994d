/* screen.h: the emulator's state, and the cursor's work on the grid. Private to term/. */
#pragma once
#include "term/grid.h"
#include "term/history.h"
#include "term/parser.h"
#include "term/term.h"

#define TITLES_PUSHED_MAX 8

/* What DECSC saves. */
struct pen {
    int row;
    int col; /* the width itself after the last column was written, until the next character wraps
              */
    struct style style;
    uint32_t link; /* the style's extra without its colour: all that SGR 0 leaves */
    bool origin;
    bool line_drawing[2]; /* of G0 and G1 */
    bool shifted;         /* G1 is in use */
};

struct screen {
    struct grid grid;
    struct pen saved;
    unsigned key_flags;
    uint64_t pushed_key_flags;
};

struct term {
    struct parser parser;
    struct screen main;
    struct screen alternate;
    struct screen *screen;
    struct pen pen;
    int cols;
    int rows;
    int top; /* the scroll region is top..end-1 */
    int end;

    struct term_modes modes;
    bool autowrap;
    bool insert;
    bool newline;
    bool cursor_visible;
    bool synchronized;
    bool reports_theme;
    enum cursor_shape cursor_shape;
    uint32_t last_printed; /* for REP */
    bool tabs[TERM_COLS_MAX];

    struct history history;
    uint64_t scrolled;
    struct term_growth growth;
    uint64_t history_clears;
    uint64_t resizes;
    uint64_t bells;
    uint64_t prompts;
    struct buf replies;

    struct extras extras;
    struct screen_colors colors;
    char titles[TITLES_PUSHED_MAX + 1][TERM_LINE_MAX + 1]; /* the present one first */
    int pushed_titles;
    char notice[TERM_LINE_MAX + 1];
    uint64_t notices;
    struct buf notice_draft;
    bool notice_has_body;
    enum term_copy copy;
    struct buf copied;
    struct buf enclosed; /* the string so far; see enclose.h */
};

static inline void screen_plain_style(struct term *term)
{
    term->pen.style = (struct style){.attrs = term->pen.link};
}

static inline void screen_set_extra(struct term *term, struct extra extra)
{
    term->pen.style.attrs =
        (term->pen.style.attrs & ~EXTRA_MASK) | extras_add(&term->extras, extra);
}

static inline struct row *screen_edit(struct term *term)
{
    return grid_edit(&term->screen->grid, term->pen.row);
}

/* The cursor's column, within the screen. */
static inline int screen_col(const struct term *term)
{
    return MIN(term->pen.col, term->cols - 1);
}

void screen_print(struct term *term, uint32_t codepoint);
/* Runs that a scanner has passed. */
void screen_print_ascii(struct term *term, struct span text);
void screen_print_utf8(struct term *term, struct span text);

/* Clamps to the screen, or in origin mode to the scroll region. */
void screen_move(struct term *term, int row, int col);
/* The same, with the row counted as programs do: in origin mode from the region's top. */
void screen_address(struct term *term, int row, int col);
void screen_index(struct term *term);
void screen_reverse_index(struct term *term);
void screen_scroll_up(struct term *term, int count);

void screen_save(struct term *term);
void screen_restore(struct term *term);
void screen_switch(struct term *term, bool alternate);
void screen_soft_reset(struct term *term);
/* Everything but the scrollback. */
void screen_reset(struct term *term);

/* A row as term.h numbers them, or NULL. A line of the scrollback is unpacked into `scratch`. */
const struct row *screen_read(const struct term *term, int row, struct row *scratch);
