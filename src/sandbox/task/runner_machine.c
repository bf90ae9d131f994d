/* Steps in this member's own sandbox, between two checkpoints. */
#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/reader.h"
#include "gate/keystrokes.h"
#include "sandbox/task/task.h"

#define POLL_MS 100
#define PROMPT_PATIENCE_MS 10000

/* The number that names a task's processes to the machine. */
static uint64_t group_of(struct id task)
{
    struct reader r = reader_over(id_span(&task));

    return reader_u64(&r) | 1;
}

static bool is_ready(const struct task_queue *queue)
{
    return owner_machine(queue->owner);
}

/* Goose too, as its gateway needs a private link. */
static enum err allows(const struct task *task, enum step_kind kind, struct why *why)
{
    return kind == STEP_TYPE ? ERR_OK : step_need_privacy(task, why);
}

static void post(struct task_queue *queue, const struct task_news *news)
{
    struct frame frame = task_news_frame(news);
    struct buf bytes = {0};

    if (!frame_write(&frame, &bytes))
        buf_put_sized(&queue->unposted, buf_span(&bytes));
    buf_free(&bytes);
    frame_clear(&frame);
    task_queue_post_news(queue);
}

static void kill_all(struct task_queue *queue, struct id task)
{
    if (is_ready(queue))
        machine_kill_group(owner_machine(queue->owner), group_of(task));
}

/* NULL once it has been closed. */
static struct shell *shell_of(const struct task *task)
{
    return shell_set_find(owner_shells(task->queue->owner), task->shell);
}

static struct work **typist_of(const struct task *task)
{
    return &task->queue->typists[shell_slot(task->shell)];
}

/* An agent reads the screen of the shell that it watches. */
static void show_agent(const struct task *task, unsigned shell)
{
    if (custody_is_ours(task->queue->room) && custody_sandbox(task->queue->room)->shell_count > 1)
        audience_show(shell_set_audience(owner_shells(task->queue->owner)), task->agent, shell);
}

/* Checkpoints */

static void on_checkpoint(void *context, struct span output UNUSED, const char *failure)
{
    struct task *task = context;

    /* The room's hook is about to end the task. */
    if (!is_ready(task->queue))
        return;
    task->has_checkpoint = !failure;
    if (failure)
        task_note(task, "has no checkpoint, so /ai undo cannot take this task back: %s", failure);
    task_prepared(task, machine_has_goose(task->machine));
}

static void prepare(struct task *task)
{
    task->machine = owner_machine(task->queue->owner);
    show_agent(task, task->shell);
    checkpoint_before(task->queue->options.checkpoints, task->id, task->shell, on_checkpoint, task);
}

static void on_recorded(void *context, struct span output, const char *failure)
{
    struct task *task = context;
    struct task_changes changes = {0};
    bool is_known = !failure && checkpoint_read_changes(output, &changes);

    if (failure && task->has_checkpoint && is_ready(task->queue))
        task_note(task, "has finished, but what it changed cannot be shown or undone: %s", failure);
    task_concluded(task, is_known ? &changes : NULL);
    task_changes_free(&changes);
}

static void conclude(struct task *task)
{
    struct task_queue *queue = task->queue;

    goose_clean_up(task);
    if (!is_ready(queue)) {
        task_concluded(task, NULL);
        return;
    }
    if (!id_equal(task->asker, task->agent) && !custody_shell_of(queue->room, task->agent))
        show_agent(task, SHELL_MAIN);
    checkpoint_after(queue->options.checkpoints, task->id, task->shell, task->agent, on_recorded,
                     task);
}

/* Typing: wait for the shell's prompt, type, and wait for the next prompt. */

struct typist {
    struct span script;
    struct event *timer;
    int64_t give_up_at;
};

static enum err type_now(struct work *work, struct span script, struct why *why)
{
    struct task *task = work->task;
    struct buf keys = {0};

    *typist_of(task) = work;
    keystrokes_for(script, task_shell_modes(task).bracketed_paste, &keys);
    machine_shell_mark(task->machine, task->shell, group_of(task->id));
    enum err err = shell_type(shell_of(task), buf_span(&keys), why);
    buf_free(&keys);
    return err;
}

static void on_answer(void *context, bool at_prompt)
{
    struct work *work = context;
    struct typist *typist = work->state;
    const struct work *holder = *typist_of(work->task);
    struct why why;

    timer_start(typist->timer, POLL_MS);
    if (holder && holder != work)
        typist->give_up_at = clock_now() + PROMPT_PATIENCE_MS;
    else if (holder && at_prompt)
        work->events->done(work->context, 0, NULL);
    else if (!holder && at_prompt && type_now(work, typist->script, &why))
        work->events->done(work->context, 0, why.text);
    else if (!holder && !at_prompt && clock_now() >= typist->give_up_at)
        work->events->done(work->context, 0, SHELL_IS_BUSY);
}

static void on_poll(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct work *work = context;

    if (!shell_of(work->task))
        work->events->done(work->context, 0, "the task's shell has been closed");
    else if (shell_is_running(shell_of(work->task)))
        machine_shell_ask(work->task->machine, work->task->shell, on_answer, work);
    else
        work->events->done(work->context, 0,
                           "the shared shell has exited; a driver's /sbx shell starts another");
}

static void close_typist(struct work *work)
{
    struct task *task = work->task;

    machine_shell_cancel_ask(task->machine, work);
    if (*typist_of(task) == work) {
        *typist_of(task) = NULL;
        machine_shell_unmark(task->machine, group_of(task->id));
    }
    event_free(((struct typist *)work->state)->timer);
    free(work->state);
}

static void type(struct work *work, struct span script)
{
    struct typist *typist = work->state = xmalloc(sizeof *typist);

    *typist = (struct typist){script, evtimer_new(work->task->queue->base, on_poll, work),
                              clock_now() + PROMPT_PATIENCE_MS};
    work->close = close_typist;
    timer_start(typist->timer, 0);
}

/* Programs */

static void on_closed(void *context, int status, const char *why)
{
    struct work *work = context;

    work->close = NULL;
    work->events->done(work->context, status, status == CHANNEL_FAILED ? why : NULL);
}

static void close_program(struct work *work)
{
    channel_close(work->state);
}

enum err machine_runner_exec(struct task *task, const char *const *argv, const char *const *env,
                             const struct channel_events *events, void *context,
                             struct channel **out, struct why *why)
{
    struct machine_exec exec = {task->account, argv, env, group_of(task->id), task->shell};

    return machine_exec(task->machine, &exec, events, context, out, why);
}

static enum err run(struct work *work, const struct program *program, struct why *why)
{
    static const struct channel_events events = {.data = work_output, .closed = on_closed};
    struct channel *channel;
    enum err err =
        machine_runner_exec(work->task, program->argv, program->env, &events, work, &channel, why);

    if (err)
        return err;
    work->state = channel;
    work->close = close_program;
    if (program->input.len)
        channel_write(channel, program->input);
    channel_end(channel);
    return ERR_OK;
}

const struct runner machine_runner = {
    .is_ready = is_ready,
    .allows = allows,
    .prepare = prepare,
    .post = post,
    .type = type,
    .run = run,
    .goose = goose_start_with_gateway,
    .conclude = conclude,
    .kill = kill_all,
};
