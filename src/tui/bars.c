/* The three rows at the bottom: the status line, the input bar, and hints on what to do next. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "room/custody.h"
#include "room/door.h"
#include "term/width.h"
#include "tui/internal.h"

#define COLS_FOR_WORDS 60
#define ASKERS_NAMED_MAX 4

static struct style chip(struct style color)
{
    return style_with(color, ATTR_REVERSE | ATTR_BOLD);
}

static struct style bar_style(const struct tui *tui)
{
    return style_with(tui->theme->bar,
                      tui->preferences.depth == COLOR_DEPTH_NONE ? ATTR_REVERSE : 0);
}

static void write_connection(const struct tui *tui, struct pen *pen)
{
    const struct theme *theme = tui->theme;
    bool is_wide = pen_room(pen) >= COLS_FOR_WORDS;

    if (client_is_leaving(tui->client))
        pen_write_right(pen, chip(theme->warning), " leaving ");
    else if (!room_self(tui->room))
        pen_write_right(pen, chip(theme->warning),
                        door_is_waiting(tui->room) ? " at the door " : " connecting ");
    else if (!room_is_connected(tui->room))
        pen_write_right(pen, chip(theme->error), is_wide ? " ○ offline, retrying " : " offline ");
    else
        pen_write_right(pen, bar_style(tui), is_wide ? " ● connected " : " ● ");
}

static void write_sandbox(const struct tui *tui, struct pen *pen)
{
    const struct sandbox_status *status = custody_sandbox(tui->room);
    struct style bar = bar_style(tui), bold = style_with(bar, ATTR_BOLD);

    if (!status) {
        pen_write(pen, bar, " no sandbox");
        return;
    }
    const char *owner = room_name(tui->room, status->owner);
    bool is_away = custody_is_away(tui->room);
    char *owns = xasprintf(" owns %s%s ·", status->engine, is_away ? " (away)" : "");
    struct buf drivers = {0};

    buf_printf(&drivers, "%s", owner);
    for (size_t i = 0; i < status->grant_count; i++) {
        if (status->grants[i].drive && !id_equal(status->grants[i].member, status->owner))
            buf_printf(&drivers, ", %s", room_name(tui->room, status->grants[i].member));
    }
    char *whole = xasprintf(" %s%s drive: %s", owner, owns, buf_text(&drivers));
    /* Who can type matters most, and the owner leads that list too. */
    if (is_away || width_of_text(span_text(whole)) <= pen_room(pen)) {
        pen_write(pen, bold, " %s", owner);
        pen_write(pen, bar, "%s", owns);
    }
    pen_write(pen, bar, " drive: ");
    pen_write(pen, bold, "%s", buf_text(&drivers));
    buf_free(&drivers);
    free(whole);
    free(owns);
}

/* Whole or not at all; and not at all for an action that has no key. */
static void write_hint(const struct tui *tui, struct pen *pen, const char *key, const char *does)
{
    if (!*key || 3 + width_of_text(span_text(key)) + width_of_text(span_text(does)) > pen_room(pen))
        return;
    pen_write(pen, style_with(tui->theme->accent, ATTR_BOLD), " %s", key);
    pen_write(pen, tui->theme->muted, " %s ", does);
}

static void write_action(const struct tui *tui, struct pen *pen, enum action action,
                         const char *does)
{
    write_hint(tui, pen, tui_key(tui, action).text, does);
}

static void write_copy_offer(const struct tui *tui, struct pen *pen)
{
    struct span text = span_text(tui->programs.copy);
    char *start = text_clean_line(utf8_prefix(text, TERM_COLS_MAX));

    write_action(tui, pen, ACTION_COPY, "copy");
    pen_write(pen, tui->theme->warning,
              " The shell offers %zu bytes for your clipboard: ", text.len);
    pen_write(pen, tui->theme->text, "%s ", start);
    free(start);
}

static void write_requests(const struct tui *tui, struct pen *pen)
{
    size_t count = tui->request_count;
    char *grant = xasprintf("grant %s", room_name(tui->room, tui->requests[0]));
    struct buf names = {0};

    for (size_t i = 0; i < MIN(count, ASKERS_NAMED_MAX); i++)
        buf_printf(&names, "%s%s", i ? ", " : "", room_name(tui->room, tui->requests[i]));
    if (count > ASKERS_NAMED_MAX)
        buf_printf(&names, " and %zu more", count - ASKERS_NAMED_MAX);
    pen_write(pen, chip(tui->theme->warning), " %s %s to drive ", buf_text(&names),
              count > 1 ? "ask" : "asks");
    write_action(tui, pen, ACTION_GRANT, count > 1 ? grant : "grant");
    write_action(tui, pen, ACTION_REFUSE, "ignore");
    buf_free(&names);
    free(grant);
}

/* What must be seen even where there is no row for hints. False if there is nothing. */
static bool write_urgent(const struct tui *tui, struct pen *pen)
{
    const struct theme *theme = tui->theme;
    const char *question = client_question(tui->client);
    const char *ending = question ? question : client_awaits(tui->client);
    bool is_toast_stale = question && tui->asked_to_quit && !tui->quit_follows_question;

    if (tui->quoting) {
        pen_write(pen, theme->warning, " The next key goes to the shell, whichever it is ");
    } else if (tui->request_count) {
        write_requests(tui, pen);
    } else if (tui->toast_until && !is_toast_stale) {
        pen_write(pen, theme->warning, " %s ", tui->toast.text);
    } else if (tui->programs.copy) {
        write_copy_offer(tui, pen);
    } else if (ending && tui->focus == FOCUS_CHAT && !tui->editor.text.len) {
        pen_write(pen, theme->warning, " %s ", ending);
        write_hint(tui, pen, "Esc", "stay");
    } else if (knocks_are_shown(tui)) {
        pen_write(pen, chip(theme->warning), " %s knocks (%s) ", tui->knocker.name,
                  door_fingerprint(tui->knocker.id).text);
        write_action(tui, pen, ACTION_GRANT, "admit");
        write_action(tui, pen, ACTION_REFUSE, "deny");
    } else {
        return false;
    }
    return true;
}

static void draw_status(struct tui *tui)
{
    static const char *const places[] = {"CHAT", "SHELL", "SEARCH"};
    const struct theme *theme = tui->theme;
    struct pen pen = pen_at(tui->canvas, tui->layout.status);
    bool has_hints = !rect_is_empty(tui->layout.hints);
    /* It stands in for a title that the shell has no room for. */
    bool is_title = !tui->layout.titled && !tui->sheet.title && !rect_is_empty(tui->layout.shell);

    canvas_fill(tui->canvas, tui->layout.status, " ", bar_style(tui));
    pen_write(&pen, chip(tui->focus == FOCUS_SHELL ? theme->good : theme->accent), " %s%s ",
              pen_room(&pen) >= COLS_FOR_WORDS ? "keys → " : "", places[tui->focus]);
    write_connection(tui, &pen);
    if (is_title)
        shell_view_write_place(tui, &pen);
    if (!has_hints && write_urgent(tui, &pen))
        return;
    if (!has_hints && tui->zoomed && pen_room(&pen) > COLS_FOR_WORDS / 2)
        pen_write_right(&pen, bar_style(tui), tui->is_share ? " %s chat " : " %s back ",
                        tui_key(tui, tui->is_share ? ACTION_DRIVE : ACTION_ZOOM).text);
    if (!has_hints && tui_has_given_grants(tui) && pen_room(&pen) > COLS_FOR_WORDS / 2)
        pen_write_right(&pen, bar_style(tui), " %s revoke all ", tui_key(tui, ACTION_PANIC).text);
    if (is_title && tabs_count(tui) > 1) {
        pen_write(&pen, bar_style(tui), " ");
        tabs_write(tui, &pen);
        return;
    }
    if (is_title)
        tabs_write_typists(tui, &pen);
    write_sandbox(tui, &pen);
}

static void write_prompt(const struct tui *tui, struct pen *pen)
{
    struct key_label key = tui_key(tui, ACTION_DRIVE);

    pen_write(pen, tui->theme->muted, "type a message, or / for commands");
    if (tui_has_drive(tui) && *key.text)
        pen_write(pen, tui->theme->muted, "; %s to type in the shell", key.text);
}

static void draw_input(const struct tui *tui)
{
    const struct theme *theme = tui->theme;
    const struct editor *editor = tui->focus == FOCUS_SEARCH ? &tui->search : &tui->editor;
    struct rect area = tui->layout.input;
    struct pen pen = pen_at(tui->canvas, area);
    bool is_active = tui->focus != FOCUS_SHELL;

    pen_write(&pen, is_active ? style_with(theme->accent, ATTR_BOLD) : theme->muted, "%s",
              tui->focus == FOCUS_SEARCH ? "search: " : "› ");
    area.cols -= pen.col - area.col;
    area.col = pen.col;
    if (rect_is_empty(area))
        return;
    if (!editor->text.len && !is_active)
        pen_write(&pen, theme->muted, "your keys go to the shell");
    else if (!editor->text.len && tui->sheet.is_glance)
        pen_write(&pen, theme->muted, "your keys choose a shell; / starts a command");
    else if (!editor->text.len && tui->sheet.diff)
        pen_write(&pen, theme->muted, "your keys move the diff; / starts a command");
    else if (!editor->text.len && tui->focus == FOCUS_CHAT)
        write_prompt(tui, &pen);

    struct cursor cursor =
        editor_draw(editor, tui->canvas, area, is_active ? theme->text : theme->muted);
    if (is_active)
        canvas_set_cursor(tui->canvas, cursor);
}

/* Of a path, its last part. */
static struct span short_form(const char *word)
{
    struct span text = text_trim(span_text(word));
    size_t start = text.len > 0 ? text.len - 1 : 0;

    while (start > 0 && text.data[start - 1] != '/')
        start--;
    return start > 1 ? span_skip(text, start) : text;
}

/* `chosen` counts from 1; 0 is none. */
static void write_completions(const struct tui *tui, struct pen *pen,
                              const struct completions *found, size_t chosen)
{
    size_t first = chosen;

    write_hint(tui, pen, "Tab", "");
    pen->col = MAX(0, pen->col - 2);
    for (int cols = 1; first > 0; first--) {
        cols += 2 + width_of_text(short_form(found->words[first - 1]));
        if (cols > pen_room(pen) && first < chosen)
            break;
    }
    for (size_t i = first; i < found->count; i++) {
        struct span word = short_form(found->words[i]);
        pen_write(pen, i + 1 == chosen ? chip(tui->theme->accent) : tui->theme->text, " %.*s ",
                  (int)word.len, (const char *)word.data);
    }
}

/* While a command is typed: the commands that it may become, then the usage of the one it is. */
static bool write_command_hint(const struct tui *tui, struct pen *pen)
{
    struct span draft = span_head(buf_span(&tui->editor.text), sizeof(struct why));
    struct completions found = {0};
    const struct command *command;
    const char *args;

    if (!span_starts(draft, "/") || span_starts(draft, "//"))
        return false;
    char *line = xstrndup((const char *)draft.data, draft.len);
    bool is_known = !command_find(line + 1, &command, &args, NULL);
    if (is_known) {
        pen_write(pen, tui->theme->accent, " /%s%s%s", command->name, *command->usage ? " " : "",
                  command->usage);
        pen_write(pen, tui->theme->muted, "  %s", command->summary);
    } else if (!strpbrk(line, " \n")) {
        completions_find(&found, tui->room, line);
        is_known = found.count;
        if (is_known)
            write_completions(tui, pen, &found, 0);
    }
    completions_clear(&found);
    free(line);
    return is_known;
}

static void write_view_hints(const struct tui *tui, struct pen *pen)
{
    if (tabs_count(tui) > 1)
        write_action(tui, pen, ACTION_NEXT_SHELL, "next shell");
    if (tabs_count(tui) > 1 && tui->focus != FOCUS_SHELL)
        write_action(tui, pen, ACTION_ALL_SHELLS, "all shells");
    if (shell_view_is_cropped(tui))
        write_action(tui, pen, ACTION_PAN_RIGHT, "pan");
}

static void write_glance_hints(const struct tui *tui, struct pen *pen)
{
    write_hint(tui, pen, "← ↑ ↓ →", "choose");
    write_hint(tui, pen, "Enter", "look in");
    write_hint(tui, pen, "b", "beside");
    if (custody_is_ours(tui->room))
        write_hint(tui, pen, "s", "show to everybody");
    write_hint(tui, pen, "q", "close");
}

static void write_shell_hints(const struct tui *tui, struct pen *pen)
{
    write_action(tui, pen, ACTION_DRIVE, "chat");
    if (tui_has_given_grants(tui))
        write_action(tui, pen, ACTION_PANIC, "revoke all");
    if (tui->shell.back)
        write_action(tui, pen, ACTION_SEARCH, "search");
    write_view_hints(tui, pen);
    write_action(tui, pen, ACTION_QUOTE, "pass next key");
    write_action(tui, pen, ACTION_ZOOM, "zoom");
    write_action(tui, pen, ACTION_SHELL_UP, "scroll");
}

static void write_chat_hints(const struct tui *tui, struct pen *pen)
{
    bool has_shell = custody_sandbox(tui->room);

    if (!room_is_connected(tui->room) && room_self(tui->room))
        write_action(tui, pen, ACTION_RECONNECT, "reconnect now");
    if (tui->chat.is_unfolded || tui->shell.back || tui->shell.is_panned)
        write_hint(tui, pen, "Esc", "back to now");
    if (activities_have_transfer(&tui->activities))
        write_hint(tui, pen, "/cancel", "stop");
    write_action(tui, pen, ACTION_HELP, "help");
    if (has_shell)
        write_action(tui, pen, ACTION_DRIVE, tui_has_drive(tui) ? "drive" : "ask to drive");
    else if (!door_is_waiting(tui->room) && !door_need_may_own(tui->room, NULL))
        write_hint(tui, pen, "/sbx", "share a shell");
    if (tui_has_given_grants(tui))
        write_action(tui, pen, ACTION_PANIC, "revoke all");
    write_view_hints(tui, pen);
    write_action(tui, pen, ACTION_SEARCH, "search");
    if (has_shell) {
        write_action(tui, pen, ACTION_ZOOM, tui->zoomed ? "show the chat" : "zoom");
        write_action(tui, pen, ACTION_LAYOUT, "layout");
    }
    write_action(tui, pen, ACTION_QUIT, "leave");
}

static void write_search_hints(const struct tui *tui, struct pen *pen)
{
    if (tui->search_failed && tui->shell.search_waits)
        pen_write(pen, tui->theme->warning, " fetching lines… ");
    else if (tui->search_failed)
        pen_write(pen, tui->theme->warning,
                  tui->chat.found || tui->shell.has_found ? " no more " : " not found ");
    write_hint(tui, pen, "Enter", "older");
    write_hint(tui, pen, "Down", "newer");
    write_hint(tui, pen, "Esc", "done");
}

static void write_diff_hints(const struct tui *tui, struct pen *pen)
{
    write_hint(tui, pen, "q", "close");
    write_hint(tui, pen, "↑ ↓", "line");
    write_hint(tui, pen, "Space b", "page");
    write_hint(tui, pen, "n p", "next, previous file");
    write_hint(tui, pen, "g G", "start, end");
}

static void draw_hints(const struct tui *tui)
{
    struct pen pen = pen_at(tui->canvas, tui->layout.hints);
    int lines = editor_rows(&tui->editor, tui->layout.input.cols - PROMPT_COLS);

    if (write_urgent(tui, &pen))
        return;
    if (tui->focus == FOCUS_SHELL) {
        write_shell_hints(tui, &pen);
    } else if (tui->focus == FOCUS_SEARCH) {
        write_search_hints(tui, &pen);
    } else if (tui->completions.count) {
        write_completions(tui, &pen, &tui->completions, tui->next_completion);
    } else if (write_command_hint(tui, &pen)) {
        return;
    } else if (lines > 1) {
        pen_write_right(&pen, tui->theme->muted, "%d rows ", lines);
        write_hint(tui, &pen, "Enter", "send");
        write_hint(tui, &pen, "Alt-Enter", "new line");
        write_hint(tui, &pen, "Ctrl-C", "clear");
    } else if (tui->sheet.is_glance && !tui->editor.text.len) {
        write_glance_hints(tui, &pen);
    } else if (tui->sheet.diff && !tui->editor.text.len) {
        write_diff_hints(tui, &pen);
    } else if (tui->sheet.title) {
        write_hint(tui, &pen, "Esc", "close");
    } else {
        write_chat_hints(tui, &pen);
    }
}

void bars_draw(struct tui *tui)
{
    draw_status(tui);
    draw_input(tui);
    draw_hints(tui);
}
