#include "agent/errand.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/custody.h"

#define REASON_MAX 2000

struct errand {
    struct room *room;
    const struct errand_events *events;
    void *context;

    bool has_task, is_proposing;
    struct errand_task task;
    struct id keeper, sandbox;
    struct id last; /* the task before, whose `end` may still be on its way */

    const struct step_events *step_events; /* NULL between steps */
    void *step_context;
};

static enum err act(struct errand *errand, json_t *fields, struct span bytes, struct why *why)
{
    return room_send(errand->room, errand->keeper, (struct frame){FRAME_TASK_ACTION, fields, bytes},
                     why);
}

static void forget_task(struct errand *errand)
{
    if (errand->has_task)
        errand->last = errand->task.id;
    free((char *)errand->task.text);
    errand->task = (struct errand_task){0};
    errand->has_task = false;
    errand->step_events = NULL;
}

static void take_start(struct errand *errand, struct id keeper, const struct frame *frame)
{
    struct errand_task task = {.can_run = frame_flag(frame, "run"),
                               .has_goose = frame_flag(frame, "goose")};

    if (!frame_id(frame, "task", &task.id) || !frame_id(frame, "asker", &task.asker))
        return;
    if (errand->has_task) {
        forget_task(errand);
        errand->events->ended(errand->context, "the owner has moved on to another task");
    }
    task.text = text_clean(utf8_prefix(frame->bytes, TASK_TEXT_MAX));
    errand->task = task;
    errand->has_task = true;
    errand->is_proposing &= !room_is_self(errand->room, task.asker);
    errand->keeper = keeper;
    errand->sandbox = custody_sandbox(errand->room)->id;
    errand->events->ordered(errand->context, &errand->task);
}

static void take_end(struct errand *errand, const struct frame *frame)
{
    struct id task, asker;
    bool is_named = frame_id(frame, "task", &task);

    if (is_named && errand->has_task && id_equal(task, errand->task.id))
        forget_task(errand);
    else if (errand->is_proposing && !(is_named && id_equal(task, errand->last)) &&
             frame_id(frame, "asker", &asker) && room_is_self(errand->room, asker))
        errand->is_proposing = false;
    else
        return;
    char *reason = frame_line(frame, "reason", REASON_MAX);
    errand->events->ended(errand->context, *reason ? reason : "the owner ended it");
    free(reason);
}

static void take_step_news(struct errand *errand, const char *op, const struct frame *frame)
{
    const struct step_events *events = errand->step_events;
    char *line = frame_line(frame, strcmp(op, "held") == 0 ? "reason" : "failure", REASON_MAX);

    if (strcmp(op, "held") == 0 && events->held) {
        events->held(errand->step_context, line);
    } else if (strcmp(op, "output") == 0 && events->output) {
        events->output(errand->step_context, frame->bytes);
    } else if (strcmp(op, "result") == 0) {
        errand->step_events = NULL;
        events->done(errand->step_context,
                     &(struct step_result){*line ? line : NULL,
                                           (int)frame_number(frame, "status", 0), frame->bytes,
                                           frame_flag(frame, "clipped")});
    }
    free(line);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct errand *errand = context;
    const char *op = frame_text(frame, "op");
    struct id task;

    if (frame->kind != FRAME_TASK_ORDER)
        return;
    if (strcmp(op, "start") == 0)
        take_start(errand, from->id, frame);
    else if (strcmp(op, "end") == 0)
        take_end(errand, frame);
    else if (errand->step_events && frame_id(frame, "task", &task) &&
             id_equal(task, errand->task.id))
        take_step_news(errand, op, frame);
}

static void give_up(struct errand *errand, const char *reason)
{
    if (!errand->has_task && !errand->is_proposing)
        return;
    errand_end(errand, false, reason);
    errand->is_proposing = false;
    errand->events->ended(errand->context, reason);
}

static void on_link_lost(void *context, const struct member *member)
{
    if (id_equal(member->id, ((struct errand *)context)->keeper))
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
    struct errand *errand = context;
    const struct sandbox_status *sandbox = custody_sandbox(errand->room);

    if (!sandbox || !id_equal(sandbox->id, errand->sandbox))
        give_up(errand, "the sandbox has ended");
    else if (!custody_grant(errand->room, room_self(errand->room)->id).drive)
        give_up(errand, "the grant that allowed it has ended");
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .left = on_left,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct errand *errand_new(struct room *room, const struct errand_events *events, void *context)
{
    struct errand *errand = xmalloc(sizeof *errand);

    *errand = (struct errand){room, events, context};
    room_attach(room, &hooks, errand);
    return errand;
}

void errand_free(struct errand *errand)
{
    if (!errand)
        return;
    room_detach(errand->room, &hooks, errand);
    forget_task(errand);
    free(errand);
}

const struct errand_task *errand_task(const struct errand *errand)
{
    return errand->has_task ? &errand->task : NULL;
}

enum err errand_propose(struct errand *errand, const char *text, struct why *why)
{
    struct room *room = errand->room;
    const struct sandbox_status *sandbox = custody_sandbox(room);

    if (!sandbox)
        return fail_with(why, ERR_MISSING, "the room has no sandbox; ask someone to start one");
    if (!custody_grant(room, room_self(room)->id).drive)
        return fail_with(why, ERR_DENIED, "you have no drive; ask %s to /grant %s",
                         room_name(room, sandbox->owner), room_self(room)->name);
    if (custody_is_away(room))
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner is away; wait for them");
    if (errand->is_proposing)
        return fail_with(why, ERR_LIMIT, "an earlier proposal is still waiting");
    task_keeper(room, &errand->keeper);
    errand->sandbox = sandbox->id;

    enum err err = act(errand, json_pack("{ss}", "op", "propose"), span_text(text), why);
    errand->is_proposing = !err;
    return err;
}

void errand_begin(struct errand *errand, const char *harness, int seconds)
{
    if (errand->has_task)
        act(errand,
            json_pack("{ss so ss si}", "op", "begin", "task", json_id(errand->task.id), "harness",
                      harness, "seconds", seconds),
            SPAN_EMPTY, NULL);
}

void errand_end(struct errand *errand, bool succeeded, const char *text)
{
    if (!errand->has_task)
        return;
    char *line = text ? text_clean_line(utf8_prefix(span_text(text), REASON_MAX)) : NULL;
    act(errand,
        json_pack("{ss so sb ss*}", "op", "end", "task", json_id(errand->task.id), "succeeded",
                  succeeded, "text", line),
        SPAN_EMPTY, NULL);
    free(line);
    forget_task(errand);
}

enum err errand_do(struct errand *errand, const struct step *step, const struct step_events *events,
                   void *context, struct why *why)
{
    struct step checked;

    if (!errand->has_task || errand->step_events)
        return fail_with(why, ERR_DENIED, "a step needs a task, and the last step to have ended");

    struct frame frame = {FRAME_TASK_ACTION, step_fields(step, errand->task.id), step->bytes};
    enum err err = step_parse(&frame, &checked, why);
    if (err) {
        frame_clear(&frame);
        return err;
    }
    if ((err = act(errand, frame.fields, frame.bytes, why)))
        return err;
    errand->step_events = events;
    errand->step_context = context;
    return ERR_OK;
}
