/* shell.h: what a shell is doing, and which of its jobs belong to which group. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct shell_view {
    int terminal; /* the master side; -1 when there is no shell */
    pid_t keeper, pid;
    uint32_t channel;
};

bool shell_is_at_prompt(const struct shell_view *shell);

/* How much input the terminal holds: SIZE_MAX if it is full, as more then waits out of sight. A
 * line that the kernel is still editing does not count. */
size_t shell_unread_input(const struct shell_view *shell);
void shell_drop_unread_input(const struct shell_view *shell);
/* Whether the key makes the terminal send a signal and drop its input. */
bool shell_is_interrupt(const struct shell_view *shell, uint8_t key);

void shell_mark(const struct shell_view *shell, uint64_t group);
void shell_unmark(const struct shell_view *shell, uint64_t group);
/* The channel of the shell in which the group's mark stands, or 0. */
uint32_t shell_marked_by(uint64_t group);
void shell_kill_group(const struct shell_view *shell, uint64_t group);
/* The shell is about to end, and its jobs may outlive it. */
void shell_leaving(const struct shell_view *shell);
