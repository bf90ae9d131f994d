#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"
#include "sandbox/task/task.h"

/* What people ask */

static void refuse(struct task_queue *queue, const struct member *member, const char *reason)
{
    if (task_is_told_in_chat(queue->room, member->id))
        room_chat(queue->room, span_text(reason), NULL);
    else
        owner_refuse(queue->owner, member->id, reason);
}

static enum err answer_held(struct task_queue *queue, const struct member *from,
                            const struct task_request *request, struct why *why)
{
    struct room *room = queue->room;
    struct task *task = task_first_of(queue, request->agent);
    bool refuses = request->op == TASK_REFUSE;

    if (!task || !step_is_held(task) || !id_equal(request->task, task->id))
        return fail_with(why, ERR_MISSING, "nothing of %s's waits for a confirmation",
                         room_name(room, request->agent));
    if (!authority_allows(room, from->id, RIGHT_OWNER) &&
        (!id_equal(from->id, task->asker) || from->agent))
        return fail_with(why, ERR_DENIED, "only whoever gave the task, or the owner, can %s",
                         refuses ? "refuse" : "confirm");
    return step_answer(task, request->hash, refuses ? from->name : NULL, why);
}

static enum err cancel(struct task_queue *queue, const struct member *from,
                       const struct task_request *request, struct why *why)
{
    struct id agent = request->agent;
    bool names_task = !id_equal(request->task, (struct id){0});
    struct room *room = queue->room;
    bool has_drive = custody_grant(room, from->id).drive &&
                     (room_is_self(room, from->id) || !door_is_unconfirmed(room));
    struct task *task = queue->tasks;
    struct why reason;

    why_write(&reason, "cancelled by %s", from->name);
    for (; task; task = task->next) {
        if (names_task && !id_equal(task->id, request->task))
            continue;
        if (id_equal(task->agent, agent) && (has_drive || id_equal(task->asker, from->id))) {
            task_end(task, TASK_STOPPED, reason.text);
            return ERR_OK;
        }
    }
    if (!has_drive)
        return fail_with(why, ERR_DENIED, "without drive you can cancel only your own tasks");
    if (names_task)
        return fail_with(why, ERR_MISSING, "that task has ended already");
    for (size_t i = queue->finished_count; i-- > 0;) {
        if (id_equal(queue->finished[i].agent, agent)) {
            queue->finished[i].runner->kill(queue, queue->finished[i].id);
            task_forget_finished(queue, i);
            room_announce(room, "stopped whatever %s's last task left running",
                          room_name(room, agent));
            return ERR_OK;
        }
    }
    return fail_with(why, ERR_MISSING, "%s has no task to cancel", room_name(room, agent));
}

void task_queue_request(struct task_queue *queue, const struct member *from,
                        const struct task_request *request)
{
    enum err err = ERR_OK;
    struct why why;

    if (!task_is_ours_to_run(queue->room, request->agent) || id_equal(request->agent, from->id))
        return;
    if (request->op == TASK_START)
        err = task_add(queue, from->id, request->agent, request->text, &why);
    else if (request->op == TASK_CONFIRM || request->op == TASK_REFUSE)
        err = answer_held(queue, from, request, &why);
    else if (request->op == TASK_CANCEL)
        err = cancel(queue, from, request, &why);
    if (err)
        refuse(queue, from, why.text);
    task_start_next(queue);
}

/* What agents do */

static void take_end(struct task *task, const struct task_action *action)
{
    char *text = field_line(action->text, TASK_LINE_MAX);
    const char *doubt = action->succeeded && task->last_step_failed ? "its last step failed" : NULL;

    task_end(task, action->succeeded ? TASK_DONE : TASK_FAILED, *text ? text : doubt);
    free(text);
}

static void take_note(struct task *task, const struct task_action *action)
{
    char *text = field_line(action->text, TASK_LINE_MAX);

    task->last_step_failed = !action->succeeded;
    if (action->succeeded)
        task_note(task, "%s", text);
    else
        task_note_failure(task, text, action->bytes);
    free(text);
}

static void take_action(struct task_queue *queue, struct id agent, const struct task_action *action)
{
    struct task *task = task_first_of(queue, agent);
    struct why why;

    if (action->op == ACTION_PROPOSE && task_add(queue, agent, agent, action->bytes, &why)) {
        struct task_order refusal = {ORDER_END, .asker = agent, .reason = why.text};
        room_send(queue->room, agent, task_order_frame(&refusal), NULL);
    }
    if (task && id_equal(action->task, task->id)) {
        if (action->op == ACTION_BEGIN && task->phase >= TASK_ORDERED)
            task_begin(task, action);
        else if (action->op == ACTION_STEP && task->phase == TASK_BEGUN)
            step_take(task, &action->step);
        /* News of a task would take its held step off the screens. */
        else if (action->op == ACTION_NOTE && task->phase == TASK_BEGUN && !step_is_held(task))
            take_note(task, action);
        else if (action->op == ACTION_END)
            take_end(task, action);
    }
    task_start_next(queue);
}

/* The room's hooks */

void task_queue_post_news(struct task_queue *queue)
{
    if (!room_is_gathered(queue->room))
        return;
    for (struct reader r = reader_over(buf_span(&queue->unposted)); r.left.len;) {
        struct frame frame;
        if (!frame_parse(reader_sized(&r, FRAME_MAX), &frame))
            room_post(queue->room, frame, NULL);
    }
    buf_free(&queue->unposted);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct task_request request;
    struct task_action action;

    if (frame->kind == FRAME_TASK_REQUEST && task_request_parse(frame, &request))
        task_queue_request(context, from, &request);
    else if (frame->kind == FRAME_TASK_ACTION && task_action_parse(frame, &action))
        take_action(context, from->id, &action);
}

static bool has_sandbox(const struct task_queue *queue, const struct runner *runner, struct id id)
{
    const struct sandbox_status *sandbox = custody_sandbox(queue->room);

    return sandbox && id_equal(sandbox->id, id) && runner->is_ready(queue);
}

static void on_sandbox_changed(void *context)
{
    struct task_queue *queue = context;

    for (struct task *task = queue->tasks, *next; task; task = next) {
        next = task->next;
        if (!has_sandbox(queue, task->runner, task->sandbox))
            task_end(task, TASK_STOPPED, "the sandbox has ended");
        else if (!task_is_allowed(queue->room, task->asker, task->agent))
            task_end(task, TASK_STOPPED, "the grant that allowed it has ended");
    }
    for (size_t i = queue->finished_count; i-- > 0;) {
        const struct finished *finished = &queue->finished[i];
        bool is_there = has_sandbox(queue, finished->runner, finished->sandbox);
        if (is_there && custody_grant(queue->room, finished->agent).drive)
            continue;
        if (is_there)
            finished->runner->kill(queue, finished->id);
        task_forget_finished(queue, i);
    }
    task_start_next(queue);
}

/* Of one agent, or with NULL of all, unless they are being carried to a new room. */
static void fail_tasks(struct task_queue *queue, const struct id *agent, const char *reason)
{
    if (room_is_moving(queue->room))
        reason = "the room has moved to a new secret; give the task again";
    for (struct task *task = queue->tasks, *next; task; task = next) {
        next = task->next;
        if ((!agent || id_equal(task->agent, *agent)) &&
            !room_is_carrying(queue->room, task->agent))
            task_end(task, TASK_FAILED, reason);
    }
}

static void on_left(void *context, const struct member *member, bool for_good UNUSED)
{
    fail_tasks(context, &member->id, "the agent has left");
    /* Under an open grant, a kicked asker had no grant of their own to lose. */
    if (!authority_allows(((struct task_queue *)context)->room, member->id, RIGHT_ANYONE))
        on_sandbox_changed(context);
    task_queue_post_news(context);
}

static void on_link_lost(void *context, const struct member *member)
{
    fail_tasks(context, &member->id, "the connection to the agent was lost");
}

static void on_connection(void *context, bool up)
{
    if (up)
        task_queue_post_news(context);
    else
        fail_tasks(context, NULL, "the connection to the room was lost");
}

static void on_arrived(void *context, const struct member *member UNUSED)
{
    task_queue_post_news(context);
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .arrived = on_arrived,
    .left = on_left,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct task_queue *task_queue_new(struct event_base *base, struct room *room, struct owner *owner,
                                  const struct task_queue_options *options)
{
    struct task_queue *queue = xmalloc(sizeof *queue);

    *queue = (struct task_queue){base, room, owner, *options};
    room_attach(room, &hooks, queue);
    return queue;
}

void task_queue_allow_exec(struct task_queue *queue, const char *engine, const char *container)
{
    queue->exec_engine = engine;
    queue->exec_name = container;
}

void task_queue_hold_all(struct task_queue *queue, bool holds_all)
{
    queue->options.holds_all = holds_all;
}

bool task_queue_holds_all(const struct task_queue *queue)
{
    return queue->options.holds_all;
}

void task_queue_leave(struct task_queue *queue)
{
    while (queue->tasks)
        task_end(queue->tasks, TASK_FAILED, "whoever ran it has left");
}

bool task_queue_is_busy(const struct task_queue *queue)
{
    return queue->killers > 0 || queue->ended;
}

void task_queue_free(struct task_queue *queue)
{
    if (!queue)
        return;
    while (queue->tasks)
        task_free(queue->tasks);
    while (queue->ended)
        task_free(queue->ended);
    room_detach(queue->room, &hooks, queue);
    buf_free(&queue->unposted);
    free(queue);
}
