#include "term/term.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "term/control.h"
#include "term/reflow.h"

static struct term_size clamp_size(int cols, int rows)
{
    return (struct term_size){MAX(TERM_COLS_MIN, MIN(cols, TERM_COLS_MAX)),
                              MAX(TERM_ROWS_MIN, MIN(rows, TERM_ROWS_MAX))};
}

struct term *term_new(int cols, int rows, int scrollback)
{
    struct term *term = xcalloc(1, sizeof *term);
    struct term_size size = clamp_size(cols, rows);

    term->cols = size.cols;
    term->rows = size.rows;
    term->history.limit = MAX(0, MIN(scrollback, TERM_SCROLLBACK_MAX));
    grid_init(&term->main.grid, size.cols, size.rows);
    grid_init(&term->alternate.grid, size.cols, size.rows);
    term->colors = color_defaults();
    parser_init(&term->parser);
    screen_reset(term);
    return term;
}

void term_free(struct term *term)
{
    if (!term)
        return;
    grid_release(&term->main.grid);
    grid_release(&term->alternate.grid);
    history_clear(&term->history);
    parser_release(&term->parser);
    extras_release(&term->extras);
    buf_free(&term->notice_draft);
    buf_free(&term->copied);
    buf_free(&term->enclosed);
    buf_free(&term->replies);
    free(term);
}

void term_feed(struct term *term, struct span bytes)
{
    parser_feed(&term->parser, term, bytes);
}

void term_hold_frames(struct term *term)
{
    term->parser.holds_frames = true;
}

uint64_t term_open_frame(const struct term *term)
{
    return term->parser.state == PARSER_FRAME ? term->parser.frames : 0;
}

void term_end_frame(struct term *term)
{
    parser_end_frame(&term->parser, term);
}

static void crop(struct grid *grid, struct term_size size)
{
    struct grid old = *grid;

    grid_init(grid, size.cols, size.rows);
    for (int y = 0; y < MIN(old.rows, size.rows); y++)
        row_copy(grid->lines[y], old.lines[y]);
    grid_release(&old);
}

static void keep_within(struct pen *pen, struct term_size size)
{
    pen->row = MIN(pen->row, size.rows - 1);
    pen->col = MIN(pen->col, size.cols - 1);
}

void term_resize(struct term *term, int cols, int rows)
{
    struct term_size size = clamp_size(cols, rows);

    if (size.cols == term->cols && size.rows == term->rows)
        return;
    term_end_frame(term);

    bool alternate = term->modes.alt_screen;

    /* Under the alternate screen, the main one's cursor is the saved one. */
    reflow(&term->main.grid, &term->history, alternate ? &term->main.saved : &term->pen, size);
    keep_within(alternate ? &term->pen : &term->main.saved, size);
    keep_within(&term->alternate.saved, size);
    crop(&term->alternate.grid, size);
    term->cols = size.cols;
    term->rows = term->end = size.rows;
    term->top = 0;
    term->resizes++;
}

bool term_take_replies(struct term *term, struct buf *out)
{
    bool any = term->replies.len > 0;

    buf_put_span(out, buf_span(&term->replies));
    term->replies.len = 0;
    return any;
}

enum term_copy term_take_copy(struct term *term, struct buf *out)
{
    enum term_copy copy = term->copy;

    if (copy == COPY_TEXT)
        buf_put_span(out, buf_span(&term->copied));
    buf_free(&term->copied);
    term->copy = COPY_NONE;
    return copy;
}

void term_set_colors(struct term *term, const struct screen_colors *colors)
{
    bool changed = memcmp(colors, &term->colors, sizeof *colors) != 0;

    term->colors = *colors;
    if (changed && term->reports_theme)
        query_theme(term);
}

struct term_size term_size(const struct term *term)
{
    return (struct term_size){term->cols, term->rows};
}

struct cursor term_cursor(const struct term *term)
{
    return (struct cursor){term->pen.row, screen_col(term), term->cursor_visible,
                           term->cursor_shape};
}

struct term_modes term_modes(const struct term *term)
{
    return term->modes;
}

uint64_t term_bells(const struct term *term)
{
    return term->bells;
}

uint64_t term_prompts(const struct term *term)
{
    return term->prompts;
}

const char *term_title(const struct term *term)
{
    return term->titles[0];
}

const char *term_notice(const struct term *term)
{
    return term->notice;
}

uint64_t term_notices(const struct term *term)
{
    return term->notices;
}

int term_scrollback(const struct term *term)
{
    return term->history.count;
}

uint64_t term_scrolled(const struct term *term)
{
    return term->scrolled;
}

struct term_lines term_lines(const struct term *term)
{
    int64_t to = (int64_t)term->scrolled, oldest = to - term->history.count;

    return (struct term_lines){(int64_t)(term->resizes + term->history_clears), oldest, oldest, to};
}

void term_replace_lines(struct term *term, int newer, int count, struct span paint)
{
    int end = term->history.count - newer;

    if (end < 0)
        return;

    struct term *scratch = term_new(term->cols, TERM_LINES_ROWS, term->history.limit);
    int first = MAX(end - count, 0);

    /* Lent, so that the lines' links are numbered in our table. */
    scratch->extras = term->extras;
    term_feed(scratch, paint);
    term->extras = scratch->extras;
    scratch->extras = (struct extras){0};
    history_replace(&term->history, first, end, &scratch->history);
    term->growth.lines += scratch->history.count - (end - first);
    term->growth.newer = newer;
    term_free(scratch);
}

struct term_growth term_growth(const struct term *term)
{
    return term->growth;
}

/* Only the scrollback needs a scratch row. */
static const struct row *open_row(const struct term *term, int row, struct row *scratch)
{
    *scratch = (struct row){0};
    if (row < 0)
        row_init(scratch, term->cols);
    return screen_read(term, row, scratch);
}

struct cell term_cell(const struct term *term, int row, int col)
{
    struct row scratch;
    struct cell cell = row_cell(open_row(term, row, &scratch), col, &term->extras);

    row_release(&scratch);
    return cell;
}

void term_row_text(const struct term *term, int row, struct buf *out)
{
    struct row scratch;
    const struct row *line = open_row(term, row, &scratch);

    if (line)
        row_text(line, out);
    row_release(&scratch);
}

bool term_row_wraps(const struct term *term, int row)
{
    struct row scratch;
    const struct row *line = open_row(term, row, &scratch);
    bool wraps = line && line->wraps;

    row_release(&scratch);
    return wraps;
}
