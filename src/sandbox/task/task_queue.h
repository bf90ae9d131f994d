/* task_queue.h: runs agents' tasks in this member's sandbox. It decides who may ask, queues tasks,
 * holds what the gate stops, and kills what a task started. Every member has one, idle unless it is
 * the task supervisor (room/task.h). */
#pragma once
#include "room/task_messages.h"
#include "sandbox/git/checkpoint.h"
#include "sandbox/owner.h"

#define TASKS_WAITING_MAX 8 /* for each agent */

struct task_queue;

struct task_queue_options {
    int confirm_seconds;
    bool holds_all; /* every step, whatever the gate says */
    struct checkpoints *checkpoints;

    void *context;
    /* Each `task` frame that it posts, as our own posts do not come back. */
    void (*posted)(void *context, const struct frame *frame);
    const struct term *(*screen)(void *context);
};

struct task_queue *task_queue_new(struct event_base *base, struct room *room, struct owner *owner,
                                  const struct task_queue_options *options);
/* Under an owner who takes only keys, Goose may run in this container on this machine; otherwise
 * nothing is ever run here. The strings must outlive the queue. */
void task_queue_allow_exec(struct task_queue *queue, const char *engine, const char *container);
void task_queue_hold_all(struct task_queue *queue, bool holds_all);
bool task_queue_holds_all(const struct task_queue *queue);
/* Ends every task, as this member is leaving. Keep the loop running while it is busy. */
void task_queue_leave(struct task_queue *queue);
bool task_queue_is_busy(const struct task_queue *queue);
/* Before the owner. */
void task_queue_free(struct task_queue *queue);

/* Acts on a request that came some other way than as a frame. */
void task_queue_request(struct task_queue *queue, const struct member *from,
                        const struct task_request *request);
