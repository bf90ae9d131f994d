/* Steps under an owner who takes only keys. The agent types as any driver would, and runs programs
 * only through the engine and container that its own flags name. */
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/collect.h"
#include "gate/keystrokes.h"
#include "room/custody.h"
#include "sandbox/task/task.h"

#define KILL_PATIENCE_MS 10000
/* Ending the engine's client leaves its program running, so each carries a mark to be found by. */
#define TASK_VARIABLE "HACKHOUSE_TASK"
#define KILL_MARKED                                                                                \
    "for round in 1 2; do for p in /proc/[0-9]*; do "                                              \
    "grep -qs \"" TASK_VARIABLE "=$1\" \"$p/environ\" && kill -9 \"${p#/proc/}\"; done; done"

static bool is_ready(const struct task_queue *queue)
{
    return task_is_ours_to_run(queue->room, room_self(queue->room)->id);
}

static enum err allows(const struct task *task, enum step_kind kind, struct why *why)
{
    return kind == STEP_TYPE || kind == STEP_GOOSE ? ERR_OK : step_need_privacy(task, why);
}

static void prepare(struct task *task)
{
    task_prepared(task, false);
}

static void conclude(struct task *task)
{
    task_concluded(task, NULL);
}

/* Typing: someone else's shell cannot be asked whether it is at a prompt, before or after. */

struct typist {
    struct span script;
    struct event *timer;
};

static enum err send_keys(struct room *room, struct span keys, struct why *why)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);
    enum err err = ERR_OK;

    if (!sandbox || !custody_grant(room, room_self(room)->id).drive)
        return fail_with(why, ERR_DENIED, "the agent has no drive");
    for (struct keys_message rest = {{sandbox->id}, keys}; !err && rest.bytes.len;)
        err = room_send(room, sandbox->owner, keys_message_next_frame(&rest), why);
    return err;
}

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct work *work = context;
    struct task *task = work->task;
    struct why why = {SHELL_IS_BUSY};
    struct buf keys = {0};

    keystrokes_for(((struct typist *)work->state)->script, false, &keys);
    bool typed =
        !task_shell_modes(task).alt_screen && !send_keys(task->queue->room, buf_span(&keys), &why);
    if (typed)
        task->queue->last_typed = task->id;
    buf_free(&keys);
    work->events->done(work->context, 0, typed ? NULL : why.text);
}

static void close_typist(struct work *work)
{
    event_free(((struct typist *)work->state)->timer);
    free(work->state);
}

static void type(struct work *work, struct span script)
{
    struct typist typist = {script, evtimer_new(work->task->queue->base, on_due, work)};

    work->state = xmemdup(&typist, sizeof typist);
    work->close = close_typist;
    timer_start(typist.timer, 0);
}

/* Programs */

static void add_engine_exec(struct words *argv, const struct task_queue *queue)
{
    words_add(argv, queue->exec_engine, "exec", queue->exec_name);
    if (strcmp(queue->exec_engine, "multipass") == 0)
        words_add(argv, "--");
}

static void on_exited(void *context, int status)
{
    struct work *work = context;

    work->events->done(work->context, status, NULL);
}

static void close_program(struct work *work)
{
    process_free(work->state);
}

static enum err run(struct work *work, const struct program *program, struct why *why)
{
    static const struct process_events events = {.output = work_output, .exited = on_exited};
    struct task_queue *queue = work->task->queue;
    struct words argv = {0};
    struct process *process;

    if (!queue->exec_engine)
        return fail_with(why, ERR_DENIED, "the agent was started without --exec-engine");
    add_engine_exec(&argv, queue);
    words_add(&argv, "env");
    words_printf(&argv, TASK_VARIABLE "=%s", id_hex(work->task->id).text);
    words_extend(&argv, program->env);
    words_extend(&argv, program->argv);

    struct spawn spawn = {words_list(&argv), (const char *const *)environ};
    enum err err = process_start(queue->base, &spawn, &events, work, &process, why);
    if (!err) {
        work->state = process;
        work->close = close_program;
        process_close_input(process);
    }
    words_free(&argv);
    return err;
}

static void on_killed(void *context, const struct collected *result UNUSED)
{
    ((struct task_queue *)context)->killers--;
}

static void kill_all(struct task_queue *queue, struct id task)
{
    struct words argv = {0};

    if (id_equal(queue->last_typed, task))
        send_keys(queue->room, span_text("\003"), NULL);
    if (!queue->exec_engine)
        return;
    add_engine_exec(&argv, queue);
    words_add(&argv, "sh", "-c", (KILL_MARKED), "sh");
    words_printf(&argv, "%s", id_hex(task).text);
    queue->killers++;
    collect_start(queue->base, &(struct spawn){words_list(&argv), (const char *const *)environ},
                  KILL_PATIENCE_MS, &(struct collect_events){.done = on_killed}, queue);
    words_free(&argv);
}

const struct runner keys_runner = {
    .is_ready = is_ready,
    .allows = allows,
    .prepare = prepare,
    .type = type,
    .run = run,
    .goose = goose_start_as_set_up,
    .conclude = conclude,
    .kill = kill_all,
};
