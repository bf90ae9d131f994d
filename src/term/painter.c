#include "term/painter.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "term/brush.h"
#include "term/control.h"
#include "term/enclose.h"

/* No row is begun past these. The slack is for modes, strings, the cursor, moves and line feeds. */
#define SLACK 8192
#define SCREEN_BYTES (PAINT_BYTES_MAX - BRUSH_BYTES_MAX - SLACK)
#define SCROLLED_BYTES (SCREEN_BYTES / 3)

#define MOVES_MAX 4
#define MOVE_ROWS_MIN 3

/* What could bend the drawing. Leaving the alternate screen goes first, as it restores a style. */
#define RESET_DRAWING "\033[?6l\033[r\033[4l\033[?7h\033(B\017\033[0m"
/* Any string that was begun, then the link and the title. */
#define RESET_ENCLOSED "\033[98K\033[98;56K\033[98;50K"
#define RESET_VIEWER                                                                               \
    "\033[?1049l" RESET_DRAWING "\033[?1l\033>\033[?2004l\033[?1004l"                              \
    "\033[?9l\033[?1000l\033[?1002l\033[?1003l\033[?1005l\033[?1006l\033[?1015l"                   \
    "\033[?25h\033[0 q" RESET_ENCLOSED
/* Each screen has key flags of its own, and the shadow knows only those that it has set. */
#define KEY_FLAGS_UNKNOWN UINT_MAX

/* What a viewer has, or will have once it has read the paint. */
struct view {
    struct grid grid;
    struct cursor cursor;
    struct term_modes modes;
    char title[TERM_LINE_MAX + 1];
};

struct painter {
    struct view shadow;
    bool known; /* viewers match the shadow */
    bool behind;
    int resume_row; /* where a paint that was cut goes on, so that no row starves */
    enum color_depth depth;
    bool allows_extras;
    const struct extras *extras; /* the term's, for snapshots */

    int scrolled_most;
    struct term_lines updated, sent; /* by the last update, and by the last of either kind */

    /* The term's counters, as far as they have been sent. */
    uint64_t scrolled;
    uint64_t history_clears;
    uint64_t resizes;
    uint64_t bells;
    uint64_t notices;
    uint64_t clock;
};

/* One update or snapshot in the making. */
struct paint {
    struct brush brush;
    struct view *view;
    size_t start;
};

struct painter *painter_new(void)
{
    struct painter *painter = xcalloc(1, sizeof *painter);

    painter->scrolled_most = -1;
    return painter;
}

void painter_free(struct painter *painter)
{
    if (painter)
        grid_release(&painter->shadow.grid);
    free(painter);
}

struct term_size painter_size(const struct painter *painter)
{
    return (struct term_size){painter->shadow.grid.cols, painter->shadow.grid.rows};
}

bool painter_is_behind(const struct painter *painter)
{
    return painter->behind;
}

struct term_lines painter_lines(const struct painter *painter)
{
    return painter->sent;
}

void painter_leave_out_lines(struct painter *painter, int most)
{
    painter->scrolled_most = most;
}

void painter_skip_past(struct painter *painter, const struct term *term)
{
    painter->scrolled = term->scrolled;
    painter->history_clears = term->history_clears;
    painter->bells = term->bells;
    painter->notices = term->notices;
}

void painter_forget(struct painter *painter)
{
    painter->known = false;
}

void painter_allow_extras(struct painter *painter, bool allowed)
{
    painter->allows_extras = allowed;
}

static struct paint begin(struct view *view, const struct extras *extras, struct buf *out)
{
    struct brush brush = {.out = out, .shadow = &view->grid, .extras = extras, .row = -1};

    return (struct paint){brush, view, out->len};
}

static size_t spent(const struct paint *paint)
{
    return paint->brush.out->len - paint->start;
}

static void start_afresh(struct paint *paint, const struct grid *like, const char *reset)
{
    struct view *view = paint->view;

    grid_release(&view->grid);
    *view = (struct view){.cursor.visible = true, .modes.key_flags = KEY_FLAGS_UNKNOWN};
    grid_init(&view->grid, like->cols, like->rows);
    buf_put_text(paint->brush.out, reset);
    brush_clear(&paint->brush);
}

static void put_mode(struct paint *paint, int number, bool was, bool on)
{
    if (number && was != on)
        buf_printf(paint->brush.out, "\033[?%d%c", number, on ? 'h' : 'l');
}

static void put_choice(struct paint *paint, int was, int now)
{
    put_mode(paint, was, true, was == now);
    put_mode(paint, now, was == now, true);
}

/* The shadow holds one screen, so the other is drawn from blank when it comes back. */
static void switch_screen(struct paint *paint, bool alternate)
{
    if (paint->view->modes.alt_screen == alternate)
        return;
    brush_style(&paint->brush, STYLE_PLAIN);
    put_mode(paint, 1049, !alternate, alternate);
    paint->view->modes.alt_screen = alternate;
    paint->view->modes.key_flags = KEY_FLAGS_UNKNOWN;
    brush_clear(&paint->brush);
}

static void put_modes(struct paint *paint, struct term_modes now)
{
    struct term_modes was = paint->view->modes;

    put_mode(paint, 1, was.app_cursor, now.app_cursor);
    put_mode(paint, 1004, was.focus_events, now.focus_events);
    put_mode(paint, 2004, was.bracketed_paste, now.bracketed_paste);
    put_choice(paint, modes_mouse_number(was.mouse), modes_mouse_number(now.mouse));
    put_choice(paint, modes_encoding_number(was.mouse_encoding),
               modes_encoding_number(now.mouse_encoding));
    if (was.app_keypad != now.app_keypad)
        buf_put_text(paint->brush.out, now.app_keypad ? "\033=" : "\033>");
    if (was.key_flags != now.key_flags || was.other_keys != now.other_keys)
        enclose_key_modes(paint->brush.out, now);
    paint->view->modes = now;
}

static void put_title(struct paint *paint, const char *title)
{
    if (strcmp(paint->view->title, title) == 0)
        return;
    enclose_string(paint->brush.out, "2;", title);
    memcpy(paint->view->title, title, strlen(title) + 1);
}

/* Ends the drawing. */
static void put_cursor(struct paint *paint, struct cursor now)
{
    struct cursor was = paint->view->cursor;

    brush_style(&paint->brush, STYLE_PLAIN);
    if (spent(paint) || was.row != now.row || was.col != now.col)
        brush_move(&paint->brush, now.row, now.col);
    if (was.shape != now.shape)
        buf_printf(paint->brush.out, "\033[%d q", (int)now.shape);
    put_mode(paint, 25, was.visible, now.visible);
    paint->view->cursor = now;
}

/* Sends lines of the scrollback from `first` on, by drawing them at the top and scrolling them
 * off; mostly they are there already. Returns how many fitted. */
static int put_scrolled(struct paint *paint, const struct history *history, int first, int count)
{
    const struct grid *grid = &paint->view->grid;
    /* The bottom row is left free, for the last line to wrap into. */
    int batch_max = MAX(grid->rows - 1, 1);
    bool wraps[TERM_ROWS_MAX];
    struct row line;
    int sent = 0;

    row_init(&line, grid->cols);
    while (sent < count && spent(paint) < SCROLLED_BYTES) {
        int batch = 0;
        for (; batch < batch_max && sent < count && spent(paint) < SCROLLED_BYTES; batch++) {
            history_read(history, first + sent++, &line);
            brush_row(&paint->brush, batch, &line);
            wraps[batch] = line.wraps;
        }
        for (int y = 0; y < batch; y++)
            if (wraps[y])
                brush_wrap(&paint->brush, y);
        brush_scroll_off(&paint->brush, batch);
    }
    row_release(&line);
    return sent;
}

static int find_stamp(const struct grid *grid, uint64_t stamp)
{
    int y = grid->rows - 1;

    while (y >= 0 && grid->lines[y]->stamp != stamp)
        y--;
    return y;
}

/* Rows that an editor or pager scrolled are moved, not drawn. None has a stamp after `seen`. */
static void put_moves(struct paint *paint, const struct grid *want, uint64_t seen)
{
    const struct grid *have = &paint->view->grid;

    for (int y = 0, moves = 0; y < want->rows && moves < MOVES_MAX; y++) {
        uint64_t stamp = want->lines[y]->stamp;
        int from = stamp <= seen && stamp != have->lines[y]->stamp ? find_stamp(have, stamp) : -1;
        int count = 0;
        while (from >= 0 && MAX(from, y) + count < want->rows &&
               have->lines[from + count]->stamp == want->lines[y + count]->stamp)
            count++;
        if (count >= MOVE_ROWS_MIN) {
            brush_move_rows(&paint->brush, from, y, count);
            moves++;
        }
    }
}

static void put_row(struct paint *paint, int y, const struct row *want)
{
    struct row *have = paint->view->grid.lines[y];

    if (want->stamp != have->stamp || want->stamp == STAMP_NONE)
        brush_row(&paint->brush, y, want);
    have->stamp = want->stamp;
}

/* Draws rows from `first` on, and round the top. Returns how many fitted. */
static int put_rows(struct paint *paint, const struct grid *want, int first)
{
    int done = 0;

    for (; done < want->rows && spent(paint) < SCREEN_BYTES; done++) {
        int y = (first + done) % want->rows;
        put_row(paint, y, want->lines[y]);
    }
    for (int y = 0; y < want->rows && spent(paint) < SCREEN_BYTES; y++)
        if (want->lines[y]->wraps)
            brush_wrap(&paint->brush, y);
    return done;
}

/* A viewer needs the main screen under the alternate one, because a resize moves lines between it
 * and the scrollback. */
static void put_covered_screen(struct paint *paint, const struct term *term)
{
    if (!term->modes.alt_screen || paint->view->modes.alt_screen)
        return;
    put_rows(paint, &term->main.grid, 0);
    brush_move(&paint->brush, term->main.saved.row, MIN(term->main.saved.col, term->cols - 1));
}

static void update_scrollback(struct painter *painter, struct paint *paint, const struct term *term)
{
    const struct history *history = &term->history;
    int count = (int)MIN(term->scrolled - painter->scrolled, PAINT_SCROLLED_MAX);
    bool cleared = term->history_clears != painter->history_clears;

    count = MIN(count, history->count);
    if (painter->scrolled_most >= 0 &&
        term->scrolled - painter->scrolled > (uint64_t)painter->scrolled_most)
        count = 0;
    painter->updated = term_lines(term);
    painter->updated.from = painter->updated.to - count;
    if (count || cleared)
        switch_screen(paint, false);
    if (cleared)
        buf_put_text(paint->brush.out, "\033[3J");
    if (count)
        count -= put_scrolled(paint, history, history->count - count, count);
    painter->history_clears = term->history_clears;
    painter->scrolled = term->scrolled - (uint64_t)count;
    painter->behind = count > 0;
    painter->updated.to -= count;
    painter->sent = painter->updated;
}

bool painter_update(struct painter *painter, const struct term *term, struct buf *out)
{
    struct paint paint = begin(&painter->shadow, &term->extras, out);
    const struct grid *want = &term->screen->grid;

    if (!painter->known || painter->resizes != term->resizes)
        start_afresh(&paint, want, RESET_VIEWER);
    painter->known = true;
    painter->resizes = term->resizes;
    painter->extras = &term->extras;

    update_scrollback(painter, &paint, term);
    put_covered_screen(&paint, term);
    switch_screen(&paint, term->modes.alt_screen);
    put_moves(&paint, want, painter->clock);
    painter->clock = want->clock;

    int done = put_rows(&paint, want, painter->resume_row);
    painter->behind |= done < want->rows;
    painter->resume_row = done < want->rows ? (painter->resume_row + done) % want->rows : 0;

    put_cursor(&paint, term_cursor(term));
    put_modes(&paint, term->modes);
    put_title(&paint, term_title(term));
    if (painter->notices != term->notices)
        enclose_string(out, "777;notify;;", term->notice);
    painter->notices = term->notices;
    if (painter->bells != term->bells)
        buf_put_u8(out, '\a');
    painter->bells = term->bells;
    return spent(&paint) > 0;
}

/* Of `count` lines before `end`, the newest that fit. Returns how many. */
static int put_newest(struct paint *paint, const struct history *history, int end, int count)
{
    size_t before = paint->brush.out->len;

    while (put_scrolled(paint, history, end - count, count) < count) {
        paint->brush.out->len = before;
        paint->brush.style = STYLE_PLAIN;
        brush_clear(&paint->brush);
        count /= 2;
    }
    return count;
}

/* Up to the lines that the next update may hold. */
static void put_history(struct painter *painter, struct paint *paint, const struct term *term)
{
    int unsent = (int)MIN(term->scrolled - painter->scrolled, PAINT_SCROLLED_MAX);
    int end = MAX(term->history.count - unsent, 0);

    buf_put_text(paint->brush.out, "\033[3J");
    painter->sent.to = (int64_t)term->scrolled - unsent;
    painter->sent.from =
        painter->sent.to - put_newest(paint, &term->history, end, MIN(end, PAINT_HISTORY_MAX));
}

void painter_snapshot(struct painter *painter, const struct term *history, struct buf *out)
{
    struct view *shadow = &painter->shadow;
    struct view view = {0};
    struct paint paint = begin(&view, painter->extras, out);

    if (!shadow->grid.rows)
        return;
    start_afresh(&paint, &shadow->grid, RESET_VIEWER);
    painter->sent = painter->updated;
    painter->sent.from = painter->sent.to;
    if (history)
        put_history(painter, &paint, history);
    if (history && shadow->modes.alt_screen && history->resizes == painter->resizes)
        put_covered_screen(&paint, history);
    switch_screen(&paint, shadow->modes.alt_screen);

    /* Rows that do not fit are sent to everyone again, as viewers now differ on them. */
    for (int y = put_rows(&paint, &shadow->grid, 0); y < shadow->grid.rows; y++) {
        shadow->grid.lines[y]->stamp = STAMP_UNKNOWN;
        painter->behind = true;
    }
    put_cursor(&paint, shadow->cursor);
    put_modes(&paint, shadow->modes);
    put_title(&paint, shadow->title);
    grid_release(&view.grid);
}

struct term_lines paint_lines(const struct term *term, struct term_lines wanted, size_t bytes,
                              struct buf *out)
{
    struct term_lines lines = term_lines(term);
    int64_t from = MAX(wanted.from, lines.oldest);
    struct view view = {0};
    int count = 0;

    if (wanted.epoch != lines.epoch || wanted.to > lines.to || wanted.to <= from) {
        lines.from = lines.to = wanted.to;
        return lines;
    }

    int end = (int)(wanted.to - lines.oldest);
    for (size_t size = 0; count < wanted.to - from && size < bytes; count++)
        size += history_line_bytes(&term->history, end - 1 - count);

    struct paint paint = begin(&view, &term->extras, out);
    start_afresh(&paint, &(struct grid){.cols = term->cols, .rows = TERM_LINES_ROWS}, "");
    lines.to = wanted.to;
    lines.from = lines.to - put_newest(&paint, &term->history, end, count);
    grid_release(&view.grid);
    return lines;
}

bool painter_draw(struct painter *painter, const struct canvas *canvas, enum color_depth depth,
                  struct buf *out)
{
    const struct grid *want = canvas_grid(canvas);
    struct view *shadow = &painter->shadow;
    struct paint paint = begin(shadow, painter->allows_extras ? canvas_extras(canvas) : NULL, out);
    struct cursor cursor = canvas_cursor(canvas);

    /* The cursor is hidden while it jumps about. */
    put_mode(&paint, 25, shadow->cursor.visible || !painter->known, false);

    size_t hidden = out->len;
    paint.brush.depth = depth;
    paint.brush.is_for_terminal = true;
    if (!painter->known || depth != painter->depth || want->cols != shadow->grid.cols ||
        want->rows != shadow->grid.rows) {
        enum cursor_shape shape = shadow->cursor.shape;
        start_afresh(&paint, want, RESET_DRAWING);
        if (shape != CURSOR_DEFAULT)
            buf_put_text(out, "\033[0 q");
    }
    painter->known = true;
    painter->depth = depth;
    for (int y = 0; y < want->rows; y++)
        put_row(&paint, y, want->lines[y]);
    for (int y = 0; y < want->rows; y++)
        if (want->lines[y]->wraps)
            brush_wrap(&paint.brush, y);

    if (out->len == hidden)
        out->len = paint.start;
    else
        shadow->cursor.visible = false;
    put_cursor(&paint, cursor);
    return spent(&paint) > 0;
}
