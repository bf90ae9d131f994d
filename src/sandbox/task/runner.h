/* runner.h: what carries out a task's steps. runner_machine.c does it in this member's own sandbox.
 * runner_keys.c does it under a hack-house owner, who takes only keys. */
#pragma once
#include "room/task_messages.h"

struct task;
struct task_queue;

/* These come from the loop, `done` once and last; `failure` is NULL if there is a status. */
struct work_events {
    void (*output)(void *context, struct span bytes); /* may be NULL */
    void (*done)(void *context, int status, const char *failure);
};

/* Something under way for a task. Its caller fills in the first three, and keeps it in one place
 * until work_close: after `done`, after a failure to start, or to give it up. */
struct work {
    struct task *task;
    const struct work_events *events;
    void *context;
    void *state;
    void (*close)(struct work *work); /* kills what still runs */
};

static inline void work_close(struct work *work)
{
    if (work->close)
        work->close(work);
    work->close = NULL;
}

struct program {
    const char *const *argv, *const *env;
    struct span input;
};

struct runner {
    bool (*is_ready)(const struct task_queue *queue);
    enum err (*allows)(const struct task *task, enum step_kind kind, struct why *why);
    /* Calls task_prepared, now or later. */
    void (*prepare)(struct task *task);
    /* Tells the rest of the room. May be NULL. */
    void (*post)(struct task_queue *queue, const struct task_news *news);

    /* `script` and `step` must outlive the work. */
    void (*type)(struct work *work, struct span script);
    enum err (*run)(struct work *work, const struct program *program, struct why *why);
    enum err (*goose)(struct work *work, const struct step *step, struct why *why);

    /* After a task that began. Calls task_concluded, now or later. */
    void (*conclude)(struct task *task);
    /* All that the task started, even if it has ended. */
    void (*kill)(struct task_queue *queue, struct id task);
};

extern const struct runner machine_runner, keys_runner;
