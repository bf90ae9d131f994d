#include "sandbox/git/checkpoint.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/words.h"
#include "room/custody.h"
#include "sandbox/script.h"

#define CHECKPOINT_SECONDS 120

extern const struct span embedded_checkpoint_sh;

struct call {
    STAILQ_ENTRY(call) link;
    const char *function;
    struct id sandbox, task;
    unsigned shell;
    checkpoint_done *done; /* NULL once nobody waits for it */
    void *context;
};

struct open_task {
    LIST_ENTRY(open_task) link;
    void *context;
};

/* One for each agent. The newest is first. */
struct last_task {
    LIST_ENTRY(last_task) link;
    struct id task, agent;
    unsigned shell;
};

struct checkpoints {
    struct owner *owner;
    struct event *work;
    STAILQ_HEAD(, call) calls;
    struct script *script; /* of the first call */
    LIST_HEAD(, open_task) open;
    LIST_HEAD(, last_task) last;
    struct id sandbox; /* that `last` is about */
};

static struct id present_sandbox(const struct checkpoints *checkpoints)
{
    const struct sandbox_status *sandbox = custody_sandbox(owner_room(checkpoints->owner));

    return sandbox ? sandbox->id : (struct id){0};
}

static void on_done(void *context, struct span output, const char *failure)
{
    struct checkpoints *checkpoints = context;
    struct call *call = STAILQ_FIRST(&checkpoints->calls);

    checkpoints->script = NULL;
    STAILQ_REMOVE_HEAD(&checkpoints->calls, link);
    timer_start(checkpoints->work, 0);
    if (call->done)
        call->done(call->context, output, failure);
    free(call);
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    static const struct script_events events = {.done = on_done};
    struct checkpoints *checkpoints = context;
    const struct call *call = STAILQ_FIRST(&checkpoints->calls);
    char max[24];
    struct why why;

    if (!call || checkpoints->script)
        return;
    snprintf(max, sizeof max, "%zu", DIFF_MAX + 1);
    struct id_text sandbox = id_hex(call->sandbox), task = id_hex(call->task);
    struct script_spec spec = {.text = embedded_checkpoint_sh,
                               .args = WORDS(call->function, sandbox.text, task.text, max),
                               .output_max = DIFF_MAX + 1,
                               .seconds = CHECKPOINT_SECONDS};
    /* A checkpoint knows its folder, so any shell of the same account will do for the later calls.
     */
    if (shell_set_find(owner_shells(checkpoints->owner), call->shell))
        spec.shell = call->shell;
    if (script_start(checkpoints->owner, &spec, &events, checkpoints, &checkpoints->script, &why))
        on_done(checkpoints, SPAN_EMPTY, why.text);
}

static void add_call(struct checkpoints *checkpoints, const char *function, struct id task,
                     unsigned shell, checkpoint_done *done, void *context)
{
    struct call *call = xmalloc(sizeof *call);

    *call = (struct call){.function = function,
                          .sandbox = present_sandbox(checkpoints),
                          .task = task,
                          .shell = shell,
                          .done = done,
                          .context = context};
    STAILQ_INSERT_TAIL(&checkpoints->calls, call, link);
    timer_start(checkpoints->work, 0);
}

void checkpoint_before(struct checkpoints *checkpoints, struct id task, unsigned shell,
                       checkpoint_done *done, void *context)
{
    struct open_task *open = xcalloc(1, sizeof *open);

    open->context = context;
    LIST_INSERT_HEAD(&checkpoints->open, open, link);
    add_call(checkpoints, "take_before", task, shell, done, context);
}

void checkpoint_drop(struct checkpoints *checkpoints, void *context)
{
    struct open_task *open;
    struct call *call;

    STAILQ_FOREACH (call, &checkpoints->calls, link) {
        if (call->context == context)
            call->done = NULL;
    }
    LIST_FOREACH (open, &checkpoints->open, link) {
        if (open->context == context) {
            LIST_REMOVE(open, link);
            free(open);
            return;
        }
    }
}

static void forget_last_tasks(struct checkpoints *checkpoints)
{
    for (struct last_task *last = LIST_FIRST(&checkpoints->last), *next; last; last = next) {
        next = LIST_NEXT(last, link);
        free(last);
    }
    LIST_INIT(&checkpoints->last);
}

static struct last_task *find_last(struct checkpoints *checkpoints, const struct id *agent)
{
    struct last_task *last;

    if (!id_equal(checkpoints->sandbox, present_sandbox(checkpoints)))
        forget_last_tasks(checkpoints);
    checkpoints->sandbox = present_sandbox(checkpoints);
    LIST_FOREACH (last, &checkpoints->last, link) {
        if (!agent || id_equal(last->agent, *agent))
            break;
    }
    return last;
}

void checkpoint_after(struct checkpoints *checkpoints, struct id task, unsigned shell,
                      struct id agent, checkpoint_done *done, void *context)
{
    struct last_task *last = find_last(checkpoints, &agent);

    if (last)
        LIST_REMOVE(last, link);
    else
        last = xmalloc(sizeof *last);
    *last = (struct last_task){.task = task, .agent = agent, .shell = shell};
    LIST_INSERT_HEAD(&checkpoints->last, last, link);
    checkpoint_drop(checkpoints, context);
    add_call(checkpoints, "take_after", task, shell, done, context);
}

static enum err call_on_last(struct checkpoints *checkpoints, const char *function,
                             const struct id *agent, checkpoint_done *done, void *context,
                             struct why *why)
{
    const struct last_task *last = find_last(checkpoints, agent);

    if (!last)
        return fail_with(why, ERR_MISSING, "no task%s has ended in this sandbox yet",
                         agent ? " of that agent" : "");
    add_call(checkpoints, function, last->task, last->shell, done, context);
    return ERR_OK;
}

enum err checkpoint_diff(struct checkpoints *checkpoints, const struct id *agent,
                         checkpoint_done *done, void *context, struct why *why)
{
    return call_on_last(checkpoints, "show_diff", agent, done, context, why);
}

enum err checkpoint_undo(struct checkpoints *checkpoints, const struct id *agent,
                         checkpoint_done *done, void *context, struct why *why)
{
    if (!LIST_EMPTY(&checkpoints->open))
        return fail_with(why, ERR_DENIED, "a task is under way; wait for it, or /ai cancel first");
    return call_on_last(checkpoints, "undo", agent, done, context, why);
}

struct checkpoints *checkpoints_new(struct owner *owner)
{
    struct checkpoints *checkpoints = xcalloc(1, sizeof *checkpoints);

    checkpoints->owner = owner;
    checkpoints->work = evtimer_new(owner_base(owner), on_work, checkpoints);
    STAILQ_INIT(&checkpoints->calls);
    return checkpoints;
}

void checkpoints_free(struct checkpoints *checkpoints)
{
    script_cancel(checkpoints->script);
    for (struct call *call; (call = STAILQ_FIRST(&checkpoints->calls)); free(call))
        STAILQ_REMOVE_HEAD(&checkpoints->calls, link);
    forget_last_tasks(checkpoints);
    event_free(checkpoints->work);
    free(checkpoints);
}
