/* collect.h: runs a program to its end and keeps what it printed. */
#pragma once
#include "base/process/process.h"

#define COLLECT_MAX ((size_t)1 << 20) /* of each output; the end is what is kept */
#define COLLECT_NOT_RUN (-1)
#define COLLECT_TIMED_OUT (-2)

struct collect;

/* Borrowed for the callback. When the status is negative, `errors` says why. */
struct collected {
    int status;
    const char *output;
    const char *errors;
};

struct collect_events {
    /* Optional: each line of either output as it comes, made safe to print. Must not cancel. */
    void (*line)(void *context, const char *text);
    /* Called once, from the loop. The handle is gone by then. */
    void (*done)(void *context, const struct collected *result);
};

/* `timeout` is in milliseconds, or CLOCK_NEVER. Standard input is empty. */
struct collect *collect_start(struct event_base *base, const struct spawn *spec, int64_t timeout,
                              const struct collect_events *events, void *context);
/* Kills the program; `done` is not called. Accepts NULL. */
void collect_cancel(struct collect *collect);
