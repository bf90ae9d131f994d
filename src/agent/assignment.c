#include "agent/assignment.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/custody.h"

#define REASON_MAX 2000

struct assignment {
    struct room *room;
    const struct assignment_events *events;
    void *context;

    bool has_task, is_proposing;
    struct assignment_task task;
    struct id supervisor, sandbox;
    struct id last; /* the task before, whose `end` may still be on its way */

    const struct step_events *step_events; /* NULL between steps */
    void *step_context;
};

static enum err act(struct assignment *assignment, json_t *fields, struct span bytes,
                    struct why *why)
{
    return room_send(assignment->room, assignment->supervisor,
                     (struct frame){FRAME_TASK_ACTION, fields, bytes}, why);
}

static void forget_task(struct assignment *assignment)
{
    if (assignment->has_task)
        assignment->last = assignment->task.id;
    free((char *)assignment->task.text);
    assignment->task = (struct assignment_task){0};
    assignment->has_task = false;
    assignment->step_events = NULL;
}

static void take_start(struct assignment *assignment, struct id supervisor,
                       const struct frame *frame)
{
    struct assignment_task task = {.can_run = frame_flag(frame, "run"),
                                   .has_goose = frame_flag(frame, "goose")};

    if (!frame_id(frame, "task", &task.id) || !frame_id(frame, "asker", &task.asker))
        return;
    if (assignment->has_task) {
        forget_task(assignment);
        assignment->events->ended(assignment->context, "the owner has moved on to another task");
    }
    task.text = text_clean(utf8_prefix(frame->bytes, TASK_TEXT_MAX));
    assignment->task = task;
    assignment->has_task = true;
    assignment->is_proposing &= !room_is_self(assignment->room, task.asker);
    assignment->supervisor = supervisor;
    assignment->sandbox = custody_sandbox(assignment->room)->id;
    assignment->events->ordered(assignment->context, &assignment->task);
}

static void take_end(struct assignment *assignment, const struct frame *frame)
{
    struct id task, asker;
    bool is_named = frame_id(frame, "task", &task);

    if (is_named && assignment->has_task && id_equal(task, assignment->task.id))
        forget_task(assignment);
    else if (assignment->is_proposing && !(is_named && id_equal(task, assignment->last)) &&
             frame_id(frame, "asker", &asker) && room_is_self(assignment->room, asker))
        assignment->is_proposing = false;
    else
        return;
    char *reason = frame_line(frame, "reason", REASON_MAX);
    assignment->events->ended(assignment->context, *reason ? reason : "the owner ended it");
    free(reason);
}

static void take_step_news(struct assignment *assignment, const char *op, const struct frame *frame)
{
    const struct step_events *events = assignment->step_events;
    char *line = frame_line(frame, strcmp(op, "held") == 0 ? "reason" : "failure", REASON_MAX);

    if (strcmp(op, "held") == 0 && events->held) {
        events->held(assignment->step_context, line);
    } else if (strcmp(op, "output") == 0 && events->output) {
        events->output(assignment->step_context, frame->bytes);
    } else if (strcmp(op, "result") == 0) {
        assignment->step_events = NULL;
        events->done(assignment->step_context,
                     &(struct step_result){*line ? line : NULL,
                                           (int)frame_number(frame, "status", 0), frame->bytes,
                                           frame_flag(frame, "clipped")});
    }
    free(line);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct assignment *assignment = context;
    const char *op = frame_text(frame, "op");
    struct id task;

    if (frame->kind != FRAME_TASK_ORDER)
        return;
    if (strcmp(op, "start") == 0)
        take_start(assignment, from->id, frame);
    else if (strcmp(op, "end") == 0)
        take_end(assignment, frame);
    else if (assignment->step_events && frame_id(frame, "task", &task) &&
             id_equal(task, assignment->task.id))
        take_step_news(assignment, op, frame);
}

static void give_up(struct assignment *assignment, const char *reason)
{
    if (!assignment->has_task && !assignment->is_proposing)
        return;
    assignment_end(assignment, false, reason);
    assignment->is_proposing = false;
    assignment->events->ended(assignment->context, reason);
}

static void on_link_lost(void *context, const struct member *member)
{
    if (id_equal(member->id, ((struct assignment *)context)->supervisor))
        give_up(context, "the connection to the sandbox's owner was lost");
}

static void on_left(void *context, const struct member *member, bool for_good UNUSED)
{
    on_link_lost(context, member);
}

static void on_connection(void *context, bool up)
{
    if (!up)
        give_up(context, "the connection to the room was lost");
}

static void on_sandbox_changed(void *context)
{
    struct assignment *assignment = context;
    const struct sandbox_status *sandbox = custody_sandbox(assignment->room);

    if (!sandbox || !id_equal(sandbox->id, assignment->sandbox))
        give_up(assignment, "the sandbox has ended");
    else if (!custody_grant(assignment->room, room_self(assignment->room)->id).drive)
        give_up(assignment, "the grant that allowed it has ended");
}

static const struct room_hooks hooks = {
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
    forget_task(assignment);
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

    enum err err = act(assignment, json_pack("{ss}", "op", "propose"), span_text(text), why);
    assignment->is_proposing = !err;
    return err;
}

void assignment_begin(struct assignment *assignment, const char *harness, int seconds)
{
    if (assignment->has_task)
        act(assignment,
            json_pack("{ss so ss si}", "op", "begin", "task", json_id(assignment->task.id),
                      "harness", harness, "seconds", seconds),
            SPAN_EMPTY, NULL);
}

void assignment_end(struct assignment *assignment, bool succeeded, const char *text)
{
    if (!assignment->has_task)
        return;
    char *line = text ? text_clean_line(utf8_prefix(span_text(text), REASON_MAX)) : NULL;
    act(assignment,
        json_pack("{ss so sb ss*}", "op", "end", "task", json_id(assignment->task.id), "succeeded",
                  succeeded, "text", line),
        SPAN_EMPTY, NULL);
    free(line);
    forget_task(assignment);
}

enum err assignment_do(struct assignment *assignment, const struct step *step,
                       const struct step_events *events, void *context, struct why *why)
{
    struct step checked;

    if (!assignment->has_task || assignment->step_events)
        return fail_with(why, ERR_DENIED, "a step needs a task, and the last step to have ended");

    struct frame frame = {FRAME_TASK_ACTION, step_fields(step, assignment->task.id), step->bytes};
    enum err err = step_parse(&frame, &checked, why);
    if (err) {
        frame_clear(&frame);
        return err;
    }
    if ((err = act(assignment, frame.fields, frame.bytes, why)))
        return err;
    assignment->step_events = events;
    assignment->step_context = context;
    return ERR_OK;
}
