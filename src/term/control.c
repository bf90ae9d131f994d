#include "term/control.h"

#include "term/enclose.h"
#include "term/width.h"

#define SHIFT_OUT 0x0E
#define SHIFT_IN 0x0F

typedef void handler(struct term *term, const struct sequence *sequence);

static int amount(const struct sequence *sequence)
{
    return sequence_param(sequence, 0, 1);
}

static void tab(struct term *term, int count, int step)
{
    int last = step > 0 ? term->cols - 1 : 0;
    int col = screen_col(term);

    if (col == last)
        return;
    while (count > 0 && col != last) {
        col += step;
        count -= term->tabs[col];
    }
    term->pen.col = col;
}

/* It climbs back over a wrap, as in tmux, so that the kernel's line editing can erase there. */
static void backspace(struct term *term)
{
    struct pen *pen = &term->pen;

    if (pen->col > 0)
        pen->col = screen_col(term) - 1;
    else if (pen->row > term->top && term->screen->grid.lines[pen->row - 1]->wraps)
        screen_move(term, pen->row - 1, term->cols - 1);
}

void control_c0(struct term *term, uint8_t byte)
{
    switch (byte) {
    case '\a':
        term->bells++;
        break;
    case '\b':
        backspace(term);
        break;
    case '\t':
        tab(term, 1, 1);
        break;
    case '\n':
    case '\v':
    case '\f':
        screen_index(term);
        if (term->newline)
            term->pen.col = 0;
        break;
    case '\r':
        term->pen.col = 0;
        break;
    case SHIFT_OUT:
    case SHIFT_IN:
        term->pen.shifted = byte == SHIFT_OUT;
        break;
    default:
        break;
    }
}

void control_escape(struct term *term, uint8_t intermediate, uint8_t final)
{
    if (intermediate == '(' || intermediate == ')')
        term->pen.line_drawing[intermediate == ')'] = final == '0';
    if (intermediate)
        return;

    switch (final) {
    case '7':
        screen_save(term);
        break;
    case '8':
        screen_restore(term);
        break;
    case '=':
    case '>':
        term->modes.app_keypad = final == '=';
        break;
    case 'D':
        screen_index(term);
        break;
    case 'E':
        screen_index(term);
        term->pen.col = 0;
        break;
    case 'H':
        term->tabs[screen_col(term)] = true;
        break;
    case 'M':
        screen_reverse_index(term);
        break;
    case 'c':
        screen_reset(term);
        break;
    default:
        break;
    }
}

static void cursor_up(struct term *term, const struct sequence *sequence)
{
    int top = term->pen.row >= term->top ? term->top : 0;

    screen_move(term, MAX(term->pen.row - amount(sequence), top), term->pen.col);
}

static void cursor_down(struct term *term, const struct sequence *sequence)
{
    int end = term->pen.row < term->end ? term->end : term->rows;

    screen_move(term, MIN(term->pen.row + amount(sequence), end - 1), term->pen.col);
}

static void cursor_right(struct term *term, const struct sequence *sequence)
{
    screen_move(term, term->pen.row, term->pen.col + amount(sequence));
}

static void cursor_left(struct term *term, const struct sequence *sequence)
{
    screen_move(term, term->pen.row, screen_col(term) - amount(sequence));
}

static void next_line(struct term *term, const struct sequence *sequence)
{
    cursor_down(term, sequence);
    term->pen.col = 0;
}

static void previous_line(struct term *term, const struct sequence *sequence)
{
    cursor_up(term, sequence);
    term->pen.col = 0;
}

static void go_to_column(struct term *term, const struct sequence *sequence)
{
    screen_move(term, term->pen.row, amount(sequence) - 1);
}

static void go_to_row(struct term *term, const struct sequence *sequence)
{
    screen_address(term, amount(sequence) - 1, term->pen.col);
}

static void go_to(struct term *term, const struct sequence *sequence)
{
    screen_address(term, amount(sequence) - 1, sequence_param(sequence, 1, 1) - 1);
}

static void tab_right(struct term *term, const struct sequence *sequence)
{
    tab(term, amount(sequence), 1);
}

static void tab_left(struct term *term, const struct sequence *sequence)
{
    tab(term, amount(sequence), -1);
}

static void clear_tabs(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == 0)
        term->tabs[screen_col(term)] = false;
    else if (sequence->params[0] == 3)
        memset(term->tabs, 0, sizeof term->tabs);
}

/* With a wrap pending, erasing to the right spares the last character: grep --color does that. */
static void erase_line(struct term *term, const struct sequence *sequence)
{
    int part = sequence->params[0];

    if (part <= 2)
        row_erase(screen_edit(term), part == 0 ? term->pen.col : 0,
                  part == 1 ? term->pen.col + 1 : term->cols, term->pen.style.bg);
    else
        enclosed_take(term, sequence);
}

static void erase_display(struct term *term, const struct sequence *sequence)
{
    int part = sequence->params[0];

    if (part <= 2) {
        erase_line(term, sequence);
        grid_clear(&term->screen->grid, part == 0 ? term->pen.row + 1 : 0,
                   part == 1 ? term->pen.row : term->rows, term->pen.style.bg);
    } else if (part == 3) {
        history_clear(&term->history);
        term->history_clears++;
    }
}

static void erase_chars(struct term *term, const struct sequence *sequence)
{
    int col = term->pen.col = screen_col(term);

    row_erase(screen_edit(term), col, col + amount(sequence), term->pen.style.bg);
}

static void insert_chars(struct term *term, const struct sequence *sequence)
{
    term->pen.col = screen_col(term);
    row_insert(screen_edit(term), term->pen.col, amount(sequence), term->pen.style.bg);
}

static void delete_chars(struct term *term, const struct sequence *sequence)
{
    term->pen.col = screen_col(term);
    row_delete(screen_edit(term), term->pen.col, amount(sequence), term->pen.style.bg);
}

static bool is_in_region(const struct term *term)
{
    return term->pen.row >= term->top && term->pen.row < term->end;
}

static void insert_lines(struct term *term, const struct sequence *sequence)
{
    if (!is_in_region(term))
        return;
    grid_scroll_down(&term->screen->grid, term->pen.row, term->end, amount(sequence),
                     term->pen.style.bg);
    term->pen.col = 0;
}

static void delete_lines(struct term *term, const struct sequence *sequence)
{
    if (!is_in_region(term))
        return;
    grid_scroll_up(&term->screen->grid, term->pen.row, term->end, amount(sequence),
                   term->pen.style.bg);
    term->pen.col = 0;
}

static void scroll_up(struct term *term, const struct sequence *sequence)
{
    screen_scroll_up(term, amount(sequence));
}

static void scroll_down(struct term *term, const struct sequence *sequence)
{
    /* With more parameters it is xterm's highlight tracking. */
    if (sequence->count == 1)
        grid_scroll_down(&term->screen->grid, term->top, term->end, amount(sequence),
                         term->pen.style.bg);
}

/* At most a row's worth, and one insertion, or a few bytes could cost a great deal. */
static void repeat(struct term *term, const struct sequence *sequence)
{
    int count = MIN(amount(sequence), term->cols);
    int width = width_of_codepoint(term->last_printed);
    bool insert = term->insert;

    if (width <= 0)
        return;
    if (insert && term->pen.col < term->cols)
        row_insert(screen_edit(term), term->pen.col, count * width, term->pen.style.bg);
    term->insert = false;
    while (count--)
        screen_print(term, term->last_printed);
    term->insert = insert;
}

static void set_region(struct term *term, const struct sequence *sequence)
{
    int top = amount(sequence) - 1;
    int end = MIN(sequence_param(sequence, 1, term->rows), term->rows);

    if (end - top < 2)
        return;
    term->top = top;
    term->end = end;
    screen_address(term, 0, 0);
}

static void save(struct term *term, UNUSED const struct sequence *sequence)
{
    screen_save(term);
}

static void restore(struct term *term, UNUSED const struct sequence *sequence)
{
    screen_restore(term);
}

static void soft_reset(struct term *term, UNUSED const struct sequence *sequence)
{
    screen_soft_reset(term);
}

static void set_cursor_shape(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] <= CURSOR_BAR)
        term->cursor_shape = (enum cursor_shape)sequence->params[0];
}

static void window(struct term *term, const struct sequence *sequence)
{
    bool is_for_icon = sequence_param(sequence, 1, 0) == 1;

    if ((sequence->params[0] == 22 || sequence->params[0] == 23) && !is_for_icon)
        osc_stack_title(term, sequence->params[0] == 22);
    else
        query_window(term, sequence);
}

/* By final byte. */
static handler *const plain[128] = {
    ['@'] = insert_chars, ['A'] = cursor_up,    ['B'] = cursor_down,    ['C'] = cursor_right,
    ['D'] = cursor_left,  ['E'] = next_line,    ['F'] = previous_line,  ['G'] = go_to_column,
    ['H'] = go_to,        ['I'] = tab_right,    ['J'] = erase_display,  ['K'] = erase_line,
    ['L'] = insert_lines, ['M'] = delete_lines, ['P'] = delete_chars,   ['S'] = scroll_up,
    ['T'] = scroll_down,  ['X'] = erase_chars,  ['Z'] = tab_left,       ['`'] = go_to_column,
    ['a'] = cursor_right, ['b'] = repeat,       ['c'] = query_identity, ['d'] = go_to_row,
    ['e'] = cursor_down,  ['f'] = go_to,        ['g'] = clear_tabs,     ['h'] = modes_set,
    ['l'] = modes_reset,  ['m'] = sgr_apply,    ['n'] = query_status,   ['r'] = set_region,
    ['s'] = save,         ['t'] = window,       ['u'] = restore,
};

static const struct {
    uint8_t prefix;
    uint8_t intermediate;
    uint8_t final;
    handler *run;
} marked[] = {
    {'?', 0, 'h', modes_set},
    {'?', 0, 'l', modes_reset},
    {'?', 0, 'J', erase_display},
    {'?', 0, 'K', erase_line},
    {'?', 0, 'n', query_status},
    {'>', 0, 'c', query_identity},
    {'>', 0, 'q', query_version},
    {'?', '$', 'p', query_mode},
    {0, '$', 'p', query_mode},
    {0, ' ', 'q', set_cursor_shape},
    {0, '!', 'p', soft_reset},
    {'=', 0, 'u', key_modes_set},
    {'>', 0, 'u', key_modes_push},
    {'<', 0, 'u', key_modes_pop},
    {'?', 0, 'u', query_key_flags},
    {'>', 0, 'm', key_modes_set_other_keys},
    {'>', 0, 'n', key_modes_end_other_keys},
    {'?', 0, 'm', query_other_keys},
};

void control_csi(struct term *term, const struct sequence *sequence, uint8_t final)
{
    if (!sequence->prefix && !sequence->intermediate) {
        if (plain[final])
            plain[final](term, sequence);
        return;
    }
    for (size_t i = 0; i < COUNT(marked); i++)
        if (marked[i].final == final && marked[i].prefix == sequence->prefix &&
            marked[i].intermediate == sequence->intermediate)
            marked[i].run(term, sequence);
}
