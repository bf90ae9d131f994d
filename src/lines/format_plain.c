#include <stdlib.h>

#include "base/alloc.h"
#include "client/describe.h"
#include "client/route/route_commands.h"
#include "lines/format.h"
#include "room/authority.h"

/* Later lines are indented, so that no message can pass for someone else's. Frees `text`. */
static void put_lines(struct buf *out, const char *mark, char *text)
{
    const char *line = text;

    while (line) {
        const char *end = strchr(line, '\n');
        buf_put_text(out, line == text ? mark : "  ");
        buf_put(out, line, end ? (size_t)(end - line) : strlen(line));
        buf_put_u8(out, '\n');
        line = end ? end + 1 : NULL;
    }
    free(text);
}

static char *chat_text(const struct report *r)
{
    if (r->chat.to)
        return xasprintf("<%s, in private to %s> %s", r->who, r->chat.to, r->text);
    return xasprintf("%s<%s> %s", r->chat.history ? "(earlier) " : "", r->who, r->text);
}

static char *screen_text(const struct term *term, bool is_all)
{
    struct cursor cursor = term_cursor(term);
    struct buf text = {0};
    size_t end = 0;

    if (is_all && term_scrollback(term)) {
        buf_put_text(&text, "the scrollback:\n");
        for (int row = -term_scrollback(term); row < 0; row++) {
            term_row_text(term, row, &text);
            if (row == -1 || !term_row_wraps(term, row))
                buf_put_u8(&text, '\n');
        }
    }
    buf_printf(&text, "the screen, with the cursor on row %d, column %d:", cursor.row + 1,
               cursor.col + 1);
    for (int row = 0; row < term_size(term).rows; row++) {
        buf_put_u8(&text, '\n');
        size_t start = text.len;
        term_row_text(term, row, &text);
        if (text.len > start || row <= cursor.row)
            end = text.len;
    }
    text.len = end;
    return buf_take_text(&text);
}

static char *diff_text(const struct report *r)
{
    size_t len = strlen(r->text);

    if (len && r->text[len - 1] == '\n')
        len--;
    return xasprintf("%s:\n%.*s", r->detail, (int)len, r->text);
}

static bool is_guest(const struct room *room)
{
    return !authority_allows(room, room_self(room)->id, RIGHT_FOUNDER);
}

void format_plain(const struct client *client, const struct report *report, struct buf *out)
{
    /* A guest's lines, an agent's above all, end up in logs, where the invite must not. */
    if (report->kind == REPORT_READY && is_guest(client_room(client)))
        put_lines(out, "* ", describe_report(&(struct report){REPORT_READY}));
    else if (report->kind == REPORT_CHAT)
        put_lines(out, "", chat_text(report));
    else if (report->kind == REPORT_ROSTER)
        put_lines(out, "* ", describe_roster(client_room(client)));
    else if (report->kind == REPORT_SCREEN)
        put_lines(out, "* ", screen_text(client_screen(client), report->on));
    else if (report->kind == REPORT_DIFF)
        put_lines(out, "* ", diff_text(report));
    else
        put_lines(out, report->kind == REPORT_ERROR ? "error: " : "* ", describe_report(report));
    if (report->kind == REPORT_INVITE)
        put_lines(out, "* ", route_reach_warning(client));
    if (report->kind == REPORT_TASK)
        put_lines(out, "* ", describe_changes(report));
}
