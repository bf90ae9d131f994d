/* tty_state.h: the terminal's modes as they were found. They are global, because a crash must be
 * able to put them back. For tty.c alone. */
#pragma once

#define TTY_MOUSE_OFF "\033[?1003l\033[?1002l\033[?1006l"

/* Returns a descriptor for output, which does not block once taken; or -1 with errno set. */
int tty_state_open(void);
void tty_state_close(void);

/* Sets raw mode, and returns the bytes that set the rest. */
const char *tty_state_take(void);
/* Undoes it all, if it was taken. Safe in a signal handler. */
void tty_state_restore(void);
