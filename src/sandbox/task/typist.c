/* Types a plan into the shared shell once that is at its prompt, and waits for the next prompt. */
#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"
#include "sandbox/task/task.h"

#define POLL_MS 100
#define PROMPT_PATIENCE_MS 10000
#define SHELL_IS_BUSY "a program is running in the shared shell; quit it, and ask again"

struct typist {
    struct task *task;
    struct span script;
    const struct work_events *events;
    void *context;
    struct event *timer;
    int64_t give_up_at;
};

enum err typist_send(struct room *room, struct span keys, struct why *why)
{
    const struct sandbox_status *sandbox = custody_sandbox(room);
    enum err err = ERR_OK;

    if (!sandbox || !custody_grant(room, room_self(room)->id).drive)
        return fail_with(why, ERR_DENIED, "the agent has no drive");
    for (struct keys_message rest = {{sandbox->id}, keys}; !err && rest.bytes.len;)
        err = room_send(room, sandbox->owner, keys_message_next_frame(&rest), why);
    return err;
}

static struct term_modes shell_modes(const struct task_queue *queue)
{
    const struct term *screen = queue->options.screen(queue->options.context);

    return screen ? term_modes(screen) : (struct term_modes){0};
}

/* Someone else's shell cannot be asked whether it is at a prompt, before or after. */
static void type_blind(struct typist *typist)
{
    struct task_queue *queue = typist->task->queue;
    struct why why = {SHELL_IS_BUSY};
    struct buf keys = {0};

    queue->options.keys_for(typist->script, false, &keys);
    bool typed = !shell_modes(queue).alt_screen && !typist_send(queue->room, buf_span(&keys), &why);
    if (typed)
        queue->last_typed = typist->task->id;
    buf_free(&keys);
    typist->events->done(typist->context, 0, typed ? NULL : why.text);
}

static enum err type(struct typist *typist, struct why *why)
{
    struct task_queue *queue = typist->task->queue;
    struct buf keys = {0};

    queue->typist = typist;
    queue->options.keys_for(typist->script, shell_modes(queue).bracketed_paste, &keys);
    machine_shell_mark(typist->task->machine, program_group(typist->task->id));
    enum err err = shell_type(owner_shell(queue->owner), buf_span(&keys), why);
    buf_free(&keys);
    return err;
}

static void on_answer(void *context, bool at_prompt)
{
    struct typist *typist = context;
    const struct typist *holder = typist->task->queue->typist;
    struct why why;

    timer_start(typist->timer, POLL_MS);
    if (holder && holder != typist)
        typist->give_up_at = clock_now() + PROMPT_PATIENCE_MS;
    else if (holder && at_prompt)
        typist->events->done(typist->context, 0, NULL);
    else if (!holder && at_prompt && type(typist, &why))
        typist->events->done(typist->context, 0, why.text);
    else if (!holder && !at_prompt && clock_now() >= typist->give_up_at)
        typist->events->done(typist->context, 0, SHELL_IS_BUSY);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct typist *typist = context;

    if (!typist->task->machine)
        type_blind(typist);
    else if (!shell_is_running(owner_shell(typist->task->queue->owner)))
        typist->events->done(typist->context, 0,
                             "the shared shell has exited; the owner's /sbx shell starts another");
    else
        machine_shell_ask(typist->task->machine, on_answer, typist);
}

struct typist *typist_start(struct task *task, struct span script, const struct work_events *events,
                            void *context)
{
    struct typist *typist = xmalloc(sizeof *typist);

    *typist = (struct typist){task,
                              script,
                              events,
                              context,
                              evtimer_new(task->queue->base, on_timer, typist),
                              clock_now() + PROMPT_PATIENCE_MS};
    timer_start(typist->timer, 0);
    return typist;
}

void typist_close(struct typist *typist)
{
    if (!typist)
        return;
    struct task *task = typist->task;
    if (task->machine)
        machine_shell_cancel_ask(task->machine, typist);
    if (task->queue->typist == typist) {
        task->queue->typist = NULL;
        machine_shell_unmark(task->machine, program_group(task->id));
    }
    event_free(typist->timer);
    free(typist);
}
