#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"
#include "sandbox/task/task.h"

/* What people ask */

static void refuse(struct foreman *foreman, const struct member *member, const char *reason)
{
    if (member->keys_only || task_is_self_kept(foreman->room))
        room_chat(foreman->room, span_text(reason), NULL);
    else
        owner_refuse(foreman->owner, member->id, reason);
}

static bool is_keeper(const struct room *room)
{
    return room_self(room) && authority_allows(room, room_self(room)->id, RIGHT_TASK_KEEPER);
}

static enum err confirm(struct foreman *foreman, const struct member *from, struct id agent,
                        const struct frame *frame, struct why *why)
{
    struct room *room = foreman->room;
    struct task *task = task_first_of(foreman, agent);
    struct id named;

    if (!task || !step_is_held(task) || !frame_id(frame, "task", &named) ||
        !id_equal(named, task->id))
        return fail_with(why, ERR_MISSING, "nothing of %s's waits for a confirmation",
                         room_name(room, agent));
    if (!authority_allows(room, from->id, RIGHT_OWNER) &&
        (!id_equal(from->id, task->asker) || from->agent))
        return fail_with(why, ERR_DENIED, "only whoever gave the task, or the owner, can confirm");
    return step_confirm(task, frame_text(frame, "hash"), why);
}

static enum err cancel(struct foreman *foreman, const struct member *from, struct id agent,
                       struct why *why)
{
    struct room *room = foreman->room;
    bool has_drive = custody_grant(room, from->id).drive;
    struct task *task = foreman->tasks;
    struct why reason;

    why_write(&reason, "cancelled by %s", from->name);
    for (; task; task = task->next) {
        if (id_equal(task->agent, agent) && (has_drive || id_equal(task->asker, from->id))) {
            task_end(task, "stopped", reason.text);
            return ERR_OK;
        }
    }
    if (!has_drive)
        return fail_with(why, ERR_DENIED, "without drive you can cancel only your own tasks");
    for (size_t i = foreman->finished_count; i-- > 0;) {
        if (id_equal(foreman->finished[i].agent, agent)) {
            program_kill_all(foreman, owner_machine(foreman->owner), foreman->finished[i].id);
            task_forget_finished(foreman, i);
            room_announce(room, "stopped whatever %s's last task left running",
                          room_name(room, agent));
            return ERR_OK;
        }
    }
    return fail_with(why, ERR_MISSING, "%s has no task to cancel", room_name(room, agent));
}

void foreman_request(struct foreman *foreman, const struct member *from, const struct frame *frame)
{
    const char *op = frame_text(frame, "op");
    enum err err = ERR_OK;
    struct id agent;
    struct why why;

    if (!is_keeper(foreman->room) || !frame_id(frame, "agent", &agent) || id_equal(agent, from->id))
        return;
    if (strcmp(op, "start") == 0)
        err = task_add(foreman, from->id, agent, frame->bytes, &why);
    else if (strcmp(op, "confirm") == 0)
        err = confirm(foreman, from, agent, frame, &why);
    else if (strcmp(op, "cancel") == 0)
        err = cancel(foreman, from, agent, &why);
    if (err)
        refuse(foreman, from, why.text);
    task_start_next(foreman);
}

/* What agents do */

static void take_end(struct task *task, const struct frame *frame)
{
    char *text = frame_line(frame, "text", TASK_LINE_MAX);
    bool succeeded = frame_flag(frame, "succeeded");
    const char *doubt = succeeded && task->last_step_failed ? "its last step failed" : NULL;

    task_end(task, succeeded ? "done" : "failed", *text ? text : doubt);
    free(text);
}

static void take_action(struct foreman *foreman, struct id agent, const struct frame *frame)
{
    const char *op = frame_text(frame, "op");
    struct task *task = task_first_of(foreman, agent);
    struct id named;
    struct why why;

    if (strcmp(op, "propose") == 0 && task_add(foreman, agent, agent, frame->bytes, &why)) {
        json_t *fields =
            json_pack("{ss so ss}", "op", "end", "asker", json_id(agent), "reason", why.text);
        room_send(foreman->room, agent, (struct frame){FRAME_TASK_ORDER, fields}, NULL);
    }
    if (task && frame_id(frame, "task", &named) && id_equal(named, task->id)) {
        if (strcmp(op, "begin") == 0 && task->phase >= TASK_ORDERED)
            task_begin(task, frame);
        else if (strcmp(op, "step") == 0 && task->phase == TASK_BEGUN)
            step_take(task, frame);
        else if (strcmp(op, "end") == 0)
            take_end(task, frame);
    }
    task_start_next(foreman);
}

/* The room's hooks */

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    if (frame->kind == FRAME_TASK_REQUEST)
        foreman_request(context, from, frame);
    else if (frame->kind == FRAME_TASK_ACTION)
        take_action(context, from->id, frame);
}

static bool has_sandbox(const struct foreman *foreman, struct id id)
{
    const struct sandbox_status *sandbox = custody_sandbox(foreman->room);

    return sandbox && id_equal(sandbox->id, id) &&
           (task_is_self_kept(foreman->room) || owner_machine(foreman->owner));
}

static void on_sandbox_changed(void *context)
{
    struct foreman *foreman = context;

    for (struct task *task = foreman->tasks, *next; task; task = next) {
        next = task->next;
        if (!has_sandbox(foreman, task->sandbox))
            task_end(task, "stopped", "the sandbox has ended");
        else if (!task_is_allowed(foreman->room, task->asker, task->agent))
            task_end(task, "stopped", "the grant that allowed it has ended");
    }
    for (size_t i = foreman->finished_count; i-- > 0;) {
        const struct finished *finished = &foreman->finished[i];
        if (has_sandbox(foreman, finished->sandbox) &&
            custody_grant(foreman->room, finished->agent).drive)
            continue;
        if (owner_machine(foreman->owner) || has_sandbox(foreman, finished->sandbox))
            program_kill_all(foreman, owner_machine(foreman->owner), finished->id);
        task_forget_finished(foreman, i);
    }
    task_start_next(foreman);
}

/* Of one agent, or with NULL of all. */
static void fail_tasks(struct foreman *foreman, const struct id *agent, const char *reason)
{
    for (struct task *task = foreman->tasks, *next; task; task = next) {
        next = task->next;
        if (!agent || id_equal(task->agent, *agent))
            task_end(task, "failed", reason);
    }
}

static void on_left(void *context, const struct member *member, bool for_good UNUSED)
{
    fail_tasks(context, &member->id, "the agent has left");
}

static void on_link_lost(void *context, const struct member *member)
{
    fail_tasks(context, &member->id, "the connection to the agent was lost");
}

static void on_connection(void *context, bool up)
{
    struct foreman *foreman = context;

    if (!up) {
        fail_tasks(foreman, NULL, "the connection to the room was lost");
        return;
    }
    for (size_t i = 0; i < json_array_size(foreman->unposted); i++) {
        json_t *fields = json_incref(json_array_get(foreman->unposted, i));
        room_post(foreman->room, (struct frame){FRAME_TASK, fields}, NULL);
    }
    json_array_clear(foreman->unposted);
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .left = on_left,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct foreman *foreman_new(struct event_base *base, struct room *room, struct owner *owner,
                            const struct foreman_options *options)
{
    struct foreman *foreman = xmalloc(sizeof *foreman);

    *foreman = (struct foreman){base, room, owner, *options, .unposted = json_array()};
    room_attach(room, &hooks, foreman);
    return foreman;
}

void foreman_allow_exec(struct foreman *foreman, const char *engine, const char *container)
{
    foreman->exec_engine = engine;
    foreman->exec_name = container;
}

void foreman_leave(struct foreman *foreman)
{
    fail_tasks(foreman, NULL, "whoever ran it has left");
}

bool foreman_is_busy(const struct foreman *foreman)
{
    return foreman->killers > 0 || foreman->ended;
}

void foreman_free(struct foreman *foreman)
{
    if (!foreman)
        return;
    while (foreman->tasks)
        task_free(foreman->tasks);
    while (foreman->ended)
        task_free(foreman->ended);
    room_detach(foreman->room, &hooks, foreman);
    json_decref(foreman->unposted);
    free(foreman);
}
