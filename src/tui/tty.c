#include "tui/tty.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "tui/tty_state.h"

#define READ_SIZE 16384

struct tty {
    struct tty_events events;
    struct tty_state state;
    struct buf output;
    struct keys *keys;
    enum mouse_mode mouse;
    char title[TERM_LINE_MAX + 1];
    bool lent, closed;
    struct event *readable, *writable, *key_timer;
};

static void deliver(struct tty *tty)
{
    struct input input;

    while (!tty->lent && keys_next(tty->keys, &input))
        tty->events.input(tty->events.context, &input);
    if (keys_wait(tty->keys) >= 0)
        timer_start(tty->key_timer, keys_wait(tty->keys));
    else
        evtimer_del(tty->key_timer);
}

static void close_down(struct tty *tty)
{
    event_del(tty->readable);
    tty->output.len = 0;
    tty->closed = true;
    tty->events.closed(tty->events.context);
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct tty *tty = context;
    uint8_t bytes[READ_SIZE];
    ssize_t got = read(fd, bytes, sizeof bytes);

    if (got > 0) {
        keys_feed(tty->keys, span_of(bytes, (size_t)got));
        deliver(tty);
    } else if (got == 0 || (errno != EINTR && errno != EAGAIN)) {
        close_down(tty);
    }
}

static void on_key_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct tty *tty = context;
    int waiting = 0;

    /* On a busy machine the rest of a sequence may be here already, unread. */
    if (ioctl(tty->state.input, FIONREAD, &waiting) == 0 && waiting > 0)
        return;
    keys_expire(tty->keys);
    deliver(tty);
}

static void flush(struct tty *tty)
{
    ssize_t wrote = write(tty->state.output, tty->output.data, tty->output.len);

    if (wrote < 0 && errno != EAGAIN && errno != EINTR) {
        close_down(tty);
        return;
    }
    buf_consume(&tty->output, (size_t)MAX(wrote, 0));
    if (tty->output.len)
        event_add(tty->writable, NULL);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct tty *tty = context;

    flush(tty);
    if (tty_is_ready(tty))
        tty->events.drained(tty->events.context);
}

void tty_write(struct tty *tty, struct span bytes)
{
    bool was_ready = tty_is_ready(tty);

    if (!tty || tty->lent || tty->closed || !bytes.len)
        return;
    buf_put_span(&tty->output, bytes);
    if (was_ready)
        flush(tty);
}

bool tty_is_ready(const struct tty *tty)
{
    return tty && !tty->lent && !tty->closed && !tty->output.len;
}

static void take(struct tty *tty)
{
    tty->mouse = MOUSE_MODE_OFF;
    for (enum tty_extra extra = 0; extra < TTY_EXTRAS; extra++)
        tty->state.extras[extra] = false;
    tty_write(tty, span_text(tty_state_take(&tty->state)));
    if (!tty->closed)
        event_add(tty->readable, NULL);
}

static void give_back(struct tty *tty)
{
    event_del(tty->readable);
    event_del(tty->writable);
    event_del(tty->key_timer);
    tty->output.len = 0;
    tty_state_restore();
}

void tty_lend(struct tty *tty, bool lent)
{
    if (!tty || tty->lent == lent)
        return;
    tty->lent = lent;
    if (lent) {
        give_back(tty);
    } else {
        take(tty);
        tty->events.disturbed(tty->events.context);
    }
}

void tty_refresh(struct tty *tty, bool sets_modes)
{
    if (!tty || tty->lent)
        return;
    if (sets_modes)
        take(tty);
    tty->events.disturbed(tty->events.context);
}

void tty_suspend(struct tty *tty)
{
    tty->events.suspend(tty->events.context);
}

enum err tty_open(struct event_base *base, int input, int output, const struct tty_events *events,
                  struct tty **out, struct why *why)
{
    struct tty_state state;

    if (!tty_state_open(&state, input, output))
        return fail_with(why, ERR_SYSTEM, "cannot use the terminal: %s; try --plain",
                         strerror(errno));

    struct tty *tty = xcalloc(1, sizeof *tty);
    tty->events = *events;
    tty->state = state;
    tty->keys = keys_new();
    tty->readable = event_new(base, input, EV_READ | EV_PERSIST, on_readable, tty);
    tty->writable = event_new(base, state.output, EV_WRITE, on_writable, tty);
    tty->key_timer = evtimer_new(base, on_key_timer, tty);
    take(tty);
    *out = tty;
    return ERR_OK;
}

void tty_free(struct tty *tty)
{
    if (!tty)
        return;
    give_back(tty);
    event_free(tty->readable);
    event_free(tty->writable);
    event_free(tty->key_timer);
    tty_state_close(&tty->state);
    keys_free(tty->keys);
    buf_free(&tty->output);
    free(tty);
}

struct term_size tty_size(const struct tty *tty)
{
    struct winsize size;

    /* A serial line has no size. */
    if (ioctl(tty->state.output, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        return (struct term_size){.cols = 80, .rows = 24};
    return (struct term_size){.cols = size.ws_col, .rows = size.ws_row};
}

void tty_set_mouse(struct tty *tty, enum mouse_mode mode)
{
    if (tty->mouse == mode)
        return;
    tty->mouse = mode;
    tty_write(tty, span_text(mode == MOUSE_MODE_OFF      ? TTY_MOUSE_OFF
                             : mode == MOUSE_MODE_MOTION ? "\033[?1006h\033[?1003h"
                                                         : "\033[?1003l\033[?1006h\033[?1002h"));
}

/* Writes what starts or ends something that must be undone on the way out. */
static void set_extra(struct tty *tty, enum tty_extra extra, bool on, const char *start)
{
    if (tty->lent || tty->state.extras[extra] == on)
        return;
    tty->state.extras[extra] = on;
    tty_write(tty, span_text(on ? start : tty_extra_ends[extra]));
}

void tty_set_full_keys(struct tty *tty, bool on)
{
    set_extra(tty, TTY_FULL_KEYS, on, "\033[>4;2m\033[>5u");
}

static void write_string(struct tty *tty, const char *head, const char *text)
{
    char *sequence = xasprintf("\033]%s%s\033\\", head, text);

    tty_write(tty, span_text(sequence));
    free(sequence);
}

void tty_set_title(struct tty *tty, const char *title)
{
    bool is_shown = tty->state.extras[TTY_TITLE] && strcmp(tty->title, title) == 0;

    set_extra(tty, TTY_TITLE, *title, "\033[22;0t");
    if (!*title || is_shown)
        return;
    snprintf(tty->title, sizeof tty->title, "%s", title);
    write_string(tty, "2;hackhouse: ", title);
}

void tty_notify(struct tty *tty, enum notifier notifier, const char *text)
{
    write_string(tty,
                 notifier == NOTIFIER_OSC9    ? "9;hackhouse: "
                 : notifier == NOTIFIER_OSC99 ? "99;;hackhouse: "
                                              : "777;notify;hackhouse;",
                 text);
}

void tty_ask_colors(struct tty *tty, bool again)
{
    struct buf queries = {0};

    if (tty->state.extras[TTY_THEME_REPORTS] && !again)
        return;
    set_extra(tty, TTY_THEME_REPORTS, true, "\033[?2031h");
    for (int i = 0; i < 16; i++)
        buf_printf(&queries, "\033]4;%d;?\033\\", i);
    buf_put_text(&queries, "\033]10;?\033\\\033]11;?\033\\");
    tty_write(tty, buf_span(&queries));
    buf_free(&queries);
}

void tty_copy(struct tty *tty, struct span text)
{
    char *encoded = text_base64(text);
    char *sequence = xasprintf("\033]52;c;%s\a", encoded);
    tty_write(tty, span_text(sequence));
    free(sequence);
    free(encoded);
}
