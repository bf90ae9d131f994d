/* tty.h: the user's real terminal: its modes, its input as events, and output that never blocks.
 * It is put back as it was on every way out, signals and crashes included. One at a time.
 * NULL stands for no terminal, which is never ready and drops what it is given. */
#pragma once
#include "base/err.h"
#include "term/keys.h"

#define TTY_MOUSE_OFF "\033[?1003l\033[?1002l\033[?1006l"
#define TTY_FULL_KEYS_OFF "\033[<u\033[>4m"
#define TTY_THEME_REPORTS_OFF "\033[?2031l"
#define TTY_FRAME_END "\033[?2026l"
/* Undoes what we ask of every terminal. CAN comes first, as a sequence may have been cut short. */
#define TTY_LEAVE                                                                                  \
    "\030" TTY_FRAME_END TTY_MOUSE_OFF "\033[?1004l\033[?2004l\033[0m\033[0 q\033[?25h\033[?1049l"

/* Terminals differ on how a desktop notification is asked for. */
enum notifier {
    NOTIFIER_NONE,
    NOTIFIER_BELL,
    NOTIFIER_OSC9,
    NOTIFIER_OSC99,
    NOTIFIER_OSC777,
};

struct event_base;
struct tty;

struct tty_events {
    void *context;
    void (*input)(void *context, const struct input *input);
    /* What it shows is lost, and its size may be new: after a resize, a suspend or a loan. */
    void (*disturbed)(void *context);
    /* It was behind, and has caught up. */
    void (*drained)(void *context);
    /* From tty_suspend. The job to stop is another process's. */
    void (*suspend)(void *context);
    void (*closed)(void *context);
};

/* The descriptors are borrowed until tty_free. */
enum err tty_open(struct event_base *base, int input, int output, const struct tty_events *events,
                  struct tty **out, struct why *why);
void tty_free(struct tty *tty);

struct term_size tty_size(const struct tty *tty);
/* False while it is lent, or has not taken all that was written. */
bool tty_is_ready(const struct tty *tty);
void tty_write(struct tty *tty, struct span bytes);

/* Which mouse events to ask for. With MOUSE_MODE_OFF the terminal selects text itself. */
void tty_set_mouse(struct tty *tty, enum mouse_mode mode);
/* Asks for keys with all their modifiers, in both of the ways that terminals know. */
void tty_set_full_keys(struct tty *tty, bool on);
/* These two take a clean line, and show it under our name. An empty title gives back the user's. */
void tty_set_title(struct tty *tty, const char *title);
void tty_notify(struct tty *tty, enum notifier notifier, const char *text);
/* Asks for its colours and to be told when they change, unless it has been asked already. The
 * answers come as reports. */
void tty_ask_colors(struct tty *tty, bool again);
/* Offers the text to the clipboard, by OSC 52. */
void tty_copy(struct tty *tty, struct span text);

/* Gives it up as it was found, or takes it back. */
void tty_lend(struct tty *tty, bool lent);
/* After a resize; or, with `sets_modes`, after another program may have had it. */
void tty_refresh(struct tty *tty, bool sets_modes);
void tty_suspend(struct tty *tty);
