/* foreman.h: runs agents' tasks in this member's sandbox. It decides who may ask, queues tasks,
 * holds what the gate stops, and kills what a task started. Every member has one, idle unless it is
 * the task keeper (room/task.h). */
#pragma once
#include "room/task.h"
#include "sandbox/git/checkpoint.h"
#include "sandbox/owner.h"

#define TASKS_WAITING_MAX 8 /* for each agent */

struct foreman;

struct foreman_options {
    int confirm_seconds;
    struct checkpoints *checkpoints;

    /* The gate: true, with the reason, if the step needs a confirmation. */
    bool (*must_hold)(const struct step *step, struct why *reason);
    /* Appends the keys that make a shell at its prompt run `script`. */
    void (*keys_for)(struct span script, bool can_paste, struct buf *keys);

    void *context;
    /* Each `task` frame that it posts, as our own posts do not come back. */
    void (*posted)(void *context, const struct frame *frame);
    const struct term *(*screen)(void *context);
};

struct foreman *foreman_new(struct event_base *base, struct room *room, struct owner *owner,
                            const struct foreman_options *options);
/* Under an owner who takes only keys, Goose may run in this container on this machine; otherwise
 * nothing is ever run here. The strings must outlive the foreman. */
void foreman_allow_exec(struct foreman *foreman, const char *engine, const char *container);
/* Ends every task, as this member is leaving. Keep the loop running while it is busy. */
void foreman_leave(struct foreman *foreman);
bool foreman_is_busy(const struct foreman *foreman);
/* Before the owner. */
void foreman_free(struct foreman *foreman);

/* Acts on a `task_request` that came some other way than as a frame. */
void foreman_request(struct foreman *foreman, const struct member *from, const struct frame *frame);
