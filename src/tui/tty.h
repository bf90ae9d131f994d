/* tty.h: the user's real terminal: its modes, its input as events, and output that never blocks.
 * It is put back as it was on every way out, signals and crashes included. One at a time.
 * NULL stands for no terminal, which is never ready and drops what it is given. */
#pragma once
#include "base/err.h"
#include "term/keys.h"

#define TTY_MOUSE_OFF "\033[?1003l\033[?1002l\033[?1006l"
/* Undoes all that we ask of a terminal. CAN comes first, as a sequence may have been cut short. */
#define TTY_LEAVE "\030" TTY_MOUSE_OFF "\033[?1004l\033[?2004l\033[0m\033[0 q\033[?25h\033[?1049l"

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
/* Offers the text to the clipboard, by OSC 52. */
void tty_copy(struct tty *tty, struct span text);

/* Gives it up as it was found, or takes it back. */
void tty_lend(struct tty *tty, bool lent);
/* After a resize; or, with `sets_modes`, after another program may have had it. */
void tty_refresh(struct tty *tty, bool sets_modes);
void tty_suspend(struct tty *tty);
