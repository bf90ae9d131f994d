/* The mouse: scrolling, focus, the divider, selecting, and what is passed on to the shell. */
#include "base/text.h"
#include "tui/internal.h"
#include "tui/tty.h"

#define WHEEL_ROWS 3
#define WHEEL_COLS 8

static bool overflows(const struct transcript *transcript, struct rect area)
{
    return transcript_rows(transcript, area.cols, area.rows) > area.rows;
}

/* While there is nothing to scroll or click, or only an invite to hand on, the terminal's own
 * selection is of more use. */
enum mouse_mode pointer_mode(const struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    bool is_useful = tui->sheet.title ? tui->sheet.diff || tui->sheet.is_glance ||
                                            overflows(&tui->sheet.text, sheet_area(tui))
                                      : term || tabs_count(tui) > 1 ||
                                            (rect_is_empty(tui->layout.banner) &&
                                             overflows(&tui->chat, panes_chat_area(tui)));

    if (!tui->preferences.mouse || !is_useful)
        return MOUSE_MODE_OFF;
    return term && tui->focus == FOCUS_SHELL && term_modes(term).mouse == MOUSE_MODE_MOTION
               ? MOUSE_MODE_MOTION
               : MOUSE_MODE_DRAG;
}

static struct mouse kept_within(struct mouse mouse, struct rect area)
{
    mouse.row = MAX(area.row, MIN(mouse.row, area.row + area.rows - 1));
    mouse.col = MAX(area.col, MIN(mouse.col, area.col + area.cols - 1));
    return mouse;
}

static bool is_wheel(struct mouse mouse)
{
    return mouse.button >= MOUSE_WHEEL_UP && mouse.button <= MOUSE_WHEEL_RIGHT;
}

static bool is_for_program(const struct tui *tui, struct mouse mouse)
{
    const struct term *term = client_screen(tui->client);

    return term && tui->focus == FOCUS_SHELL && !tui->shell.back && !(mouse.mods & MOD_SHIFT) &&
           rect_holds(tui->layout.shell, mouse.row, mouse.col) &&
           (term_modes(term).mouse || (is_wheel(mouse) && term_modes(term).alt_screen));
}

static void pass_on(struct tui *tui, struct mouse mouse)
{
    const struct term *term = client_screen(tui->client);
    struct rect pane = tui->layout.shell;

    if (!term)
        return;
    mouse.row += tui->shell.top - pane.row;
    mouse.col += tui->shell.left - pane.col;
    mouse = kept_within(mouse, (struct rect){0, 0, term_size(term).rows, term_size(term).cols});
    shell_view_send(tui, &(struct input){INPUT_MOUSE, .mouse = mouse});
}

static void scroll(struct tui *tui, struct mouse mouse)
{
    int rows = mouse.button == MOUSE_WHEEL_UP     ? WHEEL_ROWS
               : mouse.button == MOUSE_WHEEL_DOWN ? -WHEEL_ROWS
                                                  : 0;

    /* Few mice have a wheel that goes sideways, so any modifier turns the other. */
    bool is_sideways = !rows || mouse.mods;
    bool is_back = rows > 0 || mouse.button == MOUSE_WHEEL_LEFT;

    if (tui->sheet.title)
        sheet_scroll(tui, rows);
    else if (rect_holds(tui->layout.beside, mouse.row, mouse.col))
        tui_toast(tui, "Click that shell first, to scroll it");
    else if (rect_holds(tui->layout.shell, mouse.row, mouse.col) && is_sideways &&
             shell_view_is_cropped(tui))
        shell_view_pan(tui, 0, is_back ? -WHEEL_COLS : WHEEL_COLS);
    else if (rect_holds(tui->layout.shell, mouse.row, mouse.col))
        shell_view_scroll(tui, rows);
    else if (!rect_is_empty(tui->layout.chat))
        transcript_scroll(&tui->chat, panes_chat_area(tui), rows);
}

/* The part of one row of the screen that is selected. */
static struct rect selected(const struct drag *drag, int row)
{
    bool is_forward = drag->from.row < drag->to.row ||
                      (drag->from.row == drag->to.row && drag->from.col <= drag->to.col);
    struct mouse first = is_forward ? drag->from : drag->to;
    struct mouse last = is_forward ? drag->to : drag->from;
    int start = row == first.row ? first.col : drag->pane.col;
    int end = row == last.row ? last.col + 1 : drag->pane.col + drag->pane.cols;

    return (struct rect){row, start, row >= first.row && row <= last.row, end - start};
}

void pointer_draw_selection(const struct tui *tui)
{
    const struct drag *drag = &tui->drag;

    for (int y = 0; drag->kind == DRAG_SELECTION && y < drag->pane.rows; y++)
        canvas_restyle(tui->canvas, selected(drag, drag->pane.row + y),
                       style_with(tui->theme->text, ATTR_REVERSE));
}

static bool is_wrap_mark(const struct tui *tui, int row, int col)
{
    return tui->sheet.diff && col == 0 &&
           strcmp(canvas_cell(tui->canvas, row, col).text, DIFF_VIEW_WRAP_MARK) == 0;
}

/* Whether the text on this row of the dragged pane goes on in the next row. */
static bool runs_on(const struct tui *tui, int row)
{
    const struct term *term = client_screen(tui->client);
    struct rect pane = tui->drag.pane;

    if (tui->sheet.diff)
        return is_wrap_mark(tui, row + 1, 0);
    if (rect_holds(tui->layout.banner, row, pane.col) || tui->sheet.title)
        return canvas_cell(tui->canvas, row, pane.col + pane.cols - 1).text[0] != ' ';
    if (rect_holds(tui->layout.beside, row, pane.col)) {
        term = client_shell_screen(tui->client, tui->tabs.beside);
        return term && term_row_wraps(term, tui->beside.top + row - pane.row);
    }
    return term && rect_holds(tui->layout.shell, row, pane.col) &&
           term_row_wraps(term, tui->shell.top - tui->shell.back + row - pane.row);
}

static void copy(struct tui *tui, struct span text)
{
    tty_copy(tui->tty, text);
    tui_toast(tui, "Copied, if your terminal allows that; with Shift held it selects by itself");
}

static void copy_selection(struct tui *tui)
{
    const struct drag *drag = &tui->drag;
    int last = MAX(drag->from.row, drag->to.row);
    struct buf text = {0};

    for (int row = MIN(drag->from.row, drag->to.row); row <= last; row++) {
        struct rect part = selected(drag, row);
        for (int col = part.col + is_wrap_mark(tui, row, part.col); col < part.col + part.cols;
             col++)
            buf_put_text(&text, canvas_cell(tui->canvas, row, col).text);
        if (row < last && runs_on(tui, row))
            continue;
        while (text.len && text.data[text.len - 1] == ' ')
            text.len--;
        if (row < last)
            buf_put_u8(&text, '\n');
    }
    if (text_trim(buf_span(&text)).len)
        copy(tui, buf_span(&text));
    buf_free_wiped(&text);
}

static const struct entry *entry_under(const struct tui *tui, struct mouse mouse)
{
    const struct layout *layout = &tui->layout;
    struct rect banner = {layout->banner.row + 1, 0, layout->banner.rows - 1, layout->banner.cols};

    if (tui->sheet.title)
        return transcript_entry_at(&tui->sheet.text, sheet_area(tui), mouse.row);
    if (rect_holds(layout->chat, mouse.row, mouse.col))
        return transcript_entry_at(&tui->chat, panes_chat_area(tui), mouse.row);
    return transcript_entry_at(&tui->banner, banner, mouse.row);
}

static void click(struct tui *tui, struct mouse mouse)
{
    const struct layout *layout = &tui->layout;
    const struct entry *entry = entry_under(tui, mouse);

    if (tabs_click(tui, mouse))
        return;
    if (tui->sheet.is_glance)
        glance_click(tui, mouse);
    else if (!tui->sheet.title && rect_holds(layout->beside, mouse.row, mouse.col))
        tabs_go(tui, tui->tabs.beside);
    else if (entry && entry_kind(entry) == ENTRY_VERBATIM)
        copy(tui, entry_text(entry));
    else if (tui->sheet.title || !rect_holds(layout->shell, mouse.row, mouse.col))
        keyboard_focus(tui, FOCUS_CHAT);
    else if (tui_has_drive(tui))
        keyboard_focus(tui, FOCUS_SHELL);
    else
        tui_toast(tui, "You are watching; %s asks for drive", tui_key(tui, ACTION_DRIVE).text);
}

static bool is_on_divider(const struct tui *tui, struct mouse mouse)
{
    const struct layout *layout = &tui->layout;

    if (tui->sheet.title || rect_is_empty(layout->shell) || rect_is_empty(layout->chat))
        return false;
    return layout->is_side_by_side ? rect_holds(layout->divider, mouse.row, mouse.col)
                                   : mouse.row == layout->chat.row - 1;
}

static void move_divider(struct tui *tui, struct mouse mouse)
{
    const struct layout *layout = &tui->layout;
    int top = layout->banner.rows;
    int share = layout->is_side_by_side ? 100 * mouse.col / layout->body.cols
                                        : 100 * (mouse.row - top) / MAX(1, layout->body.rows - top);

    tui->preferences.share = MAX(LAYOUT_SHARE_MIN, MIN(share, LAYOUT_SHARE_MAX));
}

static void press(struct tui *tui, struct mouse mouse)
{
    const struct layout *layout = &tui->layout;
    const struct rect panes[] = {tui->sheet.title ? layout->body : layout->banner,
                                 layout->shell,
                                 layout->beside,
                                 layout->chat,
                                 layout->roster,
                                 layout->input};

    tui->drag = (struct drag){is_on_divider(tui, mouse) ? DRAG_DIVIDER : DRAG_PRESSED,
                              {mouse.row, mouse.col, 1, 1},
                              mouse,
                              mouse};
    for (size_t i = COUNT(panes); i-- > 0;) {
        if (rect_holds(panes[i], mouse.row, mouse.col))
            tui->drag.pane = panes[i];
    }
}

static void follow_drag(struct tui *tui, struct mouse mouse)
{
    struct drag *drag = &tui->drag;

    drag->to = kept_within(mouse, drag->pane);
    if (drag->kind == DRAG_PRESSED &&
        (drag->to.row != drag->from.row || drag->to.col != drag->from.col))
        drag->kind = DRAG_SELECTION;
    if (drag->kind == DRAG_DIVIDER && mouse.action == MOUSE_MOVE)
        move_divider(tui, mouse);
    if (mouse.action != MOUSE_RELEASE)
        return;
    if (drag->kind == DRAG_SELECTION)
        copy_selection(tui);
    else if (drag->kind == DRAG_PRESSED)
        click(tui, mouse);
    drag->kind = DRAG_NONE;
}

void pointer_take(struct tui *tui, struct mouse mouse)
{
    struct drag *drag = &tui->drag;

    if (mouse.action == MOUSE_PRESS && !is_wheel(mouse))
        drag->kind = is_for_program(tui, mouse) ? DRAG_IN_SHELL : DRAG_NONE;
    if (drag->kind == DRAG_IN_SHELL || (drag->kind == DRAG_NONE && is_for_program(tui, mouse))) {
        pass_on(tui, mouse);
        if (mouse.action == MOUSE_RELEASE)
            drag->kind = DRAG_NONE;
        return;
    }
    if (is_wheel(mouse))
        scroll(tui, mouse);
    else if (mouse.action == MOUSE_PRESS && mouse.button == MOUSE_LEFT)
        press(tui, mouse);
    else if (drag->kind != DRAG_NONE)
        follow_drag(tui, mouse);
    else
        return;
    tui_touch(tui, STALE_ALL);
}
