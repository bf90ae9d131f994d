/* keeper.h: each program runs below a keeper, a process that adopts whatever the program leaves
 * behind and ends when the last of it has. So "all that it started" is simply what is below the
 * keeper, whatever became of sessions, environments and parents.
 *
 * If a keeper is killed, what it kept falls to the steward as strays. Nothing says whose a stray
 * is, so they all die with any group that has lost a keeper. */
#pragma once
#include <stdint.h>

#include "base/process/spawn.h"
#include "sandbox/engine/steward/procs.h"

#define KILL_PATIENCE_MS 1000

/* What a keeper writes: one with the pid, then one with the status; or only a failure. */
struct keeper_report {
    enum {
        KEEPER_STARTED,
        KEEPER_EXITED,
        KEEPER_FAILED
    } kind;
    int value; /* the pid, the status or errno */
};

/* The keeper's pid, and in `reports` where it writes; or -1 with errno set. */
pid_t keeper_start(const struct spawn *spec, const struct spawn_ends *theirs, uint64_t group,
                   int *reports);
void keepers_reap(void);
/* Whether this is a stray with no other above it. */
bool keepers_have_lost(const struct proc *proc);
/* What is below this keeper, which may be 0, and every stray. */
void keepers_list_with_strays(pid_t keeper, struct procs *out);
/* These kill what is kept. */
void keeper_kill(pid_t pid);
void keepers_kill_group(uint64_t group);
