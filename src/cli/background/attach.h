/* attach.h: the process in the user's terminal. It touches no key and no paint: it passes on what
 * only it can hear, such as a resize, stops when the job should, and waits for its exit status. */
#pragma once
#include <signal.h>
#include <termios.h>

#include "cli/background/background.h"

/* These print any failure, and return the exit status. `connection` is from rooms_connect. */
int attach_run(int connection, const char *name, enum attach_mode mode);
/* `how` is as in control.h. */
int attach_stop(int connection, const char *name, const char *how);

/* Stops, as any program that takes the terminal would, while this job is in the background. */
void attach_wait_for_foreground(void);

/* For background_fork. */

/* Holds back the signals that attach_to_child will handle. */
void attach_block_signals(sigset_t *before);
/* A signal that asks this process to end is passed on, and so ends the room. `modes` are the
 * terminal's, from before the fork. */
_Noreturn void attach_to_child(int connection, pid_t child, const char *name, bool has_terminal,
                               const struct termios *modes);
