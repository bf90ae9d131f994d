/* One step of a task: through the gate, perhaps held, carried out, and answered. */
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "gate/gate.h"
#include "sandbox/task/task.h"

#define OUTPUT_GAP_MS 520

/* A script or a path reaches these only as an argument. */
#define RUN_SCRIPT "command -v bash >/dev/null && exec bash -c \"$1\"; exec sh -c \"$1\""
#define FIND_PATH "p=$1; case $p in '~/'*) p=$HOME/${p#??} ;; -*) p=./$p ;; esac; "
#define READ_FILE FIND_PATH "exec cat \"$p\""
#define WRITE_FILE FIND_PATH "case $p in ?*/*) mkdir -p \"${p%/*}\" ;; esac; exec cat >\"$p\""

struct running_step {
    struct task *task;
    struct buf bytes;
    struct step step; /* with its own copy of every text */
    bool held, is_refused;
    char hash[2 * crypto_generichash_BYTES + 1];

    struct work work;
    struct capture capture;
    struct event *output_timer, *limit_timer;
    int64_t output_sent;
};

void work_output(void *context, struct span bytes)
{
    struct work *work = context;

    if (work->events->output)
        work->events->output(work->context, bytes);
}

void step_drop(struct task *task)
{
    struct running_step *running = task->step;

    if (!running)
        return;
    task->step = NULL;
    work_close(&running->work);
    event_free(running->output_timer);
    event_free(running->limit_timer);
    capture_free(&running->capture);
    buf_free(&running->bytes);
    free((char *)running->step.path);
    free((char *)running->step.model.provider);
    free((char *)running->step.model.name);
    free(running);
}

static bool is_look(const struct step *step)
{
    return step->kind == STEP_RUN && span_equal(step->bytes, span_text(STEP_LOOK_SCRIPT));
}

static void tell_outcome(struct task *task, int status, const char *failure, struct span output)
{
    struct why line;

    if (failure)
        why_write(&line, "could not finish that: %s", failure);
    else
        why_write(&line, "got exit status %d", status);
    task->last_step_failed = failure || status;
    if (task->last_step_failed)
        task_note_failure(task, line.text, output);
    else if (task->step->step.kind == STEP_RUN && !is_look(&task->step->step))
        task_note(task, "%s", line.text);
}

static void on_done(void *context, int status, const char *failure)
{
    struct running_step *running = context;
    struct task *task = running->task;
    enum step_kind kind = running->step.kind;
    bool is_told = kind == STEP_RUN || kind == STEP_READ || kind == STEP_WRITE;
    struct buf output = {0};
    bool clipped = capture_render(&running->capture, !failure, &output);

    if (running->is_refused)
        task->last_step_failed = true;
    else if (running->step.only_asks ? failure != NULL : is_told)
        tell_outcome(task, status, failure, buf_span(&output));
    task_order(task, (struct task_order){ORDER_RESULT, .status = status, .clipped = clipped,
                                         .reason = failure, .bytes = buf_span(&output)});
    buf_free(&output);
    step_drop(task);
}

static void on_output(void *context, struct span bytes)
{
    struct running_step *running = context;

    capture_add(&running->capture, bytes);
    if (running->step.kind != STEP_READ && !evtimer_pending(running->output_timer, NULL))
        timer_start(running->output_timer, running->output_sent + OUTPUT_GAP_MS - clock_now());
}

static void on_output_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct running_step *running = context;
    struct buf output = {0};

    running->output_sent = clock_now();
    capture_render(&running->capture, false, &output);
    task_order(running->task, (struct task_order){ORDER_OUTPUT, .bytes = buf_span(&output)});
    buf_free(&output);
}

static void on_limit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct running_step *running = context;
    struct why why;

    why_write(&why, "it was killed after %d s", running->step.seconds);
    on_done(running, 0, why.text);
}

static enum err run_shell(struct running_step *running, const char *script, const char *argument,
                          struct span input, struct why *why)
{
    struct program program = {WORDS("sh", "-c", script, "sh", argument),
                              WORDS("PAGER=cat", "GIT_PAGER=cat", "NO_COLOR=1"), input};

    return running->task->runner->run(&running->work, &program, why);
}

static void announce(struct task *task, const struct step *step)
{
    struct span text = text_trim(step->bytes);

    if (is_look(step))
        task_note(task, "reads the first lines of the folder's files");
    else if (step->kind == STEP_RUN)
        task_note(task, "runs: %.*s", (int)text.len, text.data);
    else if (step->kind == STEP_READ)
        task_note(task, "reads %s", step->path);
    else if (step->kind == STEP_WRITE && step->only_asks)
        task_note(task, "writes %s", step->path);
    else if (step->kind == STEP_WRITE)
        task_note(task, "writes %s (%zu bytes)", step->path, step->bytes.len);
    else if (step->kind == STEP_TOOL)
        task_note(task, "uses: %.*s", (int)text.len, text.data);
}

static void carry_out(struct running_step *running)
{
    struct task *task = running->task;
    const struct step *step = &running->step;
    const char *script = (const char *)step->bytes.data;
    enum err err = ERR_OK;
    struct why why;

    announce(task, step);
    if (step->only_asks) {
        on_done(running, 0, NULL);
        return;
    }
    switch (step->kind) {
    case STEP_TYPE:
        task->runner->type(&running->work, step->bytes);
        break;
    case STEP_RUN:
        err = run_shell(running, RUN_SCRIPT, script, SPAN_EMPTY, &why);
        break;
    case STEP_READ:
        err = run_shell(running, READ_FILE, step->path, SPAN_EMPTY, &why);
        break;
    case STEP_WRITE:
        err = run_shell(running, WRITE_FILE, step->path, step->bytes, &why);
        break;
    case STEP_GOOSE:
        err = task->runner->goose(&running->work, step, &why);
        break;
    case STEP_PROGRAM:
        err = program_start(&running->work, step, &why);
        break;
    case STEP_TOOL:
    case STEP_UNKNOWN:
        err = fail_with(&why, ERR_UNSUPPORTED, "only a program can carry out such a step");
        break;
    }
    if (err)
        on_done(running, 0, why.text);
    else if (step->seconds && step->kind != STEP_TYPE)
        timer_start(running->limit_timer, step->seconds * INT64_C(1000));
}

static void hold(struct running_step *running, const char *reason)
{
    struct task *task = running->task;
    uint8_t hash[crypto_generichash_BYTES];
    struct buf shown = {0};

    if (running->step.kind == STEP_WRITE)
        buf_printf(&shown, "# write this to %s\n", running->step.path);
    else if (running->step.kind == STEP_READ)
        buf_printf(&shown, "# read %s\n", running->step.path);
    if (running->step.kind == STEP_GOOSE)
        buf_printf(&shown, "# give this to Goose, whose commands will not pass the gate\n%s",
                   task->text);
    else
        buf_put_span(&shown, running->step.bytes);
    crypto_generichash(hash, sizeof hash, shown.data, shown.len, NULL, 0);
    sodium_bin2hex(running->hash, sizeof running->hash, hash, sizeof hash);
    running->held = true;
    task_wait_for_people(task, true);
    task_post(task, (struct task_news){NEWS_HELD, .text = reason, .hash = running->hash,
                                       .can_refuse = true, .commands = buf_span(&shown)});
    task_order(task, (struct task_order){ORDER_HELD, .reason = reason});
    buf_free(&shown);
}

enum err step_need_privacy(const struct task *task, struct why *why)
{
    return room_need(task->queue->room, CAN_KEEP_PRIVATE, "running a program for an agent", why);
}

static bool only_looks(const char *tool_kind)
{
    for (const char *const *kind = WORDS("read", "search", "fetch", "think"); *kind; kind++) {
        if (strcmp(*kind, tool_kind) == 0)
            return true;
    }
    return false;
}

/* Why the step must wait, or NULL. */
static const char *judge(const struct task *task, const struct step *step,
                         struct gate_verdict *verdict)
{
    /* The command is then the owner's own, and the program asks for each step. */
    if (step->kind == STEP_PROGRAM && !step->bytes.len)
        return NULL;
    if (step->installs)
        return "installs the agent's program, which is missing here";
    if (step->kind == STEP_TOOL && !only_looks(step->path))
        return "uses a tool that the gate cannot judge";
    if (step->kind == STEP_TYPE || step->kind == STEP_RUN || step->kind == STEP_PROGRAM)
        gate_judge(step->bytes, verdict);
    else if (step->kind == STEP_WRITE)
        gate_judge_write(step->path, verdict);
    if (verdict->confirm)
        return verdict->reason;
    return task->queue->options.holds_all ? "the owner wants every step confirmed" : NULL;
}

void step_take(struct task *task, const struct step *step)
{
    static const struct work_events events = {.output = on_output, .done = on_done};
    struct gate_verdict verdict = {0};
    struct why why;

    if (task->step)
        return;
    struct running_step *running = task->step = xmalloc(sizeof *running);
    *running = (struct running_step){
        .task = task,
        .step = *step,
        .work = {task, &events, running},
        .capture.max = step->output_max,
        .output_timer = evtimer_new(task->queue->base, on_output_due, running),
        .limit_timer = evtimer_new(task->queue->base, on_limit, running),
    };
    buf_put_span(&running->bytes, step->bytes);
    running->step.bytes = span_of(buf_text(&running->bytes), step->bytes.len);
    running->step.path = xstrdup(step->path);
    running->step.model.provider = xstrdup(step->model.provider);
    running->step.model.name = xstrdup(step->model.name);

    if (step_check(step, &why) || task->runner->allows(task, step->kind, &why)) {
        on_done(running, 0, why.text);
        return;
    }
    const char *reason = judge(task, &running->step, &verdict);
    if (reason)
        hold(running, reason);
    else
        carry_out(running);
}

bool step_is_held(const struct task *task)
{
    return task->step && task->step->held;
}

enum err step_answer(struct task *task, const char *hash, const char *refuser, struct why *why)
{
    struct why refusal;

    if (strcmp(hash, task->step->hash) != 0)
        return fail_with(why, ERR_DENIED,
                         "other commands are waiting now; read them, then confirm again");
    task->step->held = false;
    task_wait_for_people(task, false);
    if (!refuser) {
        task_note(task, "has its confirmation");
        carry_out(task->step);
        return ERR_OK;
    }
    task_note(task, "may not do that: %s refused it", refuser);
    why_write(&refusal, "%s refused it", refuser);
    task->step->is_refused = true;
    on_done(task->step, 0, refusal.text);
    return ERR_OK;
}
