#include "term/screen.h"

#include "term/width.h"

#define TAB_WIDTH 8

void screen_move(struct term *term, int row, int col)
{
    int top = term->pen.origin ? term->top : 0;
    int end = term->pen.origin ? term->end : term->rows;

    term->pen.row = MAX(top, MIN(row, end - 1));
    term->pen.col = MAX(0, MIN(col, term->cols - 1));
}

void screen_address(struct term *term, int row, int col)
{
    screen_move(term, term->pen.origin ? term->top + row : row, col);
}

void screen_scroll_up(struct term *term, int count)
{
    struct grid *grid = &term->screen->grid;

    count = MIN(count, term->end - term->top);
    if (term->top == 0 && term->screen == &term->main) {
        for (int y = 0; y < count; y++)
            history_push(&term->history, grid->lines[y]);
        term->scrolled += (uint64_t)count;
    }
    grid_scroll_up(grid, term->top, term->end, count, term->pen.style.bg);
}

void screen_index(struct term *term)
{
    term->pen.col = screen_col(term);
    if (term->pen.row == term->end - 1)
        screen_scroll_up(term, 1);
    else if (term->pen.row < term->rows - 1)
        term->pen.row++;
}

void screen_reverse_index(struct term *term)
{
    term->pen.col = screen_col(term);
    if (term->pen.row == term->top)
        grid_scroll_down(&term->screen->grid, term->top, term->end, 1, term->pen.style.bg);
    else if (term->pen.row > 0)
        term->pen.row--;
}

static void wrap(struct term *term)
{
    screen_edit(term)->wraps = true;
    screen_index(term);
    term->pen.col = 0;
}

static uint32_t line_drawing(uint32_t c)
{
    static const uint16_t glyphs[] = u" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

    return c >= '_' && c <= '~' ? glyphs[c - '_'] : c;
}

void screen_print(struct term *term, uint32_t codepoint)
{
    struct pen *pen = &term->pen;

    if (pen->line_drawing[pen->shifted])
        codepoint = line_drawing(codepoint);

    int width = width_of_codepoint(codepoint);
    if (width == 0 && pen->col > 0)
        row_attach(screen_edit(term), pen->col - 1, codepoint);
    if (width <= 0)
        return;
    if (pen->col + width > term->cols) {
        if (term->autowrap)
            wrap(term);
        else
            pen->col = term->cols - width;
    }

    struct row *row = screen_edit(term);
    if (term->insert)
        row_insert(row, pen->col, width, pen->style.bg);
    row_put(row, pen->col, (struct slot){codepoint | (width == 2 ? SLOT_WIDE : 0), pen->style});
    pen->col += width;
    term->last_printed = codepoint;
}

/* Whether text may be written straight into the row. */
static bool prints_plainly(const struct term *term)
{
    return term->autowrap && !term->insert && !term->pen.line_drawing[term->pen.shifted];
}

static slot_vector pen_slot(const struct pen *pen)
{
    return (slot_vector){0, pen->style.fg, pen->style.bg, pen->style.attrs};
}

static inline void put_four(slot_vector *out, const uint8_t *text, slot_vector styled)
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        out[i] = styled | (slot_vector){text[i]};
}

/* The text fits in the row, which is open at the cursor. */
__attribute__((always_inline)) static inline void put_ascii(struct term *term, struct row *row,
                                                            struct span text)
{
    slot_vector styled = pen_slot(&term->pen);
    slot_vector *out = (slot_vector *)row->slots + term->pen.col;
    int end = term->pen.col += (int)text.len;

    term->last_printed = text.data[text.len - 1];
    row_close(row, end);

    /* Writing some slots twice is cheaper than a loop whose end cannot be predicted. */
    if (text.len < 4) {
        out[0] = styled | (slot_vector){text.data[0]};
        out[text.len / 2] = styled | (slot_vector){text.data[text.len / 2]};
        out[text.len - 1] = styled | (slot_vector){text.data[text.len - 1]};
        return;
    }
    put_four(out, text.data, styled);
    for (size_t i = 4; i + 4 < text.len; i += 4)
        put_four(out + i, text.data + i, styled);
    put_four(out + text.len - 4, text.data + text.len - 4, styled);
}

/* Kept apart so that the usual case saves no registers. */
__attribute__((noinline)) static void print_ascii_anyhow(struct term *term, struct span text)
{
    for (size_t at = 0; at < text.len;) {
        screen_print(term, text.data[at++]);

        size_t fits = MIN(text.len - at, (size_t)(term->cols - term->pen.col));
        if (fits && prints_plainly(term)) {
            put_ascii(term, screen_edit(term), span_of(text.data + at, fits));
            at += fits;
        }
    }
}

void screen_print_ascii(struct term *term, struct span text)
{
    struct row *row = screen_edit(term);
    int col = term->pen.col;

    if (prints_plainly(term) && text.len <= (size_t)(term->cols - col) && row_is_open(row, col))
        put_ascii(term, row, text);
    else
        print_ascii_anyhow(term, text);
}

/* Takes a character off UTF-8 that is known to be valid. */
static inline uint32_t decode(const uint8_t **text)
{
    const uint8_t *at = *text;
    uint32_t first = at[0];

    if (first < 0x80) {
        *text += 1;
        return first;
    }
    if (first < 0xE0) {
        *text += 2;
        return (first & 0x1F) << 6 | (at[1] & 0x3F);
    }
    if (first < 0xF0) {
        *text += 3;
        return (first & 0x0F) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3F);
    }
    *text += 4;
    return (first & 0x07) << 18 | (at[1] & 0x3FU) << 12 | (at[2] & 0x3FU) << 6 | (at[3] & 0x3F);
}

/* Writes characters while they have a width and fit in the row; returns where it stopped. */
static const uint8_t *print_within_row(struct term *term, const uint8_t *at, const uint8_t *end)
{
    struct row *row = screen_edit(term);
    slot_vector styled = pen_slot(&term->pen);
    slot_vector *out = (slot_vector *)row->slots;
    int cols = term->cols;
    int col = term->pen.col;
    uint32_t last = term->last_printed;

    if (!row_is_open(row, col))
        return at;
    while (at < end) {
        const uint8_t *next = at;
        uint32_t c = decode(&next);
        int width = width_of_codepoint(c);
        if (width <= 0 || col + width > cols)
            break;
        /* A narrow character overwrites its own tail, which spares a branch. */
        out[col + width - 1] = styled;
        out[col] = styled | (slot_vector){c | (uint32_t)(width - 1) * SLOT_WIDE};
        col += width;
        last = c;
        at = next;
    }
    row_close(row, col);
    term->pen.col = col;
    term->last_printed = last;
    return at;
}

void screen_print_utf8(struct term *term, struct span text)
{
    for (const uint8_t *at = text.data, *end = at + text.len; at < end;) {
        if (prints_plainly(term))
            at = print_within_row(term, at, end);
        if (at < end)
            screen_print(term, decode(&at));
    }
}

void screen_save(struct term *term)
{
    term->screen->saved = term->pen;
}

void screen_restore(struct term *term)
{
    term->pen = term->screen->saved;
    term->pen.row = MIN(term->pen.row, term->rows - 1);
    term->pen.col = MIN(term->pen.col, term->cols);
}

void screen_switch(struct term *term, bool alternate)
{
    term->screen = alternate ? &term->alternate : &term->main;
    term->modes.alt_screen = alternate;
    term->modes.key_flags = term->screen->key_flags;
}

void screen_soft_reset(struct term *term)
{
    term->pen = (struct pen){.row = term->pen.row, .col = term->pen.col};
    term->screen->saved = (struct pen){0};
    term->top = 0;
    term->end = term->rows;
    term->autowrap = term->cursor_visible = true;
    term->insert = term->modes.app_cursor = term->modes.app_keypad = false;
    term->modes.key_flags = term->main.key_flags = term->alternate.key_flags = 0;
    term->main.pushed_key_flags = term->alternate.pushed_key_flags = 0;
    term->modes.other_keys = 0;
}

void screen_reset(struct term *term)
{
    term->modes = (struct term_modes){0};
    term->pen = term->alternate.saved = (struct pen){0};
    term->newline = term->synchronized = term->reports_theme = false;
    term->titles[0][0] = '\0';
    term->pushed_titles = 0;
    term->cursor_shape = CURSOR_DEFAULT;
    term->last_printed = 0;
    screen_switch(term, false);
    screen_soft_reset(term);
    grid_clear(&term->main.grid, 0, term->rows, COLOR_DEFAULT);
    grid_clear(&term->alternate.grid, 0, term->rows, COLOR_DEFAULT);
    for (int col = 0; col < TERM_COLS_MAX; col++)
        term->tabs[col] = col % TAB_WIDTH == 0;
}

const struct row *screen_read(const struct term *term, int row, struct row *scratch)
{
    if (row >= term->rows || row < -term->history.count)
        return NULL;
    if (row >= 0)
        return term->screen->grid.lines[row];
    history_read(&term->history, term->history.count + row, scratch);
    return scratch;
}
