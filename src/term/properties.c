#include "term/properties.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "term/screen.h"
#include "term/width.h"

#define COLS_MAX 24
#define ROWS_MAX 9
#define SCROLLBACK 12
#define VIEWERS 3

/* Output, and the action that follows it. */
struct step {
    struct span output;
    uint8_t action;
    int cols;
    int rows;
};

static bool next_step(struct span *input, struct step *step)
{
    if (!input->len)
        return false;

    const uint8_t *mark = memchr(input->data, PROPERTY_ACTION, input->len);
    uint8_t fields[4] = {0};
    step->output = span_head(*input, mark ? (size_t)(mark - input->data) : input->len);
    if (mark)
        memcpy(fields, mark, MIN(sizeof fields, input->len - step->output.len));
    step->action = fields[1];
    step->cols = TERM_COLS_MIN + fields[2] % (COLS_MAX - 1);
    step->rows = TERM_ROWS_MIN + fields[3] % ROWS_MAX;
    *input = span_skip(*input, step->output.len + sizeof fields);
    return true;
}

PRINTF(1, 2) static bool fault(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    return false;
}

static bool same_cell(struct cell a, struct cell b, int row, int col)
{
    if (a.underline_color != b.underline_color || !extras_same_link(a.link, b.link))
        return fault("row %d, column %d: the links or the underlines' colours differ", row, col);
    return (style_equal(a.style, b.style) && a.width == b.width && strcmp(a.text, b.text) == 0) ||
           fault("row %d, column %d: '%s' (%d wide, %x/%x/%x) against '%s' (%d wide, %x/%x/%x)",
                 row, col, a.text, a.width, a.style.fg, a.style.bg, a.style.attrs, b.text, b.width,
                 b.style.fg, b.style.bg, b.style.attrs);
}

static bool same_rows(const struct term *a, const struct term *b, int from, int to)
{
    struct row scratch[2];
    bool same = true;

    row_init(&scratch[0], a->cols);
    row_init(&scratch[1], b->cols);
    for (int y = from; same && y < to; y++) {
        const struct row *ours = screen_read(a, y, &scratch[0]);
        const struct row *theirs = screen_read(b, y, &scratch[1]);
        /* Past the slots in use, one cell stands for all. */
        int last = MAX(ours ? ours->used : 0, theirs ? theirs->used : 0);
        for (int col = 0; same && col <= last; col++)
            same = same_cell(row_cell(ours, col, &a->extras), row_cell(theirs, col, &b->extras), y,
                             col);
    }
    row_release(&scratch[0]);
    row_release(&scratch[1]);
    return same;
}

static bool same_cursor(struct cursor a, struct cursor b)
{
    return (a.row == b.row && a.col == b.col && a.visible == b.visible && a.shape == b.shape) ||
           fault("the cursors at %d,%d and %d,%d differ", a.row, a.col, b.row, b.col);
}

static bool same_modes(struct term_modes a, struct term_modes b)
{
    return (a.alt_screen == b.alt_screen && a.app_cursor == b.app_cursor &&
            a.app_keypad == b.app_keypad && a.bracketed_paste == b.bracketed_paste &&
            a.focus_events == b.focus_events && a.mouse == b.mouse &&
            a.mouse_encoding == b.mouse_encoding && a.key_flags == b.key_flags &&
            a.other_keys == b.other_keys) ||
           fault("the modes differ");
}

bool property_same_screen(const struct term *a, const struct term *b)
{
    if (term_size(a).cols != term_size(b).cols || term_size(a).rows != term_size(b).rows)
        return fault("the sizes differ");
    if (strcmp(term_title(a), term_title(b)) != 0)
        return fault("the titles differ");
    return same_rows(a, b, 0, term_size(a).rows) && same_cursor(term_cursor(a), term_cursor(b)) &&
           same_modes(term_modes(a), term_modes(b));
}

/* The length of the first of the blank-separated forms that `text` starts with, or 0. In a form,
 * E is ESC, _ is a blank, # is any parameters, and * is any text without a control. */
static size_t match(struct span text, const char *forms)
{
    size_t at = 0;

    for (; *forms && *forms != ' '; forms++) {
        if (*forms == '#') {
            while (at < text.len && text.data[at] >= '0' && text.data[at] <= ';')
                at++;
        } else if (*forms == '*') {
            while (at < text.len && text.data[at] >= ' ' && text.data[at] != 0x7F &&
                   !(text.data[at] == 0xC2 && text.data[at + 1] < 0xA0))
                at++;
        } else if (at < text.len && text.data[at] == (*forms == 'E'   ? '\033'
                                                      : *forms == '_' ? ' '
                                                                      : *forms)) {
            at++;
        } else {
            forms += strcspn(forms, " ");
            if (!*forms)
                return 0;
            at = 0;
        }
    }
    return at;
}

static size_t match_link(struct span paint)
{
    size_t len = match(paint, "E]8;id=*E\\");
    struct span link = span_skip(span_head(paint, len), strlen("\033]8;"));

    span_take(&link, ';');
    link = span_take(&link, ':');
    for (const char *const *scheme = (const char *const[]){"http", "https", "mailto", NULL};
         *scheme; scheme++)
        if (link.len == strlen(*scheme) && !strncasecmp((const char *)link.data, *scheme, link.len))
            return len;
    return match(paint, "E]8;;E\\");
}

bool property_is_safe(struct span paint, bool for_terminal)
{
    static const char drawing[] = "E[#H E[#m E[K \r \n E[2J E[#_q E[?7h E[?7l E[?25h E[?25l "
                                  "E[?6l E[r E[4l E(B \017";
    static const char viewing[] = "E[#L E[#M E[3J E= E> \a E[?1h E[?1l E[?9h E[?9l "
                                  "E[?1049h E[?1049l E[?2004h E[?2004l E[?100#h E[?100#l "
                                  "E[?1015h E[?1015l E[9#K";

    if (!utf8_is_valid(paint))
        return fault("paint is not UTF-8");
    while (paint.len) {
        struct span rest = paint;
        if (width_of_codepoint(utf8_next(&rest)) < 0) {
            size_t len = match(paint, drawing);
            if (!len)
                len = for_terminal ? match_link(paint) : match(paint, viewing);
            if (!len)
                return fault("paint holds byte %#x, then '%.*s'", paint.data[0],
                             (int)MIN(rest.len, 8), rest.len ? (const char *)rest.data : "");
            rest = span_skip(paint, len);
        }
        paint = rest;
    }
    return true;
}

static bool is_well_formed(const struct term *term)
{
    struct term_size size = term_size(term);
    struct cursor cursor = term_cursor(term);

    for (int row = -term_scrollback(term); row < size.rows; row++) {
        bool tail_due = false;
        for (int col = 0; col <= size.cols; col++) {
            struct cell cell = term_cell(term, row, col);
            if (tail_due != (cell.width == 0))
                return fault("half a wide character at row %d, column %d", row, col);
            tail_due = cell.width == 2;
        }
    }
    return (cursor.row >= 0 && cursor.row < size.rows && cursor.col >= 0 &&
            cursor.col < size.cols && term_scrollback(term) <= SCROLLBACK) ||
           fault("the cursor or the scrollback is out of bounds");
}

bool property_splits_agree(struct span input)
{
    struct term *whole = term_new(COLS_MAX, ROWS_MAX, SCROLLBACK);
    struct term *split = term_new(COLS_MAX, ROWS_MAX, SCROLLBACK);
    struct buf replies[2] = {0};
    struct step step;

    /* Holding frames back changes nothing but when they show. */
    term_hold_frames(split);
    while (next_step(&input, &step)) {
        size_t piece = 1 + step.action / 4 % 8;
        term_feed(whole, step.output);
        for (struct span rest = step.output; rest.len; rest = span_skip(rest, piece))
            term_feed(split, span_head(rest, piece));
        if (step.action % 4 == 1) {
            term_resize(whole, step.cols, step.rows);
            term_resize(split, step.cols, step.rows);
        }
    }
    term_end_frame(split);
    term_take_replies(whole, &replies[0]);
    term_take_replies(split, &replies[1]);

    bool good = is_well_formed(whole) && property_same_screen(whole, split) &&
                same_rows(whole, split, -term_scrollback(whole), 0);
    if (!span_equal(buf_span(&replies[0]), buf_span(&replies[1])) ||
        replies[0].len > TERM_REPLIES_MAX || strpbrk(buf_text(&replies[0]), "\r\n"))
        good = fault("the replies differ, are too long, or hold a line end");
    replies[0].len = replies[1].len = 0;
    if (term_take_copy(whole, &replies[0]) != term_take_copy(split, &replies[1]) ||
        !span_equal(buf_span(&replies[0]), buf_span(&replies[1])) ||
        strcmp(term_notice(whole), term_notice(split)) != 0)
        good = fault("the clipboards or the notifications differ");
    buf_free(&replies[0]);
    buf_free(&replies[1]);
    term_free(whole);
    term_free(split);
    return good;
}

struct audience {
    struct term *owner;
    struct painter *painter;
    struct term *viewers[VIEWERS];
    struct buf paint;
};

static bool show(struct audience *room, struct term *viewer)
{
    struct term_size size = painter_size(room->painter);

    term_resize(viewer, size.cols, size.rows);
    term_feed(viewer, buf_span(&room->paint));
    return property_is_safe(buf_span(&room->paint), false) &&
           property_same_screen(room->owner, viewer);
}

static bool paint_all(struct audience *room)
{
    room->paint.len = 0;
    painter_update(room->painter, room->owner, &room->paint);
    for (int i = 0; i < VIEWERS; i++)
        if (!show(room, room->viewers[i]))
            return false;
    return !painter_update(room->painter, room->owner, &room->paint) ||
           fault("a quiet screen is painted again");
}

/* The viewer has first been fed raw output, which leaves it in any state. */
static bool rejoin(struct audience *room, const struct step *step, bool fresh)
{
    struct term *viewer = room->viewers[step->cols % VIEWERS];

    term_feed(viewer, step->output);
    room->paint.len = 0;
    painter_snapshot(room->painter, fresh ? room->owner : NULL, &room->paint);
    return show(room, viewer) && (!fresh || same_rows(room->owner, viewer, -SCROLLBACK, 0));
}

bool property_viewers_agree(struct span input)
{
    struct audience room = {term_new(COLS_MAX, ROWS_MAX, SCROLLBACK), painter_new()};
    struct step step;
    bool good = true;

    for (int i = 0; i < VIEWERS; i++)
        room.viewers[i] = term_new(COLS_MAX - i, ROWS_MAX - i, SCROLLBACK);
    while (good && next_step(&input, &step)) {
        int action = step.action % 8;
        term_feed(room.owner, step.output);
        if (action == 1)
            term_resize(room.owner, step.cols, step.rows);
        else
            good = paint_all(&room) && (action < 6 || rejoin(&room, &step, action == 7));
    }
    good = good && paint_all(&room);
    for (int i = 0; i < VIEWERS; i++)
        term_free(room.viewers[i]);
    buf_free(&room.paint);
    painter_free(room.painter);
    term_free(room.owner);
    return good;
}

/* Whether the emulator, which counts code points, gives the cell the place and width that the
 * canvas did. `*adrift` is the last code point of the cell before, if that one failed. */
static bool is_measured_alike(struct cell cell, uint32_t *adrift)
{
    struct span text = span_text(cell.text);
    uint32_t c = utf8_next(&text);
    bool alike = width_of_codepoint(c) == cell.width && !(*adrift && width_joins(*adrift, c));

    while (text.len) {
        c = utf8_next(&text);
        alike &= width_of_codepoint(c) == 0;
    }
    *adrift = alike ? 0 : c;
    return alike;
}

static bool shows_canvas(const struct term *real, const struct canvas *canvas,
                         enum color_depth depth)
{
    struct term_size size = canvas_size(canvas);

    for (int row = 0; row < size.rows; row++) {
        uint32_t adrift = 0;
        for (int col = 0; col < size.cols;) {
            struct cell cell = canvas_cell(canvas, row, col);
            cell.style = color_reduce(cell.style, depth);
            if (depth > COLOR_DEPTH_256 && cell.style.attrs & ATTR_UNDERLINE_MASK)
                cell.style.attrs = (cell.style.attrs & ~ATTR_UNDERLINE_MASK) | ATTR_UNDERLINE;
            cell.underline_color = color_reduce((struct style){cell.underline_color}, depth).fg;
            if (depth > COLOR_DEPTH_256)
                cell.underline_color = COLOR_DEFAULT;
            if (!cell.width)
                return fault("the canvas has half a wide character");
            if (is_measured_alike(cell, &adrift) &&
                !same_cell(cell, term_cell(real, row, col), row, col))
                return false;
            col += cell.width;
        }
    }
    return same_cursor(canvas_cursor(canvas), term_cursor(real)) &&
           same_modes(term_modes(real), (struct term_modes){0}) &&
           (!term_scrolled(real) || fault("the terminal scrolled"));
}

static void draw_step(struct canvas *canvas, struct term *viewer, const struct step *step)
{
    struct style style = {COLOR_INDEX(step->action), step->rows % 2 ? COLOR_RGB(0x304050) : 0};
    struct rect area = {step->rows - 3, step->cols - 5, 1 + step->action % 7, step->action % 29};

    term_feed(viewer, step->output);
    canvas_set_cursor(canvas, term_cursor(viewer));
    if (step->action % 16 == 4)
        canvas_set_wraps(canvas, area.row);
    if (step->action % 32 == 6)
        canvas_clear(canvas, style);
    else if (step->action % 8 == 2)
        canvas_restyle(canvas, area, style);
    else if (step->action % 8 == 3)
        canvas_fill(canvas, area, step->rows % 3 ? "─" : "日", style);
    else if (step->action % 2)
        canvas_blit(canvas, area, viewer, -1, step->action % 3, style);
    else
        canvas_text(canvas, area.row, area.col, COLS_MAX, step->output, style);
}

bool property_draws_cells(struct span input)
{
    struct term *viewer = term_new(COLS_MAX, ROWS_MAX, SCROLLBACK);
    struct term *real = term_new(COLS_MAX - 4, ROWS_MAX - 3, 0);
    struct canvas *canvas = canvas_new(COLS_MAX - 4, ROWS_MAX - 3);
    struct painter *painter = painter_new();
    enum color_depth depth = COLOR_DEPTH_TRUE;
    struct buf out = {0};
    struct step step;
    bool good = true;

    painter_allow_extras(painter, true);
    while (good && next_step(&input, &step)) {
        if (step.action >= 248)
            depth = (enum color_depth)(step.action % 4);
        draw_step(canvas, viewer, &step);
        out.len = 0;
        painter_draw(painter, canvas, depth, &out);
        term_feed(real, buf_span(&out));
        good = property_is_safe(buf_span(&out), true) && shows_canvas(real, canvas, depth);
    }
    buf_free(&out);
    painter_free(painter);
    canvas_free(canvas);
    term_free(real);
    term_free(viewer);
    return good;
}
