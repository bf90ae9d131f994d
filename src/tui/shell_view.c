/* The pane that shows the shared shell, and the keys that go to it. */
#include "base/clock.h"
#include "room/custody.h"
#include "tui/internal.h"

static bool shows_guesses(const struct tui *tui)
{
    return tui->shell.predictor.echo_ms >= tui->preferences.predict_above_ms;
}

void shell_view_send(struct tui *tui, const struct input *input)
{
    const struct term *term = client_screen(tui->client);
    struct buf bytes = {0};
    struct why why;

    if (!keys_encode(input, term ? term_modes(term) : (struct term_modes){0}, &bytes))
        goto out;
    if (input->kind != INPUT_FOCUS)
        programs_expect_keys(tui);
    if (client_keys(tui->client, buf_span(&bytes), &why)) {
        tui_toast(tui, "%s", why.text);
        goto out;
    }
    if (input->kind == INPUT_KEY || input->kind == INPUT_PASTE)
        tui->last_shell_key = clock_now();
    if (tui->shell.is_panned && (input->kind == INPUT_KEY || input->kind == INPUT_PASTE)) {
        tui->shell.is_panned = false;
        tui_touch(tui, STALE_ALL);
    }
    if (tui->shell.back && input->kind != INPUT_FOCUS)
        shell_view_scroll(tui, -tui->shell.back);
    if (term && !custody_is_ours(tui->room)) {
        predict_input(&tui->shell.predictor, term, input, clock_now());
        if (shows_guesses(tui))
            tui_touch(tui, STALE_SHELL);
    }
out:
    buf_free_wiped(&bytes);
}

/* How far back there is to go: a smaller pane first uncovers the top of the screen. */
static int depth(const struct tui *tui, const struct term *term)
{
    return tui->shell.top + (term_modes(term).alt_screen ? 0 : term_scrollback(term));
}

void shell_view_scroll(struct tui *tui, int lines)
{
    const struct term *term = client_screen(tui->client);

    /* Forward from the present lies whatever a smaller pane hides at the bottom. */
    if (term && lines < 0 && !tui->shell.back)
        shell_view_pan(tui, -lines, 0);
    else if (term)
        tui->shell.back = MAX(0, MIN(tui->shell.back + lines, depth(tui, term)));
    if (lines > 0)
        client_need_scrollback(tui->client, TERM_SCROLLBACK_MAX, NULL);
    tui_touch(tui, STALE_ALL);
}

static int within(int start, int shown, int whole)
{
    return MAX(0, MIN(start, whole - shown));
}

void shell_view_pan(struct tui *tui, int rows, int cols)
{
    const struct term *term = client_screen(tui->client);
    struct shell_view *view = &tui->shell;

    if (!term)
        return;
    int top = within(view->top + rows, tui->layout.shell.rows, term_size(term).rows);
    int left = within(view->left + cols, tui->layout.shell.cols, term_size(term).cols);
    view->is_panned |= top != view->top || left != view->left;
    view->top = top;
    view->left = left;
    tui_touch(tui, STALE_ALL);
}

static bool is_cropped(const struct tui *tui, const struct term *term, struct rect pane)
{
    /* A shell of ours is only covered while the input bar has grown. */
    int rows = custody_is_ours(tui->room) ? MAX(pane.rows, tui->layout.shell_size.rows) : pane.rows;

    return term && !rect_is_empty(pane) &&
           (term_size(term).cols > pane.cols || term_size(term).rows > rows);
}

bool shell_view_is_cropped(const struct tui *tui)
{
    return is_cropped(tui, client_screen(tui->client), tui->layout.shell);
}

/* Arrows point to what is hidden. */
static void write_size(const struct tui *tui, struct pen *pen, const struct shell_view *view,
                       const struct term *term, struct rect pane)
{
    struct term_size size = term_size(term);

    if (is_cropped(tui, term, pane))
        pen_write_right(pen, tui->theme->warning, " %s%s%s%s part of %dx%d ", view->left ? "←" : "",
                        view->top ? "↑" : "", view->top + pane.rows < size.rows ? "↓" : "",
                        view->left + pane.cols < size.cols ? "→" : "", size.cols, size.rows);
    else if (tui->layout.titled)
        pen_write_right(pen, tui->theme->muted, " %dx%d ", size.cols, size.rows);
}

void shell_view_write_place(const struct tui *tui, struct pen *pen)
{
    const struct term *term = client_screen(tui->client);

    if (tui->shell.back)
        pen_write_right(pen, tui->theme->warning, " ↑ %d lines back ", tui->shell.back);
    if (term && (!tui->shell.back || term_size(term).cols > tui->layout.shell.cols))
        write_size(tui, pen, &tui->shell, term, tui->layout.shell);
}

/* Lines that scroll off, or that fill a gap further down, move what is being read. */
static void keep_place(struct tui *tui, const struct term *term)
{
    struct shell_view *view = &tui->shell;
    struct term_growth growth = term_growth(term);
    int scrolled = (int)MIN(term_scrolled(term) - view->scrolled, TERM_SCROLLBACK_MAX);
    int grown =
        (int)MAX(-TERM_SCROLLBACK_MAX, MIN(growth.lines - view->growth, TERM_SCROLLBACK_MAX));

    view->growth = growth.lines;
    if (view->has_found) {
        view->found -= scrolled + (scrolled - view->found > growth.newer ? grown : 0);
        view->has_found = view->found >= -term_scrollback(term);
    }
    if (!view->back)
        return;
    view->back += scrolled;
    if (view->back - view->top - tui->layout.shell.rows >= growth.newer)
        view->back += grown;
    view->back = MAX(0, MIN(view->back, depth(tui, term)));
}

void shell_view_follow(struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    struct shell_view *view = &tui->shell;

    if (!term)
        return;

    struct term_size size = term_size(term);
    bool is_first = !view->size.cols;
    bool wants_motion = term_modes(term).mouse == MOUSE_MODE_MOTION;
    if (size.cols != view->size.cols || size.rows != view->size.rows ||
        wants_motion != view->wants_motion) {
        predict_reset(&view->predictor);
        tui_touch(tui, STALE_ALL);
    }
    if (view->back)
        tui_touch(tui, STALE_ALL);
    keep_place(tui, term);
    tui->rings |= tui->focus == FOCUS_SHELL && !is_first && term_bells(term) != view->bells;
    view->size = size;
    view->wants_motion = wants_motion;
    view->scrolled = term_scrolled(term);
    view->bells = term_bells(term);
    shell_search_follow(tui);
    programs_follow(tui, term);
    predict_screen(&view->predictor, term, clock_now());
    /* The arrows change as the part that is shown follows the cursor. */
    tui_touch(tui, shell_view_is_cropped(tui) ? STALE_ALL : STALE_SHELL);
}

/* Moves the start of the part that is shown no further than the cursor needs. */
static int keep_in_view(int start, int shown, int whole, int cursor)
{
    return within(MAX(cursor - shown + 1, MIN(start, cursor)), shown, whole);
}

static void crop(struct shell_view *view, const struct term *term, struct rect pane)
{
    struct term_size size = term_size(term);
    struct cursor cursor = term_cursor(term);

    if (view->is_panned) {
        view->top = within(view->top, pane.rows, size.rows);
        view->left = within(view->left, pane.cols, size.cols);
        return;
    }
    /* A hidden cursor is wherever the program last drew. */
    if (!cursor.visible)
        cursor = (struct cursor){view->top, view->left};
    view->top = keep_in_view(view->top, pane.rows, size.rows, cursor.row);
    /* Lines are read from their start, so that is shown whenever the cursor allows it. */
    view->left =
        keep_in_view(cursor.col < pane.cols ? 0 : view->left, pane.cols, size.cols, cursor.col);
}

void shell_view_draw_beside(struct tui *tui)
{
    const struct term *term = client_shell_screen(tui->client, tui->tabs.beside);
    struct shell_view *view = &tui->beside;
    struct rect pane = tui->layout.beside;

    canvas_fill(tui->canvas, tui->layout.between, "│", tui->theme->border);
    if (term) {
        crop(view, term, pane);
        canvas_blit(tui->canvas, pane, term, view->top, view->left, tui->theme->text);
    }
    if (!tui->layout.titled)
        return;
    struct pen pen = panes_rule(tui, pane, false);
    if (term)
        write_size(tui, &pen, view, term, pane);
    tabs_write_one(tui, &pen, custody_shell(tui->room, tui->tabs.beside), false);
}

void shell_view_draw(struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    struct shell_view *view = &tui->shell;
    struct rect pane = tui->layout.shell;

    if (!term || rect_is_empty(pane))
        return;
    if (!view->back)
        crop(view, term, pane);

    int top = view->top - view->back;
    struct cursor cursor = term_cursor(term);
    canvas_blit(tui->canvas, pane, term, top, view->left, tui->theme->text);
    shell_search_draw(tui);
    if (shows_guesses(tui))
        cursor = predict_draw(&view->predictor, term, tui->canvas, pane, top, view->left,
                              tui->theme->text);
    cursor.row += pane.row - top;
    cursor.col += pane.col - view->left;
    cursor.visible &= rect_holds(pane, cursor.row, cursor.col);
    if (tui->focus == FOCUS_SHELL) {
        canvas_set_cursor(tui->canvas, cursor);
    } else if (cursor.visible) {
        /* The terminal's one cursor is in the input bar, so this one is a cell. */
        struct style style = canvas_cell(tui->canvas, cursor.row, cursor.col).style;
        style.attrs ^= ATTR_REVERSE;
        style.fg = tui->theme->muted.fg;
        canvas_restyle(tui->canvas, (struct rect){cursor.row, cursor.col, 1, 1}, style);
    }
}
