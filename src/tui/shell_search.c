/* Searching the shell's scrollback and screen. */
#include "client/shells.h"
#include "tui/internal.h"
#include "tui/wrap.h"

/* A match may go on in the next row. */
static bool starts_match(const struct term *term, int row, struct span sought)
{
    struct buf text = {0};

    term_row_text(term, row, &text);

    size_t own = text.len;
    if (term_row_wraps(term, row)) {
        for (int col = term_size(term).cols; col && !strcmp(term_cell(term, row, --col).text, " ");)
            buf_put_u8(&text, ' ');
        own = text.len;
        term_row_text(term, row + 1, &text);
    }

    struct span match = wrap_find(buf_span(&text), sought);
    bool starts = match.len && (size_t)(match.data - text.data) < own;
    buf_free(&text);
    return starts;
}

bool shell_search(struct tui *tui, struct span sought, bool back)
{
    const struct term *term = client_screen(tui->client);
    struct shell_view *view = &tui->shell;

    if (!term)
        return false;
    view->search_waits = client_need_scrollback(tui->client, TERM_SCROLLBACK_MAX, NULL) && back;

    int first = term_modes(term).alt_screen ? 0 : -term_scrollback(term);
    int end = term_size(term).rows, step = back ? -1 : 1;
    for (int row = (view->has_found ? view->found : end) + step; row >= first && row < end;
         row += step) {
        if (starts_match(term, row, sought)) {
            int wanted = MAX(view->top - row + tui->layout.shell.rows / 2, 0);

            view->back = 0;
            shell_view_scroll(tui, wanted);
            view->has_found = true;
            view->search_waits = false;
            view->found = row;
            return true;
        }
    }
    return false;
}

void shell_search_follow(struct tui *tui)
{
    if (!tui->search_failed || !tui->shell.search_waits)
        return;
    tui->search_failed = !shell_search(tui, buf_span(&tui->search.text), true);
    tui_touch(tui, STALE_ALL);
}

void shell_search_draw(const struct tui *tui)
{
    struct rect pane = tui->layout.shell;
    int row = pane.row + tui->shell.found - (tui->shell.top - tui->shell.back);

    if (tui->shell.has_found && rect_holds(pane, row, pane.col))
        canvas_restyle(tui->canvas, (struct rect){row, pane.col, 1, pane.cols},
                       style_with(tui->theme->warning, ATTR_REVERSE));
}
