#include "agent/assignment.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/task_messages.h"

#define REASON_MAX 2000

struct assignment {
    struct room *room;
    const struct assignment_events *events;
    void *context;

    bool has_task, is_proposing;
    struct assignment_task task;
    struct id supervisor, sandbox;
    struct id last; /* the task before, whose `end` may still be on its way */

    int seconds; /* 0 until the task has begun */
    int64_t deadline;
    int64_t held_since; /* 0 unless a confirmation is awaited */

    const struct step_events *step_events; /* NULL between steps */
    void *step_context;
};

static enum err act(struct assignment *assignment, struct task_action action, struct why *why)
{
    return room_send(assignment->room, assignment->supervisor, task_action_frame(&action), why);
}

static void forget_task(struct assignment *assignment, const char *outcome)
{
    if (assignment->has_task && outcome && assignment->events->closed)
        assignment->events->closed(assignment->context, outcome);
    assignment->seconds = 0;
    assignment->held_since = 0;
    if (assignment->has_task)
        assignment->last = assignment->task.id;
    free((char *)assignment->task.text);
    assignment->task = (struct assignment_task){0};
    assignment->has_task = false;
    assignment->step_events = NULL;
}

static void take_start(struct assignment *assignment, struct id supervisor,
                       const struct task_order *order)
{
    if (assignment->has_task) {
        const char *reason = "the owner has moved on to another task";
        forget_task(assignment, reason);
        assignment->events->ended(assignment->context, reason);
    }
    assignment->task = (struct assignment_task){
        order->task,    order->asker,     text_clean(utf8_prefix(order->bytes, TASK_TEXT_MAX)),
        order->can_run, order->has_goose, order->runs_programs};
    assignment->has_task = true;
    assignment->is_proposing &= !room_is_self(assignment->room, order->asker);
    assignment->supervisor = supervisor;
    assignment->sandbox = custody_sandbox(assignment->room)->id;
    assignment->events->ordered(assignment->context, &assignment->task);
}

static void take_end(struct assignment *assignment, struct id task, struct id asker,
                     const char *reason)
{
    bool is_late = id_equal(task, assignment->last) && !id_equal(task, (struct id){0});

    reason = *reason ? reason : "the owner ended it";
    if (assignment->has_task && id_equal(task, assignment->task.id))
        forget_task(assignment, reason);
    else if (assignment->is_proposing && !is_late && room_is_self(assignment->room, asker))
        assignment->is_proposing = false;
    else
        return;
    assignment->events->ended(assignment->context, reason);
}

void assignment_resume_clock(struct assignment *assignment)
{
    if (!assignment->held_since)
        return;
    assignment->deadline += room_now(assignment->room) - assignment->held_since;
    assignment->held_since = 0;
    room_wake(assignment->room, assignment->deadline);
}

static void take_step_news(struct assignment *assignment, const struct task_order *order,
                           const char *reason)
{
    const struct step_events *events = assignment->step_events;

    assignment_resume_clock(assignment);
    if (order->op == ORDER_HELD)
        assignment->held_since = room_now(assignment->room);
    if (order->op == ORDER_HELD && events->held) {
        events->held(assignment->step_context, reason);
    } else if (order->op == ORDER_OUTPUT && events->output) {
        events->output(assignment->step_context, order->bytes);
    } else if (order->op == ORDER_RESULT) {
        assignment->step_events = NULL;
        events->done(assignment->step_context,
                     &(struct step_result){*reason ? reason : NULL, order->status, order->bytes,
                                           order->clipped});
    }
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct assignment *assignment = context;
    struct task_order order;

    if (frame->kind != FRAME_TASK_ORDER || !task_order_parse(frame, &order))
        return;
    char *reason = field_line(order.reason, REASON_MAX);
    if (order.op == ORDER_START)
        take_start(assignment, from->id, &order);
    else if (order.op == ORDER_END)
        take_end(assignment, order.task, order.asker, reason);
    else if (assignment->step_events && id_equal(order.task, assignment->task.id))
        take_step_news(assignment, &order, reason);
    free(reason);
}

void assignment_give_up(struct assignment *assignment, const char *reason)
{
    if (!assignment->has_task && !assignment->is_proposing)
        return;
    assignment_end(assignment, false, reason);
    assignment->is_proposing = false;
    assignment->events->ended(assignment->context, reason);
}

static void on_link_lost(void *context, const struct member *member)
{
    struct assignment *assignment = context;

    if (id_equal(member->id, assignment->supervisor) &&
        !room_is_carrying(assignment->room, member->id))
        assignment_give_up(context, "the connection to the sandbox's owner was lost");
}

static void on_left(void *context, const struct member *member, bool for_good UNUSED)
{
    struct assignment *assignment = context;

    on_link_lost(assignment, member);
    /* The owner says so too, but only in the new room. */
    if (assignment->has_task && id_equal(member->id, assignment->task.asker) &&
        !authority_allows(assignment->room, member->id, RIGHT_ANYONE))
        assignment_give_up(assignment, "the grant that allowed it has ended");
}

static void on_connection(void *context, bool up)
{
    struct assignment *assignment = context;

    if (!up && !room_is_carrying(assignment->room, assignment->supervisor))
        assignment_give_up(context, "the connection to the room was lost");
}

static void on_sandbox_changed(void *context)
{
    struct assignment *assignment = context;
    const struct sandbox_status *sandbox = custody_sandbox(assignment->room);

    if (!sandbox || !id_equal(sandbox->id, assignment->sandbox))
        assignment_give_up(assignment, "the sandbox has ended");
    else if (!custody_grant(assignment->room, room_self(assignment->room)->id).drive)
        assignment_give_up(assignment, "the grant that allowed it has ended");
}

static void on_tick(void *context)
{
    struct assignment *assignment = context;
    struct why why;

    if (!assignment->seconds || assignment->held_since)
        return;
    if (room_now(assignment->room) < assignment->deadline) {
        room_wake(assignment->room, assignment->deadline);
        return;
    }
    why_write(&why, "it reached the time limit of %d s", assignment->seconds);
    assignment_give_up(assignment, why.text);
}

static const struct room_hooks hooks = {
    .tick = on_tick,
    .frame = on_frame,
    .left = on_left,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct assignment *assignment_new(struct room *room, const struct assignment_events *events,
                                  void *context)
{
    struct assignment *assignment = xmalloc(sizeof *assignment);

    *assignment = (struct assignment){room, events, context};
    room_attach(room, &hooks, assignment);
    return assignment;
}

void assignment_free(struct assignment *assignment)
{
    if (!assignment)
        return;
    room_detach(assignment->room, &hooks, assignment);
    forget_task(assignment, NULL);
    free(assignment);
}

const struct assignment_task *assignment_task(const struct assignment *assignment)
{
    return assignment->has_task ? &assignment->task : NULL;
}

enum err assignment_propose(struct assignment *assignment, const char *text, struct why *why)
{
    struct room *room = assignment->room;
    const struct sandbox_status *sandbox = custody_sandbox(room);

    if (!sandbox)
        return fail_with(why, ERR_MISSING, "the room has no sandbox; ask someone to start one");
    if (!custody_grant(room, room_self(room)->id).drive)
        return fail_with(why, ERR_DENIED, "you have no drive; ask %s to /grant %s",
                         room_name(room, sandbox->owner), room_self(room)->name);
    if (custody_is_away(room))
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner is away; wait for them");
    if (assignment->is_proposing)
        return fail_with(why, ERR_LIMIT, "an earlier proposal is still waiting");
    task_supervisor(room, &assignment->supervisor);
    assignment->sandbox = sandbox->id;

    enum err err =
        act(assignment, (struct task_action){ACTION_PROPOSE, .bytes = span_text(text)}, why);
    assignment->is_proposing = !err;
    return err;
}

void assignment_begin(struct assignment *assignment, const char *harness, int seconds)
{
    if (assignment->has_task && !assignment->seconds) {
        assignment->seconds = seconds ? seconds : TASK_SECONDS;
        assignment->deadline = room_now(assignment->room) + assignment->seconds * INT64_C(1000);
        room_wake(assignment->room, assignment->deadline);
    }
    if (assignment->has_task)
        act(assignment,
            (struct task_action){ACTION_BEGIN, assignment->task.id, .harness = harness,
                                 .seconds = seconds},
            NULL);
}

void assignment_end(struct assignment *assignment, bool succeeded, const char *text)
{
    if (!assignment->has_task)
        return;
    char *line = text ? field_line(text, REASON_MAX) : NULL;
    act(assignment,
        (struct task_action){ACTION_END, assignment->task.id, .text = line, .succeeded = succeeded},
        NULL);
    forget_task(assignment, line ? line : succeeded ? "done" : "failed");
    free(line);
}

void assignment_note(struct assignment *assignment, bool succeeded, const char *text,
                     struct span output)
{
    if (!assignment->has_task)
        return;
    char *line = field_line(text, REASON_MAX);
    act(assignment,
        (struct task_action){ACTION_NOTE, assignment->task.id,
                             span_skip(output, output.len - MIN(output.len, STEP_OUTPUT)),
                             .text = line, .succeeded = succeeded},
        NULL);
    free(line);
}

enum err assignment_do(struct assignment *assignment, const struct step *step,
                       const struct step_events *events, void *context, struct why *why)
{
    struct task_action action = {ACTION_STEP, assignment->task.id, .step = *step};

    if (!assignment->has_task || assignment->step_events)
        return fail_with(why, ERR_DENIED, "a step needs a task, and the last step to have ended");

    /* Checked as the supervisor will read it. */
    struct frame frame = task_action_frame(&action);
    task_action_parse(&frame, &action);
    enum err err = step_check(&action.step, why);
    if (err)
        frame_clear(&frame);
    if (err || (err = room_send(assignment->room, assignment->supervisor, frame, why)))
        return err;
    assignment->step_events = events;
    assignment->step_context = context;
    return ERR_OK;
}
