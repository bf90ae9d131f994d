/* process.h: child processes on the event loop. A child gets its own session, default signal
 * handling, the environment it is given and no descriptor but its own. No shell is involved.
 * Callbacks never run from inside a call made here. SIGPIPE must be ignored. */
#pragma once
#include "base/err.h"
#include "base/process/spawn.h"
#include "base/span.h"

struct event_base;
struct process;

#define PROCESS_INPUT_MAX ((size_t)8 << 20)

/* Any of these may be NULL, and any may free the process. */
struct process_events {
    void (*output)(void *context, struct span bytes);
    /* Standard error. Without this callback it is part of `output`. */
    void (*errors)(void *context, struct span bytes);
    /* Input that had to be queued has all been written. */
    void (*drained)(void *context);
    /* After all that the child itself wrote. `status` is its exit code, or 128 + a signal. */
    void (*exited)(void *context, int status);
};

/* ERR_MISSING if there is no such program. `events` is copied. `spec` must not ask for a terminal.
 */
enum err process_start(struct event_base *base, const struct spawn *spec,
                       const struct process_events *events, void *context, struct process **out,
                       struct why *why);
/* Kills the child's process group if the child still runs, and reaps it. */
void process_free(struct process *process);

/* ERR_LIMIT, and nothing is written, if more than PROCESS_INPUT_MAX bytes would be queued. */
enum err process_write(struct process *process, struct span bytes);
size_t process_queued(const struct process *process);
/* End of input, after what is queued. */
void process_close_input(struct process *process);
/* While paused, its output and its exit wait, and it is held back. */
void process_pause(struct process *process, bool paused);
/* Signals the child's process group. */
void process_signal(struct process *process, int signal);
