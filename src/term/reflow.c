/* Every line flows into a scrollback of the new width, whose last lines then become the screen. */
#include "term/reflow.h"

struct flow {
    struct history lines;
    struct row row; /* being filled */
    long count;     /* of finished rows */
    long stop;      /* rows from here on would push the cursor off the screen */
};

/* Where a character went. */
struct mark {
    long line;
    int col;
};

static void finish_row(struct flow *flow, bool wraps, uint32_t fill)
{
    if (flow->count < flow->stop) {
        flow->row.wraps = wraps;
        flow->row.fill = fill;
        history_push(&flow->lines, &flow->row);
        flow->count++;
    }
    row_clear(&flow->row, COLOR_DEFAULT);
}

/* Adds columns `from` up to `to` of a row. */
static void add(struct flow *flow, const struct row *row, int from, int to)
{
    for (int col = from; col < to; col += slot_width(row_at(row, col))) {
        if (flow->row.used + slot_width(row_at(row, col)) > flow->row.cols)
            finish_row(flow, true, COLOR_DEFAULT);
        row_put_from(&flow->row, flow->row.used, row, col);
    }
}

static int length_of(const struct row *row)
{
    return row->wraps ? row->used : row_end(row, row->fill);
}

static void end_line(struct flow *flow, const struct row *row, bool keep_rows)
{
    if (!row->wraps || keep_rows)
        finish_row(flow, row->wraps, row->fill);
}

/* Adds the row up to the cursor, and returns the column that it stopped at. */
static int add_to_cursor(struct flow *flow, const struct row *row, int col, struct mark *mark)
{
    int start = row_start_of(row, col);
    bool on_text = start < length_of(row);

    add(flow, row, 0, start);
    if (on_text && flow->row.used + slot_width(row_at(row, start)) > flow->row.cols)
        finish_row(flow, true, COLOR_DEFAULT);
    *mark = (struct mark){flow->count, flow->row.used + col - start};
    return start;
}

static int last_row_in_use(const struct grid *grid, int cursor_row)
{
    int y = grid->rows - 1;

    while (y > cursor_row && row_end(grid->lines[y], grid->lines[y]->fill) == 0)
        y--;
    return y;
}

static void add_history(struct flow *flow, struct history *history, int cols)
{
    struct row row;

    row_init(&row, cols);
    for (int line = 0; line < history->count; line++) {
        history_read(history, line, &row);
        add(flow, &row, 0, length_of(&row));
        end_line(flow, &row, false);
    }
    row_release(&row);
    history_clear(history);
}

void reflow(struct grid *grid, struct history *history, struct pen *cursor, struct term_size size)
{
    struct flow flow = {.stop = INT32_MAX};
    struct mark mark = {0};
    bool same_width = size.cols == grid->cols;
    int limit = history->limit;
    int last = last_row_in_use(grid, cursor->row);

    row_init(&flow.row, size.cols);
    if (same_width) {
        flow.lines = *history;
        flow.count = history->count;
    }
    flow.lines.limit = limit + size.rows;
    if (!same_width)
        add_history(&flow, history, grid->cols);

    long top = flow.count;
    for (int y = 0; y <= last; y++) {
        const struct row *row = grid->lines[y];
        int done = 0;
        if (y == cursor->row) {
            done = add_to_cursor(&flow, row, cursor->col, &mark);
            flow.stop = mark.line + size.rows;
        }
        add(&flow, row, done, length_of(row));
        end_line(&flow, row, same_width || y == last);
    }

    /* A screen that was full stays full, with lines from the scrollback; another keeps its top. */
    long wanted = last == grid->rows - 1 ? size.rows : MIN(flow.count - top, size.rows);
    int shown = (int)MIN(wanted, flow.lines.count);

    grid_release(grid);
    grid_init(grid, size.cols, size.rows);
    for (int y = 0; y < shown; y++)
        history_read(&flow.lines, flow.lines.count - shown + y, grid->lines[y]);
    history_drop_newest(&flow.lines, shown);
    history_set_limit(&flow.lines, limit);
    *history = flow.lines;
    cursor->row = (int)MAX(mark.line - (flow.count - shown), 0);
    cursor->col = mark.col;
    row_release(&flow.row);
}
