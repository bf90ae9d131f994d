/* The full screen's lifetime, and when it is drawn. */
#include "tui/tui.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"
#include "term/painter.h"
#include "tui/ascii.h"
#include "tui/internal.h"
#include "tui/tty.h"

/* A few draws may follow each other at once; a flood gets one in each interval. */
#define DRAW_INTERVAL_MS 16
#define DRAW_BURST 6
#define TOAST_MS 4000
#define FRAME_START "\033[?2026h"
#define ECHO_BYTES_MAX 128

void tui_touch(struct tui *tui, unsigned stale)
{
    tui->stale |= stale;
    if (!custody_is_ours(tui->room)) {
        event_active(tui->draw_now, EV_TIMEOUT, 0);
        return;
    }
    /* Others get their paint before we draw our own, but a flood leaves the loop never idle. */
    event_active(tui->draw_when_idle, EV_TIMEOUT, 0);
    if (!evtimer_pending(tui->draw_later, NULL))
        timer_start(tui->draw_later, DRAW_INTERVAL_MS);
}

void tui_toast(struct tui *tui, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    why_write(&tui->toast, "%s", text);
    free(text);
    tui->toast_until = clock_now() + TOAST_MS;
    tui_touch(tui, STALE_ALL);
}

struct key_label tui_key(const struct tui *tui, enum action action)
{
    return bindings_label(&tui->preferences.bindings, action);
}

bool tui_has_drive(const struct tui *tui)
{
    return custody_sandbox(tui->room) &&
           custody_drives(tui->room, room_self(tui->room)->id, client_front_shell(tui->client));
}

bool tui_has_given_grants(const struct tui *tui)
{
    return custody_is_ours(tui->room) && custody_sandbox(tui->room)->grant_count;
}

void tui_arrange(struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    struct term_size window = canvas_size(tui->canvas);
    struct layout_wish wish = {
        .window = window,
        .members = (int)panes_count_members(tui),
        .arrangement = tui->zoomed ? ARRANGE_SHELL : tui->preferences.arrangement,
        .share = tui->preferences.share,
        .has_shell = custody_sandbox(tui->room),
        .beside = tabs_side(tui),
        .is_typing = tui->focus != FOCUS_SHELL,
        .banner_rows = transcript_rows(&tui->banner, window.cols, window.rows),
        .input_rows =
            tui->focus == FOCUS_CHAT ? editor_rows(&tui->editor, window.cols - PROMPT_COLS) : 1,
    };

    wish.banner_rows += wish.banner_rows > 0;
    /* First what we have room for, or a shell that fits its watchers could never grow again. */
    tui->layout = layout_make(&wish);
    client_resize(tui->client, tui->layout.shell_size);
    if (term && !custody_is_ours(tui->room) && !wish.beside) {
        wish.watched = term_size(term);
        tui->layout = layout_make(&wish);
    }
    tabs_hold_shown(tui);
}

/* Wakes for whatever changes by itself, and otherwise not at all. */
static void plan_tick(struct tui *tui, int64_t now)
{
    int64_t next = predict_deadline(&tui->shell.predictor);

    if (tui->toast_until)
        next = MIN(next, tui->toast_until);
    if (tui->programs.copy)
        next = MIN(next, tui->programs.copy_until);
    if (panes_spin(tui))
        next = MIN(next, now + SPINNER_STEP_MS - now % SPINNER_STEP_MS);
    if (next == CLOCK_NEVER)
        evtimer_del(tui->tick);
    else
        timer_start(tui->tick, next - now);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct tui *tui = context;
    int64_t now = clock_now();

    if (now >= tui->toast_until)
        tui->toast_until = 0;
    if (now >= tui->programs.copy_until)
        programs_drop_copy(tui);
    if (now >= predict_deadline(&tui->shell.predictor))
        predict_reset(&tui->shell.predictor);
    tui_touch(tui, STALE_ALL);
}

/* Over the shell's last rows, so that its program has its size from the start. */
static void draw_invite(const struct tui *tui)
{
    struct rect area = tui->layout.shell;
    int rows = transcript_rows(&tui->banner, area.cols, area.rows);

    if (!rows || rows >= area.rows || !tui->zoomed || tui->sheet.title)
        return;
    area.row += area.rows - rows;
    area.rows = rows;
    canvas_fill(tui->canvas, area, " ", tui->theme->text);
    struct pen title = panes_title(tui, area, "hackhouse", false);
    pen_write(&title, tui->theme->muted, " any key hides this; %s is the chat, for commands ",
              tui_key(tui, ACTION_DRIVE).text);
    transcript_draw(&tui->banner, tui->canvas, area, &(struct entry_look){tui->theme});
}

/* An echo is left bare; anything longer is shown at once by a terminal that can. */
static void paint(struct tui *tui)
{
    buf_put_text(&tui->output, FRAME_START);
    painter_allow_extras(tui->painter, !tui->preferences.is_basic);
    painter_draw(tui->painter, tui->canvas, tui->preferences.depth, &tui->output);
    if (tui->output.len > ECHO_BYTES_MAX)
        buf_put_text(&tui->output, TTY_FRAME_END);
    else
        buf_consume(&tui->output, strlen(FRAME_START));
}

static void draw(struct tui *tui)
{
    bool shows_invite = tui->covers_shell && tui->banner.count;

    if (tui->stale & STALE_ALL || shows_invite || tui->sheet.title ||
        tui->drag.kind == DRAG_SELECTION) {
        activities_read_tasks(&tui->activities, tui->client);
        tui_arrange(tui);
        panes_draw(tui);
        if (shows_invite)
            draw_invite(tui);
        tty_set_mouse(tui->tty, pointer_mode(tui));
    } else {
        shell_view_draw(tui);
    }
    tui->stale = 0;
    if (tui->preferences.ascii)
        ascii_reduce(tui->canvas);
    tui->output.len = 0;
    programs_set_terminal(tui);
    paint(tui);
    if (tui->rings && tui->preferences.bell)
        buf_put_u8(&tui->output, '\a');
    tui->rings = false;
    tty_write(tui->tty, buf_span(&tui->output));
}

static void on_draw(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct tui *tui = context;
    int64_t now = clock_now(), wait = tui->rested_at - DRAW_BURST * DRAW_INTERVAL_MS - now;

    evtimer_del(tui->draw_later);
    /* A terminal that is behind gets the screen as it is by then, and none of those between. */
    if (!tui->stale || !tty_is_ready(tui->tty))
        return;
    if (wait > 0) {
        timer_start(tui->draw_later, wait);
        return;
    }
    tui->rested_at = MAX(tui->rested_at, now) + DRAW_INTERVAL_MS;
    draw(tui);
    plan_tick(tui, now);
}

static void on_input(void *context, const struct input *input)
{
    struct tui *tui = context;

    /* What answers a key never waits behind a flood. */
    tui->rested_at = 0;
    if (tui->covers_shell && (input->kind == INPUT_KEY || input->kind == INPUT_PASTE)) {
        tui->covers_shell = false;
        tui_touch(tui, STALE_ALL);
    }
    if (input->kind == INPUT_MOUSE)
        pointer_take(tui, input->mouse);
    else if (input->kind == INPUT_REPORT)
        programs_take_answer(tui, input->text);
    else
        keyboard_take(tui, input);
}

static void on_disturbed(void *context)
{
    struct tui *tui = context;
    struct term_size size = tty_size(tui->tty);

    canvas_resize(tui->canvas, size.cols, size.rows);
    painter_forget(tui->painter);
    tui->drag.kind = DRAG_NONE;
    tui_arrange(tui);
    tui_touch(tui, STALE_ALL);
}

static void on_drained(void *context)
{
    tui_touch(context, 0);
}

static void on_closed(void *context)
{
    const struct tui_terminal *terminal = &((struct tui *)context)->terminal;

    terminal->closed(terminal->context);
}

static void on_suspend(void *context)
{
    const struct tui_terminal *terminal = &((struct tui *)context)->terminal;

    terminal->suspend(terminal->context);
}

static void on_report(void *context, const struct report *report)
{
    reports_take(context, report);
}

static enum err on_command(void *context, const char *name, const char *args, struct why *why)
{
    return screen_command(context, name, args, why);
}

static void on_lend_terminal(void *context, bool lent)
{
    tty_lend(((struct tui *)context)->tty, lent);
}

enum err tui_new(struct client *client, const char *theme, struct tui **out, struct why *why)
{
    struct event_base *base = client_base(client);
    struct tui *tui = xcalloc(1, sizeof *tui);

    tui->client = client;
    tui->room = client_room(client);
    tui->theme = &tui->preferences.theme;
    tui->canvas = canvas_new(1, 1);
    tui->painter = painter_new();
    tui->draw_now = evtimer_new(base, on_draw, tui);
    tui->draw_when_idle = evtimer_new(base, on_draw, tui);
    event_priority_set(tui->draw_when_idle, PRIORITY_IDLE);
    tui->draw_later = evtimer_new(base, on_draw, tui);
    tui->tick = evtimer_new(base, on_tick, tui);

    enum err err = preferences_load(client_options(client)->config, theme, &tui->preferences, why);
    if (err) {
        tui_free(tui);
        return err;
    }
    client_set_front_end(client, &(struct front_end){.context = tui,
                                                     .report = on_report,
                                                     .command = on_command,
                                                     .lend_terminal = on_lend_terminal});
    knocks_follow(tui);
    *out = tui;
    return ERR_OK;
}

enum err tui_attach(struct tui *tui, struct tui_terminal terminal, struct why *why)
{
    struct tty_events events = {.context = tui,
                                .input = on_input,
                                .disturbed = on_disturbed,
                                .drained = on_drained,
                                .suspend = on_suspend,
                                .closed = on_closed};

    tui_detach(tui);
    tui->terminal = terminal;
    tui->toast_until = 0;
    enum err err = tty_open(client_base(tui->client), terminal.input, terminal.output, &events,
                            &tui->tty, why);
    if (err)
        return err;
    preferences_fit_terminal(&tui->preferences, client_options(tui->client)->config, terminal.env);
    on_disturbed(tui);
    return ERR_OK;
}

void tui_detach(struct tui *tui)
{
    tty_free(tui->tty);
    tui->tty = NULL;
    programs_forget_terminal(tui);
}

void tui_refresh(struct tui *tui, bool sets_modes)
{
    tty_refresh(tui->tty, sets_modes);
}

void tui_show_only_shell(struct tui *tui)
{
    char *invite = room_invite(tui->room, false);

    tui->zoomed = tui->covers_shell = tui->is_share = true;
    keyboard_focus(tui, FOCUS_SHELL);
    if (tui->tty)
        tui_arrange(tui);
    if (invite)
        tty_copy(tui->tty, span_text(invite));
    free_wiped(invite, invite ? strlen(invite) : 0);
}

void tui_free(struct tui *tui)
{
    if (!tui)
        return;
    client_set_front_end(tui->client, NULL);
    tui_detach(tui);
    sheet_close(tui);
    activities_clear(&tui->activities);
    transcript_clear(&tui->chat);
    transcript_clear(&tui->banner);
    completions_clear(&tui->completions);
    editor_release(&tui->editor);
    editor_release(&tui->search);
    event_free(tui->draw_now);
    event_free(tui->draw_when_idle);
    event_free(tui->draw_later);
    event_free(tui->tick);
    painter_free(tui->painter);
    canvas_free(tui->canvas);
    buf_free(&tui->output);
    free(tui);
}
