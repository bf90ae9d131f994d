/* tty_state.h: a terminal's modes as they were found, which are put back even after a crash. One
 * terminal is open at a time. For tty.c alone. */
#pragma once
#include <stdbool.h>
#include <termios.h>

/* What is asked of a terminal only at need, and so is undone only then. */
enum tty_extra {
    TTY_FULL_KEYS,
    TTY_TITLE,
    TTY_THEME_REPORTS,
    TTY_EXTRAS
};

extern const char *const tty_extra_ends[TTY_EXTRAS];

struct tty_state {
    volatile bool extras[TTY_EXTRAS];
    int input;
    int output, output_flags; /* our own descriptor, which does not block once taken */
    struct termios modes;
};

/* False, with errno set, if it cannot be used. */
bool tty_state_open(struct tty_state *state, int input, int output);
void tty_state_close(const struct tty_state *state);
/* Sets raw mode, and returns the bytes that set the rest. */
const char *tty_state_take(const struct tty_state *state);
/* Undoes that for the terminal that is taken, if any. Safe in a signal handler. */
void tty_state_restore(void);
