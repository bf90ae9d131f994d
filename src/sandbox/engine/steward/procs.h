/* procs.h: the processes of the system as /proc shows them. Linux only, as sandboxes are. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct proc {
    pid_t pid, parent, group;
    unsigned long long born; /* with the pid, it names one process for good */
    unsigned long ignored_signals;
    char state;
    char name[16];
};

/* Sorted by pid. Start from {0}. */
struct procs {
    struct proc *items;
    size_t count;
};

bool proc_read(pid_t pid, struct proc *out);
/* A shell that someone types at, as opposed to one that runs a script. */
bool proc_is_interactive_shell(const struct proc *proc);
/* Such a shell that always turns the terminal's own line editing off at its prompt. */
bool proc_edits_lines(const struct proc *proc);

/* Everything below `root`, replacing what `out` held. */
void procs_below(pid_t root, struct procs *out);
void procs_add(struct procs *procs, const struct proc *proc);
void procs_free(struct procs *procs);
const struct proc *procs_find(const struct procs *procs, pid_t pid);
/* Whether this very process is there, not just its pid. */
bool procs_hold(const struct procs *procs, const struct proc *proc);
bool procs_hold_group(const struct procs *procs, pid_t group);

/* Signals them all, and says how many were alive to be signalled. */
size_t procs_signal(const struct procs *procs, int signal);
/* Signals what `list` finds for `root`, until it finds nothing or `patience` milliseconds have
 * passed. */
void procs_end(void (*list)(pid_t root, struct procs *out), pid_t root, int signal, int patience);
