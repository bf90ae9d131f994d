/* Where each key goes: to an action of ours, the shell, the input bar or the search. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"
#include "term/painter.h"
#include "tui/internal.h"
#include "tui/qr.h"
#include "tui/tty.h"

/* Someone who loses drive in the middle of a password must not finish it in the chat. */
#define STRAY_KEYS_MS 700
#define TYPING_MS 10000 /* a driver who pauses for less has not finished */
#define SHARE_STEP 5

static bool is_key(const struct input *input, uint32_t code, unsigned mods)
{
    return input->kind == INPUT_KEY && key_equal(input->key, (struct key){code, mods});
}

static bool is_enter(const struct input *input)
{
    return is_key(input, KEY_ENTER, 0) || is_key(input, 'j', MOD_CTRL);
}

void keyboard_focus(struct tui *tui, enum focus focus)
{
    if (focus != FOCUS_CHAT)
        sheet_close(tui);
    if (focus == FOCUS_SHELL && tui->preferences.arrangement == ARRANGE_CHAT)
        tui->preferences.arrangement = ARRANGE_AUTO;
    if (focus == FOCUS_SEARCH) {
        tui->shell.is_searched = tui->shell.back && !rect_is_empty(tui->layout.shell);
        tui->zoomed &= tui->shell.is_searched;
        tui->searches_from_shell = tui->focus == FOCUS_SHELL;
        free(editor_take(&tui->search));
    }
    tui->focus = focus;
    tui->quoting = tui->search_failed = tui->shell.has_found = tui->shell.search_waits = false;
    tui->last_shell_key = 0;
    tui->chat.found = NULL;
    tui_touch(tui, STALE_ALL);
}

bool keyboard_is_typing(const struct tui *tui)
{
    return tui->last_shell_key && clock_now() - tui->last_shell_key < TYPING_MS;
}

void keyboard_take_from_shell(struct tui *tui, const char *reason)
{
    bool was_typing = keyboard_is_typing(tui);

    keyboard_focus(tui, FOCUS_CHAT);
    tui->last_shell_key = was_typing ? clock_now() : 0;
    tui_toast(tui, "%s", reason);
}

/* At once, ahead of any lines that wait. */
static void run(struct tui *tui, const char *line)
{
    struct why why;

    if (client_run(tui->client, line, &why))
        tui_toast(tui, "%s", why.text);
}

static void grant(struct tui *tui)
{
    char *line = xasprintf("/grant %s", room_name(tui->room, tui->requests[0]));

    reports_drop_request(tui);
    run(tui, line);
    free(line);
}

static void answer_request(struct tui *tui, bool agrees)
{
    if (!tui->request_count)
        knocks_answer(tui, agrees);
    else if (agrees)
        grant(tui);
    else
        reports_drop_request(tui);
}

static void search(struct tui *tui, bool back)
{
    struct span sought = buf_span(&tui->search.text);

    tui->search_failed =
        sought.len && !(tui->shell.is_searched
                            ? shell_search(tui, sought, back)
                            : transcript_search(&tui->chat, panes_chat_area(tui), sought, back));
}

static void page(struct tui *tui, int direction)
{
    struct rect area = tui->sheet.title ? sheet_area(tui) : panes_chat_area(tui);

    if (tui->sheet.title)
        sheet_scroll(tui, direction * MAX(1, area.rows - 1));
    else if (rect_is_empty(tui->layout.chat))
        shell_view_scroll(tui, direction * MAX(1, tui->layout.shell.rows - 1));
    else
        transcript_scroll(&tui->chat, area, direction * MAX(1, area.rows - 1));
}

static void resize_shell(struct tui *tui, int step)
{
    int share = (tui->preferences.share ? tui->preferences.share : tui->layout.share) + step;

    tui->preferences.share = MAX(LAYOUT_SHARE_MIN, MIN(share, LAYOUT_SHARE_MAX));
}

static void zoom(struct tui *tui)
{
    if (!custody_sandbox(tui->room)) {
        tui_toast(tui, "There is no shell to enlarge; /sbx starts one");
        return;
    }
    sheet_close(tui);
    tui->zoomed = !tui->zoomed;
}

/* Both presses must follow the question, so that two made from habit discard nothing. */
static void leave(struct tui *tui, bool is_sure)
{
    bool is_asked = client_question(tui->client);

    if (client_awaits(tui->client) && client_is_leaving(tui->client))
        return;
    if (is_sure && is_asked == tui->quit_follows_question) {
        client_leave(tui->client, LEAVE_ASKING);
        return;
    }
    if (is_asked)
        tui_toast(tui, "Press it again to leave WITHOUT the unsaved changes");
    else
        tui_toast(tui, "Press it again to leave the room%s",
                  custody_is_ours(tui->room) ? " and stop your sandbox" : "");
    client_foresee_leaving(tui->client);
    tui->asked_to_quit = true;
    tui->quit_follows_question = is_asked;
}

static void act(struct tui *tui, enum action action, bool asked_to_quit)
{
    switch (action) {
    case ACTION_DRIVE:
        if (tui->focus == FOCUS_SHELL)
            keyboard_focus(tui, FOCUS_CHAT);
        else
            run(tui, "/drive");
        break;
    case ACTION_PANIC:
        run(tui, "/panic");
        break;
    case ACTION_QUOTE:
        tui->quoting = true;
        break;
    case ACTION_ZOOM:
        zoom(tui);
        break;
    case ACTION_GRANT:
    case ACTION_REFUSE:
        answer_request(tui, action == ACTION_GRANT);
        break;
    case ACTION_COPY:
        programs_accept_copy(tui);
        break;
    case ACTION_SHELL_UP:
    case ACTION_SHELL_DOWN:
        shell_view_scroll(tui, (action == ACTION_SHELL_UP ? 1 : -1) *
                                   MAX(1, tui->layout.shell.rows - 1));
        break;
    case ACTION_NEXT_SHELL:
    case ACTION_PREVIOUS_SHELL:
        tabs_step(tui, action == ACTION_NEXT_SHELL ? 1 : -1);
        break;
    case ACTION_PAN_LEFT:
    case ACTION_PAN_RIGHT:
        shell_view_pan(tui, 0,
                       (action == ACTION_PAN_LEFT ? -1 : 1) * MAX(1, tui->layout.shell.cols / 4));
        break;
    case ACTION_PAN_UP:
    case ACTION_PAN_DOWN:
        shell_view_pan(tui, (action == ACTION_PAN_UP ? -1 : 1) * MAX(1, tui->layout.shell.rows / 2),
                       0);
        break;
    case ACTION_ALL_SHELLS:
        if (tui->sheet.is_glance)
            sheet_close(tui);
        else
            glance_open(tui);
        break;
    case ACTION_HELP:
        if (tui->sheet.title)
            sheet_close(tui);
        else
            screen_command(tui, "help", "", NULL);
        break;
    case ACTION_SEARCH:
        if (tui->focus == FOCUS_SEARCH)
            search(tui, true);
        else
            keyboard_focus(tui, FOCUS_SEARCH);
        break;
    case ACTION_LAYOUT:
        screen_command(tui, "layout", "", NULL);
        break;
    case ACTION_SHRINK:
    case ACTION_GROW:
        resize_shell(tui, action == ACTION_GROW ? SHARE_STEP : -SHARE_STEP);
        break;
    case ACTION_CHAT_UP:
    case ACTION_CHAT_DOWN:
        page(tui, action == ACTION_CHAT_UP ? 1 : -1);
        break;
    case ACTION_REDRAW:
        painter_forget(tui->painter);
        break;
    case ACTION_RECONNECT:
        client_reconnect(tui->client);
        break;
    case ACTION_SUSPEND:
        tty_suspend(tui->tty);
        break;
    case ACTION_QUIT:
        leave(tui, asked_to_quit || (!custody_is_ours(tui->room) && !client_question(tui->client)));
        break;
    case ACTION_NONE:
        break;
    }
}

/* A key is ours only while its action has something to do; otherwise the shell may want it. */
static enum action action_for(const struct tui *tui, const struct input *input)
{
    enum action action = input->kind == INPUT_KEY && !tui->quoting
                             ? bindings_find(&tui->preferences.bindings, input->key)
                             : ACTION_NONE;
    bool applies = action < ACTION_HELP || tui->focus != FOCUS_SHELL;

    if (action == ACTION_GRANT || action == ACTION_REFUSE)
        applies = tui->request_count || knocks_are_shown(tui);
    else if (action == ACTION_COPY)
        applies = tui->programs.copy && !tui->request_count;
    else if (action == ACTION_NEXT_SHELL || action == ACTION_PREVIOUS_SHELL)
        applies = tabs_count(tui) > 1;
    else if (action >= ACTION_PAN_LEFT && action <= ACTION_PAN_DOWN)
        applies = shell_view_is_cropped(tui) && !tui->sheet.title;
    else if (action == ACTION_ALL_SHELLS)
        applies = tabs_count(tui) > 1 && tui->focus != FOCUS_SHELL;
    else if (action == ACTION_SEARCH)
        applies = tui->focus != FOCUS_SHELL || tui->shell.back;
    else if (action == ACTION_QUOTE)
        applies = tui->focus == FOCUS_SHELL;
    else if (action == ACTION_PANIC)
        applies = tui->focus != FOCUS_SHELL ||
                  (tui_has_given_grants(tui) &&
                   !bindings_leave_to_shell(&tui->preferences.bindings, input->key));
    return applies ? action : ACTION_NONE;
}

static void edit(struct tui *tui, struct editor *editor, const struct input *input)
{
    if (input->kind == INPUT_KEY)
        editor_key(editor, input->key);
    else if (!editor_paste(editor, input->text))
        tui_toast(tui, "Not pasted: the input bar holds %zu MiB; /send takes a file",
                  EDITOR_BYTES_MAX >> 20);
}

static void take_for_search(struct tui *tui, const struct input *input)
{
    if (is_key(input, KEY_ESCAPE, 0) || is_key(input, 'c', MOD_CTRL)) {
        keyboard_focus(tui,
                       tui->searches_from_shell && tui_has_drive(tui) ? FOCUS_SHELL : FOCUS_CHAT);
    } else if (is_enter(input) || is_key(input, KEY_UP, 0) || is_key(input, KEY_DOWN, 0)) {
        search(tui, !is_key(input, KEY_DOWN, 0));
    } else {
        edit(tui, &tui->search, input);
        tui->chat.found = NULL;
        tui->shell.has_found = false;
        search(tui, true);
    }
}

/* The first Tab adds what all the choices share; later ones go through them. */
static void complete(struct tui *tui, bool backwards)
{
    struct completions *found = &tui->completions;
    struct editor *editor = &tui->editor;

    if (found->count) {
        size_t step = !backwards ? 0 : found->count - (tui->next_completion ? 2 : 1);
        size_t index = (tui->next_completion + step) % found->count;
        editor_replace(editor, found->start, span_text(found->words[index]));
        tui->next_completion = index + 1;
        return;
    }
    char *line = xstrndup(buf_text(&editor->text), editor->cursor);
    completions_find(found, tui->room, line);
    free(line);
    tui->next_completion = 0;
    if (found->count && completions_shared(found).len >= editor->cursor - found->start)
        editor_replace(editor, found->start, completions_shared(found));
    if (found->count == 1)
        completions_clear(found);
}

static void submit(struct tui *tui)
{
    char *line = editor_take(&tui->editor);
    struct span text = span_text(line);

    while (text.len && text.data[text.len - 1] == '\n')
        text.len--;
    sheet_close(tui);
    transcript_to_end(&tui->chat);
    /* Whoever sends a line has seen what stands above it. */
    if (!rect_is_empty(tui->layout.chat))
        transcript_fold(&tui->chat, clock_now());
    tui->last_command = line[0] == '/' ? clock_now() : 0;
    if (text.len && !room_is_connected(tui->room) && line[0] != '/')
        tui_toast(tui, "That will be sent when the connection is back");
    client_line(tui->client, text);
    free_wiped(line, text.len);
}

static void dismiss(struct tui *tui)
{
    if (tui->sheet.title) {
        sheet_close(tui);
    } else {
        client_stay(tui->client);
        transcript_to_end(&tui->chat);
        tui->shell.back = 0;
        tui->shell.is_panned = false;
    }
}

static void take_for_chat(struct tui *tui, const struct input *input, bool asked_to_quit)
{
    bool is_interrupt = is_key(input, 'c', MOD_CTRL);

    if (input->kind == INPUT_KEY && sheet_take_key(tui, input->key))
        return;
    if (is_key(input, KEY_TAB, 0) || is_key(input, KEY_TAB, MOD_SHIFT)) {
        complete(tui, input->key.mods);
        return;
    }
    completions_clear(&tui->completions);
    if (is_enter(input)) {
        submit(tui);
    } else if (is_key(input, KEY_ESCAPE, 0) || (is_interrupt && tui->sheet.title)) {
        dismiss(tui);
    } else if (is_interrupt && tui->editor.text.len) {
        free(editor_take(&tui->editor));
    } else if (!tui->editor.text.len && (is_interrupt || is_key(input, 'd', MOD_CTRL))) {
        leave(tui, asked_to_quit);
    } else {
        /* A line that starts with two slashes loses one as it is sent. */
        if (input->kind == INPUT_PASTE && !tui->editor.cursor && span_starts(input->text, "//"))
            editor_paste(&tui->editor, span_text("/"));
        edit(tui, &tui->editor, input);
    }
}

static bool is_stray(struct tui *tui)
{
    if (!tui->last_shell_key || clock_now() - tui->last_shell_key >= STRAY_KEYS_MS)
        return false;
    tui->last_shell_key = clock_now();
    tui_toast(tui, "%s, so those keys were dropped; pause, then type to chat",
              tui_has_drive(tui) ? "This is another shell" : "You have no drive now");
    return true;
}

void keyboard_take(struct tui *tui, const struct input *input)
{
    enum action action = action_for(tui, input);
    bool asked_to_quit = tui->asked_to_quit && tui->toast_until;

    if (input->kind == INPUT_FOCUS) {
        if (tui->focus == FOCUS_SHELL)
            shell_view_send(tui, input);
        return;
    }
    /* A key for the shell draws nothing until its echo. */
    if (tui->focus != FOCUS_SHELL || action != ACTION_NONE || tui->quoting || tui->toast_until)
        tui_touch(tui, STALE_ALL);
    tui->quoting = tui->asked_to_quit = false;
    tui->quit_follows_question &= asked_to_quit;
    tui->toast_until = 0;

    if (sheet_is_all_code(tui)) {
        qr_free(tui->sheet.qr);
        tui->sheet.qr = NULL;
        if (is_key(input, KEY_ESCAPE, 0) || is_enter(input))
            return;
    }
    if (action != ACTION_PANIC && tui->focus == FOCUS_CHAT && is_stray(tui))
        return;
    if (action != ACTION_NONE)
        act(tui, action, asked_to_quit);
    else if (tui->focus == FOCUS_SHELL)
        shell_view_send(tui, input);
    else if (tui->focus == FOCUS_SEARCH)
        take_for_search(tui, input);
    else
        take_for_chat(tui, input, asked_to_quit);
}
