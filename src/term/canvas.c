#include "term/canvas.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "term/brush.h"
#include "term/screen.h"
#include "term/width.h"

/* What a row was last copied from. While both stamps stand, there is nothing new to copy. */
struct blit {
    uint64_t stamp, from_stamp;
    int col, cols, from_col;
    struct style base;
};

struct canvas {
    struct grid grid;
    struct blit blits[TERM_ROWS_MAX];
    struct cursor cursor;
    struct extras extras;
};

struct canvas *canvas_new(int cols, int rows)
{
    struct canvas *canvas = xcalloc(1, sizeof *canvas);

    canvas_resize(canvas, cols, rows);
    return canvas;
}

void canvas_free(struct canvas *canvas)
{
    if (!canvas)
        return;
    grid_release(&canvas->grid);
    extras_release(&canvas->extras);
    free(canvas);
}

void canvas_resize(struct canvas *canvas, int cols, int rows)
{
    grid_release(&canvas->grid);
    grid_init(&canvas->grid, MAX(1, MIN(cols, TERM_COLS_MAX)), MAX(1, MIN(rows, TERM_ROWS_MAX)));
    canvas->cursor = (struct cursor){0};
}

struct term_size canvas_size(const struct canvas *canvas)
{
    return (struct term_size){canvas->grid.cols, canvas->grid.rows};
}

const struct grid *canvas_grid(const struct canvas *canvas)
{
    return &canvas->grid;
}

const struct extras *canvas_extras(const struct canvas *canvas)
{
    return &canvas->extras;
}

/* Past the last of `count` places from `start`, or `limit` if that comes first. */
static int end_of(int start, int count, int limit)
{
    return (int)MIN((int64_t)start + MAX(count, 0), limit);
}

static struct rect clip(const struct canvas *canvas, struct rect area)
{
    struct rect out = {MAX(area.row, 0), MAX(area.col, 0)};
    int row_end = end_of(area.row, area.rows, canvas->grid.rows);
    int col_end = end_of(area.col, area.cols, canvas->grid.cols);

    if (row_end > out.row && col_end > out.col) {
        out.rows = row_end - out.row;
        out.cols = col_end - out.col;
    }
    return out;
}

/* Draws it within columns `left` up to `right`; what is left of a cut one is blank. */
static void put(struct row *row, int col, int left, int right, struct grapheme grapheme,
                struct style style)
{
    if (col < left || col + grapheme.width > right) {
        for (int x = MAX(col, left); x < MIN(col + grapheme.width, right); x++)
            row_put(row, x, (struct slot){' ', style});
        return;
    }
    if (!grapheme.width)
        return;

    struct span rest = grapheme.bytes;
    uint32_t first = utf8_next(&rest);
    if (width_of_codepoint(first) < 0)
        first = first == '\t' ? ' ' : UTF8_REPLACEMENT;
    row_put(row, col, (struct slot){first | (grapheme.width == 2 ? SLOT_WIDE : 0), style});
    if (rest.len)
        row_set_cluster(row, col, utf8_prefix(grapheme.bytes, CELL_TEXT_MAX));
}

void canvas_clear(struct canvas *canvas, struct style style)
{
    grid_clear(&canvas->grid, 0, canvas->grid.rows, COLOR_DEFAULT);
    canvas_fill(canvas, (struct rect){0, 0, canvas->grid.rows, canvas->grid.cols}, " ", style);
    canvas->cursor.visible = false;
}

void canvas_fill(struct canvas *canvas, struct rect area, const char *grapheme, struct style style)
{
    struct span text = span_text(grapheme);
    struct grapheme first;

    if (!grapheme_next(&text, &first) || !first.width)
        first = (struct grapheme){span_text(" "), 1};
    area = clip(canvas, area);
    for (int y = area.row; y < area.row + area.rows; y++) {
        struct row *row = grid_edit(&canvas->grid, y);
        int right = area.col + area.cols;
        put(row, area.col, area.col, right, first, style);

        struct slot slot = row_at(row, area.col);
        for (int x = area.col + first.width; x < right; x += first.width) {
            if (slot.code & (SLOT_WIDE | SLOT_CLUSTER))
                put(row, x, area.col, right, first, style);
            else
                row_put(row, x, slot);
        }
    }
}

int canvas_text(struct canvas *canvas, int row, int col, int max_cols, struct span text,
                struct style style)
{
    int right = end_of(col, max_cols, canvas->grid.cols);
    int at = col;

    if (row < 0 || row >= canvas->grid.rows || right <= col)
        return 0;
    for (struct grapheme next; at < right && grapheme_next(&text, &next); at += next.width)
        put(grid_edit(&canvas->grid, row), at, 0, right, next, style);
    return MIN(at, right) - col;
}

void canvas_restyle(struct canvas *canvas, struct rect area, struct style style)
{
    area = clip(canvas, area);
    for (int y = area.row; y < area.row + area.rows; y++) {
        struct row *row = grid_edit(&canvas->grid, y);
        row_open(row, row->cols, 0);

        int last = row_start_of(row, area.col + area.cols - 1);
        int end = last + slot_width(row_at(row, last));
        for (int x = row_start_of(row, area.col); x < end; x++)
            row->slots[x].style = style;
    }
}

void canvas_set_wraps(struct canvas *canvas, int row)
{
    if (row >= 0 && row < canvas->grid.rows)
        grid_edit(&canvas->grid, row)->wraps = true;
}

static struct style over(struct style style, struct style base)
{
    return (struct style){style.fg ? style.fg : base.fg, style.bg ? style.bg : base.bg,
                          style.attrs};
}

static void blit_row(struct row *row, int col, int cols, const struct row *from, int from_col,
                     struct style base)
{
    for (int i = 0; i < cols;) {
        int x = from_col + i;
        bool inside = from && x >= 0 && x < from->cols;
        struct slot slot = inside ? row_at(from, x) : slot_blank(COLOR_DEFAULT);

        slot.style = over(slot.style, base);
        if (slot.code == SLOT_TAIL || i + slot_width(slot) > cols)
            slot.code = ' ';
        row_put(row, col + i, slot);
        if (inside && slot.code & SLOT_CLUSTER)
            row_set_cluster(row, col + i, span_of(from->clusters[x].bytes, from->clusters[x].len));
        i += slot_width(slot);
    }
}

/* Numbers the extras of copied cells afresh, in the canvas's own table. */
static void adopt_extras(struct canvas *canvas, struct slot *slots, int count,
                         const struct extras *from)
{
    uint32_t theirs = 0, ours = 0;

    for (int i = 0; from->table && i < count; i++) {
        uint32_t *attrs = &slots[i].style.attrs;
        if ((*attrs & EXTRA_MASK) != theirs) {
            theirs = *attrs & EXTRA_MASK;
            ours = extras_add(&canvas->extras, extras_find(from, theirs));
        }
        *attrs = (*attrs & ~EXTRA_MASK) | ours;
    }
}

static bool is_same_blit(struct blit a, struct blit b)
{
    return a.stamp == b.stamp && a.from_stamp == b.from_stamp && a.col == b.col &&
           a.cols == b.cols && a.from_col == b.from_col && style_equal(a.base, b.base);
}

void canvas_blit(struct canvas *canvas, struct rect area, const struct term *term, int from_row,
                 int from_col, struct style base)
{
    struct rect shown = clip(canvas, area);
    struct row scratch;

    row_init(&scratch, term->cols);
    for (int y = shown.row; y < shown.row + shown.rows; y++) {
        const struct row *from = screen_read(term, from_row + y - area.row, &scratch);
        struct row *row = canvas->grid.lines[y];
        struct blit blit = {row->stamp, from ? from->stamp : STAMP_NONE, shown.col,
                            shown.cols, from_col + shown.col - area.col, base};

        if (from != &scratch && is_same_blit(blit, canvas->blits[y]))
            continue;
        blit_row(grid_edit(&canvas->grid, y), blit.col, blit.cols, from, blit.from_col, base);
        adopt_extras(canvas, row->slots + blit.col, blit.cols, &term->extras);
        blit.stamp = from == &scratch ? STAMP_NONE : row->stamp;
        canvas->blits[y] = blit;
    }
    row_release(&scratch);
}

void canvas_set_cursor(struct canvas *canvas, struct cursor cursor)
{
    canvas->cursor = cursor;
    if (cursor.row < 0 || cursor.row >= canvas->grid.rows || cursor.col < 0 ||
        cursor.col >= canvas->grid.cols)
        canvas->cursor = (struct cursor){.shape = cursor.shape};
}

struct cursor canvas_cursor(const struct canvas *canvas)
{
    return canvas->cursor;
}

struct cell canvas_cell(const struct canvas *canvas, int row, int col)
{
    return row_cell(row >= 0 && row < canvas->grid.rows ? canvas->grid.lines[row] : NULL, col,
                    &canvas->extras);
}
