#include "term/brush.h"

#include "base/text.h"
#include "term/enclose.h"
#include "term/width.h"

/* Unchanged cells are written again when that is no longer than moving over them. */
#define REWRITE_MAX 4
/* Columns of the longest run of cells that is treated as one glyph: a family takes 8. */
#define GLYPH_COLS_MAX 12

static const struct {
    uint32_t attr;
    int code;
} attribute_codes[] = {
    {ATTR_BOLD, 1},    {ATTR_DIM, 2},    {ATTR_ITALIC, 3}, {ATTR_BLINK, 5},
    {ATTR_REVERSE, 7}, {ATTR_HIDDEN, 8}, {ATTR_STRIKE, 9}, {ATTR_OVERLINE, 53},
};

/* A number, then a separator or final byte. This is too hot for printf. */
static void put_number(struct buf *out, unsigned value, char after)
{
    uint8_t text[12];
    size_t at = sizeof text;

    text[--at] = (uint8_t)after;
    do
        text[--at] = (uint8_t)('0' + value % 10);
    while (value /= 10);
    buf_put(out, text + at, sizeof text - at);
}

static void put_csi(struct buf *out, int value, char final)
{
    buf_put(out, "\033[", 2);
    put_number(out, (unsigned)value, final);
}

static void put_color(struct buf *out, uint32_t color, unsigned base)
{
    uint32_t value = COLOR_VALUE(color);

    if (color == COLOR_DEFAULT) {
        put_number(out, base + 9, ';');
    } else if (COLOR_IS_RGB(color)) {
        put_number(out, base + 8, ';');
        put_number(out, 2, ';');
        for (int shift = 16; shift >= 0; shift -= 8)
            put_number(out, value >> shift & 0xFF, ';');
    } else if (value < 16) {
        put_number(out, value < 8 ? base + value : base + 60 + value - 8, ';');
    } else {
        put_number(out, base + 8, ';');
        put_number(out, 5, ';');
        put_number(out, value & 0xFF, ';');
    }
}

static void put_style(struct brush *brush, struct style style)
{
    struct buf *out = brush->out;
    struct style now = brush->style;

    style = color_reduce(style, brush->depth);
    if (style_equal(style, now))
        return;
    brush->style = style;

    uint32_t underline = style.attrs & ATTR_UNDERLINE_MASK;
    uint32_t old_underline = now.attrs & ATTR_UNDERLINE_MASK;
    buf_put(out, "\033[", 2);
    if (now.attrs & ~style.attrs || (old_underline && old_underline != underline) ||
        style_equal(style, STYLE_PLAIN)) {
        put_number(out, 0, ';');
        now = STYLE_PLAIN;
        brush->extra.underline_color = COLOR_DEFAULT;
    }

    uint32_t added = style.attrs & ~now.attrs;
    for (size_t i = 0; added && i < COUNT(attribute_codes); i++)
        if (added & attribute_codes[i].attr)
            put_number(out, (unsigned)attribute_codes[i].code, ';');
    if (added & ATTR_UNDERLINE_MASK)
        put_number(out, 4, ';');
    if (style.fg != now.fg)
        put_color(out, style.fg, 30);
    if (style.bg != now.bg)
        put_color(out, style.bg, 40);
    out->data[out->len - 1] = 'm';

    /* Apart, so that a terminal that drops it keeps the plain underline and the colours. */
    if (added & ATTR_UNDERLINE_MASK && underline != ATTR_UNDERLINE &&
        brush->depth <= COLOR_DEPTH_256) {
        put_csi(out, 4, ':');
        put_number(out, underline / ATTR_UNDERLINE, 'm');
    }
}

/* With colons and by itself, so that a terminal that lacks it mistakes no number for a style. */
static void put_underline_color(struct brush *brush, uint32_t color)
{
    uint32_t value = COLOR_VALUE(color);

    if (color == brush->extra.underline_color)
        return;
    brush->extra.underline_color = color;
    if (COLOR_IS_RGB(color))
        buf_printf(brush->out, "\033[58:2::%u:%u:%um", value >> 16, value >> 8 & 0xFF,
                   value & 0xFF);
    else if (color)
        buf_printf(brush->out, "\033[58:5:%um", value);
    else
        put_csi(brush->out, 59, 'm');
}

/* The id makes one link of the pieces in which it is drawn. */
static void put_link(struct brush *brush, const char *link)
{
    if (extras_same_link(link, brush->extra.link))
        return;
    if (brush->link_bytes > BRUSH_LINK_BYTES_MAX)
        link = NULL;
    if (!link && !brush->extra.link)
        return;

    size_t before = brush->out->len;
    if (!brush->is_for_terminal)
        enclose_string(brush->out, "8;;", link ? link : "");
    else if (link)
        buf_printf(brush->out, "\033]8;id=%x;%s\033\\", extras_hash((struct extra){.link = link}),
                   link);
    else
        buf_put_text(brush->out, "\033]8;;\033\\");
    brush->link_bytes += brush->out->len - before;
    brush->extra.link = link;
}

void brush_style(struct brush *brush, struct style style)
{
    uint32_t extra_bits = style.attrs & EXTRA_MASK;

    style.attrs &= ~EXTRA_MASK;
    put_style(brush, style);
    if (!extra_bits && !brush->extra.link && !brush->extra.underline_color)
        return;

    struct extra extra = extras_find(brush->extras, extra_bits);
    if (brush->depth <= COLOR_DEPTH_256)
        put_underline_color(brush,
                            color_reduce((struct style){extra.underline_color}, brush->depth).fg);
    put_link(brush, extra.link);
}

void brush_move(struct brush *brush, int row, int col)
{
    if (brush->row == row && brush->col == col)
        return;
    if (col == 0 && brush->row >= 0 && row == brush->row + 1) {
        buf_put(brush->out, "\r\n", 2);
    } else if (col == 0) {
        put_csi(brush->out, row + 1, 'H');
    } else {
        put_csi(brush->out, row + 1, ';');
        put_number(brush->out, (unsigned)col + 1, 'H');
    }
    brush->row = row;
    brush->col = col;
}

static void advance(struct brush *brush, int cols)
{
    brush->col += cols;
    if (brush->col >= brush->shadow->cols)
        brush->row = -1;
}

static bool is_doubtful(struct slot slot)
{
    return slot.code > 0x7F &&
           (slot.code & SLOT_CLUSTER || !width_is_certain(slot.code & SLOT_CODEPOINT));
}

static uint32_t last_codepoint(const struct row *row, int col)
{
    uint32_t code = row_at(row, col).code;

    if (!(code & SLOT_CLUSTER))
        return code & SLOT_CODEPOINT;
    for (struct span text = {row->clusters[col].bytes, row->clusters[col].len}; text.len;)
        code = utf8_next(&text);
    return code;
}

/* The cells from `col` that some terminals draw as one glyph. */
struct glyph {
    int end;
    int reach; /* how far a terminal that measures it otherwise may draw */
    bool doubtful;
};

static struct glyph glyph_at(const struct row *row, int col)
{
    struct glyph glyph = {col, col, false};

    for (int at = col; at < row->cols; at = glyph.end) {
        struct slot slot = row_at(row, at);
        glyph.end += slot_width(slot);
        glyph.doubtful |= is_doubtful(slot);
        /* A code point that takes two columns takes at least three bytes. */
        glyph.reach += slot.code & SLOT_CLUSTER ? MAX(2, row->clusters[at].len * 2 / 3) : 2;

        struct slot next = row_at(row, glyph.end);
        if (glyph.end - col >= GLYPH_COLS_MAX || !is_doubtful(next) ||
            !width_joins(last_codepoint(row, at), next.code & SLOT_CODEPOINT))
            break;
    }
    return glyph;
}

static void put_cells(struct brush *brush, const struct row *row, int from, int to)
{
    for (int col = from; col < to; col += slot_width(row_at(row, col))) {
        brush_style(brush, row_at(row, col).style);
        row_put_text_at(row, col, brush->out);
    }
    advance(brush, to - from);
}

/* Blanks go under it in case it is drawn narrower, and it must not wrap if it is drawn wider. */
static void put_doubtful(struct brush *brush, const struct row *row, int y, int col,
                         struct glyph glyph)
{
    bool near_edge = glyph.reach > row->cols;

    if (glyph.end - col > 1) {
        brush_style(brush, row_at(row, col).style);
        memset(buf_extend(brush->out, (size_t)(glyph.end - col)), ' ', (size_t)(glyph.end - col));
        brush->row = -1;
        brush_move(brush, y, col);
    }
    if (near_edge)
        buf_put_text(brush->out, "\033[?7l");
    put_cells(brush, row, col, glyph.end);
    if (near_edge)
        buf_put_text(brush->out, "\033[?7h");
    brush->row = -1;
}

static void go_along(struct brush *brush, const struct row *row, int y, int col)
{
    bool rewrite = brush->row == y && brush->col < col && col - brush->col <= REWRITE_MAX;

    for (int x = brush->col; rewrite && x < col; x++) {
        struct slot slot = row_at(row, x);
        rewrite = slot.code >= ' ' && slot.code < 0x7F &&
                  style_equal(color_reduce(slot.style, brush->depth), brush->style);
    }
    if (rewrite)
        put_cells(brush, row, brush->col, col);
    brush_move(brush, y, col);
}

static void erase_from(struct brush *brush, int y, int col, uint32_t bg)
{
    brush_move(brush, y, col);
    brush_style(brush, (struct style){.bg = bg});
    buf_put_text(brush->out, "\033[K");
    brush->shadow->lines[y]->wraps = false;
}

static bool differs(const struct row *a, const struct row *b, int from, int to)
{
    for (int col = from; col < to; col++)
        if (!row_same_at(a, b, col))
            return true;
    return false;
}

static bool is_plainly_same(const struct row *a, const struct row *b)
{
    return a->used == b->used && a->fill == b->fill && !a->clusters &&
           memcmp(a->slots, b->slots, a->used * sizeof *a->slots) == 0;
}

/* Draws what differs before `end`, and returns the column before which the viewer is in doubt. */
static int draw_changes(struct brush *brush, int y, const struct row *want, int end)
{
    const struct row *have = brush->shadow->lines[y];
    int spoiled = 0;

    for (int col = 0; col < end;) {
        struct glyph glyph = glyph_at(want, col);
        struct glyph old = glyph_at(have, col);
        bool joined_otherwise = old.doubtful && old.end != glyph.end;

        if (col < spoiled || joined_otherwise || differs(want, have, col, glyph.end)) {
            go_along(brush, want, y, col);
            if (glyph.doubtful)
                put_doubtful(brush, want, y, col, glyph);
            else
                put_cells(brush, want, col, glyph.end);
            spoiled = MAX(spoiled, glyph.doubtful ? glyph.reach : 0);
            spoiled = MAX(spoiled, old.doubtful ? old.reach : 0);
        }
        col = glyph.end;
    }
    return spoiled;
}

void brush_row(struct brush *brush, int y, const struct row *want)
{
    struct row *have = brush->shadow->lines[y];

    if (have->stamp == STAMP_UNKNOWN || (have->wraps && !want->wraps)) {
        erase_from(brush, y, 0, COLOR_DEFAULT);
        row_clear(have, COLOR_DEFAULT);
    }
    have->stamp = STAMP_NONE;
    brush->link_bytes = 0;
    if (is_plainly_same(want, have))
        return;

    uint32_t bg = brush->is_for_terminal ? COLOR_DEFAULT : row_at(want, want->cols - 1).style.bg;
    int end = row_end(want, bg);
    int spoiled = draw_changes(brush, y, want, end);
    if (end < want->cols && (spoiled > end || row_end(have, bg) > end))
        erase_from(brush, y, end, bg);

    bool wraps = have->wraps;
    row_copy(have, want);
    have->wraps = wraps;
}

/* Draws the glyphs between two columns again, and those that they may spoil. */
static void redraw(struct brush *brush, int y, int from, int to)
{
    const struct row *row = brush->shadow->lines[y];

    for (int col = 0; col < MIN(to, row->cols);) {
        struct glyph glyph = glyph_at(row, col);

        if (glyph.end > from) {
            brush_move(brush, y, col);
            if (glyph.doubtful)
                put_doubtful(brush, row, y, col, glyph);
            else
                put_cells(brush, row, col, glyph.end);
            to = MAX(to, glyph.doubtful ? glyph.reach : 0);
        }
        col = glyph.end;
    }
}

/* The cell, or if its width is in doubt, a blank that is as wide on every terminal. */
static void put_sure(struct brush *brush, const struct row *row, int col)
{
    struct slot slot = row_at(row, col);

    if (is_doubtful(slot)) {
        buf_put_text(brush->out, slot_width(slot) == 1 ? " " : "\u3000");
        advance(brush, slot_width(slot));
    } else {
        put_cells(brush, row, col, col + slot_width(slot));
    }
}

void brush_wrap(struct brush *brush, int y)
{
    if (y + 1 >= brush->shadow->rows || brush->shadow->lines[y]->wraps)
        return;

    struct row *row = brush->shadow->lines[y];
    const struct row *next = brush->shadow->lines[y + 1];
    int last = row_start_of(row, row->cols - 1);

    brush->link_bytes = 0;
    /* A wide character that did not fit wraps by itself, and leaves no blank in the line. */
    brush_move(brush, y, last);
    if (slot_width(row_at(next, 0)) == 1 || row->used == row->cols)
        put_sure(brush, row, last);
    brush->row = y + 1;
    brush->col = 0;
    put_sure(brush, next, 0);
    if (is_doubtful(row_at(row, last)))
        redraw(brush, y, last, row->cols);
    if (glyph_at(next, 0).doubtful)
        redraw(brush, y + 1, 0, 1);
    row->wraps = true;
}

/* The stamps that the grid gave to new rows mean nothing in a shadow. */
static void unstamp(struct brush *brush, int top, int count)
{
    for (int y = top; y < top + count; y++)
        brush->shadow->lines[y]->stamp = STAMP_NONE;
}

void brush_scroll_off(struct brush *brush, int count)
{
    int rows = brush->shadow->rows;

    brush_style(brush, STYLE_PLAIN);
    brush_move(brush, rows - 1, 0);
    memset(buf_extend(brush->out, (size_t)count), '\n', (size_t)count);
    grid_scroll_up(brush->shadow, 0, rows, count, COLOR_DEFAULT);
    unstamp(brush, rows - count, count);
}

void brush_move_rows(struct brush *brush, int from, int to, int count)
{
    int top = MIN(from, to);
    int distance = MAX(from, to) - top;
    int end = top + distance + count;
    int deleted = to < from ? top : end - distance;
    int inserted = to < from ? end - distance : top;

    /* Deleting lines here and inserting as many there needs no scroll region. */
    brush_style(brush, STYLE_PLAIN);
    brush_move(brush, deleted, 0);
    put_csi(brush->out, distance, 'M');
    brush_move(brush, inserted, 0);
    put_csi(brush->out, distance, 'L');
    (to < from ? grid_scroll_up : grid_scroll_down)(brush->shadow, top, end, distance,
                                                    COLOR_DEFAULT);
    unstamp(brush, inserted, distance);
}

void brush_clear(struct brush *brush)
{
    brush_style(brush, STYLE_PLAIN);
    buf_put_text(brush->out, "\033[H\033[2J");
    brush->row = brush->col = 0;
    grid_clear(brush->shadow, 0, brush->shadow->rows, COLOR_DEFAULT);
    unstamp(brush, 0, brush->shadow->rows);
}
