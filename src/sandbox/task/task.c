/* A task's life, from the queue to its end. */
#include "sandbox/task/task.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"
#include "term/readable.h"

#define FAILURE_LINES 8
#define FAILURE_BYTES 1000

/* Telling people */

void task_order(struct task *task, struct task_order order)
{
    order.task = task->id;
    order.agent = task->agent;
    order.asker = task->asker;
    room_send(task->queue->room, task->agent, task_order_frame(&order), NULL);
}

/* What members who get no task frames cannot do without. */
static void retell(struct room *room, const struct task_news *news)
{
    const char *agent = room_name(room, news->agent);
    struct buf line = {0};

    if (news->op == NEWS_HELD)
        buf_printf(&line, "%s's plan is held (%s); '/ai %s confirm' runs it", agent, news->text,
                   agent);
    else if (news->op == NEWS_NOTE)
        buf_printf(&line, "%s %s", agent, news->text);
    else if (news->text && *news->text)
        buf_printf(&line, "%s's task %s: %s", agent, task_state_name(news->state), news->text);
    if (line.len)
        room_chat(room, buf_span(&line), NULL);
    buf_free(&line);
}

void task_post(struct task *task, struct task_news news)
{
    struct task_queue *queue = task->queue;

    news.task = task->id;
    news.agent = task->agent;
    news.asker = task->asker;
    if (task->runner->post)
        task->runner->post(queue, &news);
    struct frame frame = task_news_frame(&news);
    queue->options.posted(queue->options.context, &frame);
    frame_clear(&frame);
    if (task_is_told_in_chat(queue->room, task->asker))
        retell(queue->room, &news);
}

void task_note(struct task *task, const char *format, ...)
{
    char *raw = FORMAT_ARGUMENTS(format);

    struct span shown = utf8_prefix(span_text(raw), TASK_LINE_MAX);
    char *clean = text_clean(shown), *text = xasprintf("%s%s", clean, raw[shown.len] ? "…" : "");
    task_post(task, (struct task_news){NEWS_NOTE, .text = text});
    free(clean);
    free(text);
    free(raw);
}

void task_note_failure(struct task *task, const char *text, struct span output)
{
    char *readable = readable_output(output);
    size_t from = (output = text_trim(span_text(readable))).len;

    for (int lines = 0; from && output.len - from < FAILURE_BYTES; from--) {
        if (output.data[from - 1] == '\n' && ++lines == FAILURE_LINES)
            break;
    }
    char *end = text_clean(span_skip(output, from));
    task_post(task, (struct task_news){NEWS_NOTE, .text = text, .failed = true, .output = end});
    free(end);
    free(readable);
}

/* A task's life */

struct task *task_first_of(const struct task_queue *queue, struct id agent)
{
    struct task *task = queue->tasks;

    while (task && !id_equal(task->agent, agent))
        task = task->next;
    return task;
}

static void set_deadline(struct task *task, int64_t delay)
{
    task->deadline = clock_now() + delay;
    timer_start(task->timer, delay);
}

void task_wait_for_people(struct task *task, bool waiting)
{
    if (waiting) {
        task->deadline -= clock_now();
        timer_start(task->timer, task->queue->options.confirm_seconds * INT64_C(1000));
    } else {
        set_deadline(task, task->deadline);
    }
}

struct term_modes task_shell_modes(const struct task *task)
{
    const struct task_queue *queue = task->queue;
    const struct term *screen =
        task->runner == &machine_runner
            ? shell_term(shell_set_find(owner_shells(queue->owner), task->shell))
            : queue->options.screen(queue->options.context);

    return screen ? term_modes(screen) : (struct term_modes){0};
}

static void send_start(struct task *task, bool has_goose)
{
    task->phase = TASK_ORDERED;
    task_order(task,
               (struct task_order){ORDER_START, .has_goose = has_goose,
                                   .can_run = !task->runner->allows(task, STEP_RUN, NULL),
                                   .runs_programs = !task->runner->allows(task, STEP_PROGRAM, NULL),
                                   .bytes = span_text(task->text)});
}

static void on_probed(void *context, int status, const char *failure)
{
    struct task *task = context;
    bool found = !failure && status == 0;

    work_close(&task->probe);
    if (found)
        task->queue->goose_seen = task->sandbox;
    send_start(task, found);
}

void task_prepared(struct task *task, bool ships_goose)
{
    static const struct work_events probe_events = {.done = on_probed};
    bool may_use_goose = !task->runner->allows(task, STEP_GOOSE, NULL);

    set_deadline(task, task->seconds * INT64_C(1000));
    task->probe = (struct work){task, &probe_events, task};
    if (may_use_goose && (id_equal(task->queue->goose_seen, task->sandbox) ||
                          (ships_goose && !id_equal(task->queue->goose_lost, task->sandbox))))
        send_start(task, true);
    else if (!may_use_goose || goose_probe(&task->probe))
        send_start(task, false);
}

void task_start_next(struct task_queue *queue)
{
    for (struct task *task = queue->tasks; task; task = task->next) {
        if (task->phase == TASK_WAITING && task_first_of(queue, task->agent) == task) {
            task->phase = TASK_PREPARING;
            task->runner->prepare(task);
        }
    }
}

void task_forget_finished(struct task_queue *queue, size_t index)
{
    memmove(&queue->finished[index], &queue->finished[index + 1],
            (--queue->finished_count - index) * sizeof *queue->finished);
}

static void unlist(struct task *task)
{
    UNLINK(task->phase == TASK_ENDED ? &task->queue->ended : &task->queue->tasks, task);
}

static void stop_work(struct task *task)
{
    work_close(&task->probe);
    step_drop(task);
    program_stop(task);
    event_del(task->timer);
}

void task_free(struct task *task)
{
    unlist(task);
    stop_work(task);
    checkpoint_drop(task->queue->options.checkpoints, task);
    event_free(task->timer);
    free(task->end_text);
    free(task->harness);
    free(task->text);
    free(task);
}

/* The room hears of the end together with the files that changed. */
void task_concluded(struct task *task, const struct task_changes *changes)
{
    task_post(task, (struct task_news){NEWS_STATE, .state = task->end_state, .text = task->end_text,
                                       .harness = task->harness, .knows_changes = changes,
                                       .changes = changes ? *changes : (struct task_changes){0}});
    task_free(task);
}

void task_end(struct task *task, enum task_state state, const char *text)
{
    struct task_queue *queue = task->queue;

    if (task->phase != TASK_BEGUN) {
        task_note(task, "will not do %s's task: %s", room_name(queue->room, task->asker),
                  text ? text : "it declined");
    } else if (state != TASK_DONE) {
        task->runner->kill(queue, task->id);
    } else {
        if (queue->finished_count == FINISHED_MAX)
            task_forget_finished(queue, 0);
        queue->finished[queue->finished_count++] =
            (struct finished){task->runner, task->id, task->agent, task->sandbox};
    }
    task_order(task, (struct task_order){ORDER_END, .reason = text});
    if (task->phase != TASK_BEGUN) {
        task_free(task);
        return;
    }
    stop_work(task);
    unlist(task);
    task->phase = TASK_ENDED;
    task->end_state = state;
    task->end_text = text ? xstrdup(text) : NULL;
    task->next = queue->ended;
    queue->ended = task;
    task->runner->conclude(task);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct task *task = context;
    struct task_queue *queue = task->queue;
    bool lapsed = step_is_held(task);
    struct why why;

    if (lapsed)
        why_write(&why, "nobody confirmed within %d s", queue->options.confirm_seconds);
    else
        why_write(&why, "it reached the time limit of %d s", task->seconds);
    task_end(task, lapsed ? TASK_STOPPED : TASK_FAILED, why.text);
    task_start_next(queue);
}

bool task_is_allowed(const struct room *room, struct id asker, struct id agent)
{
    return authority_allows(room, agent, RIGHT_ACTING_AGENT) &&
           (id_equal(asker, agent) || authority_may_task(room, asker, agent));
}

/* The agent's own shell if it has one, and otherwise the one that the asker watches. */
static enum err choose_shell(const struct task_queue *queue, struct id asker, struct id agent,
                             const struct shell_entry **out, struct why *why)
{
    const struct room *room = queue->room;
    const struct shell_set *shells = custody_is_ours(room) ? owner_shells(queue->owner) : NULL;

    if ((*out = custody_shell_of(room, agent)))
        return ERR_OK;
    *out = custody_shell(room, shells ? audience_shell_of(shell_set_audience(shells), asker)
                                      : SHELL_MAIN);
    if (!*out)
        return fail_with(why, ERR_MISSING, "the shell that you watched has been closed");
    if ((*out)->is_own && !custody_drives(room, asker, (*out)->number))
        return fail_with(why, ERR_DENIED,
                         "a task acts in the shell that you watch, and you have no drive in %s",
                         (*out)->name);
    return ERR_OK;
}

enum err task_add(struct task_queue *queue, struct id asker, struct id agent, struct span text,
                  struct why *why)
{
    struct room *room = queue->room;
    const struct member *member = room_member(room, agent);
    const struct runner *runner = custody_is_ours(room) ? &machine_runner : &keys_runner;
    struct task **at = &queue->tasks;
    size_t ahead = 0;

    for (; *at; at = &(*at)->next)
        ahead += id_equal((*at)->agent, agent);
    if (!member || !member->present)
        return fail_with(why, ERR_MISSING, "that agent has left; /ai list shows who is here");
    if (!task_is_allowed(room, asker, agent))
        return fail_with(why, ERR_DENIED, "a task needs drive for both you and %s; ask for /grant",
                         member->name);
    if (custody_sandbox(room)->phase != SANDBOX_READY || !runner->is_ready(queue))
        return fail_with(why, ERR_OFFLINE, "the sandbox is not ready; try again soon");
    if (!text_trim(text).len || text.len > TASK_TEXT_MAX)
        return fail_with(why, ERR_LIMIT, "a task has 1 to %d bytes", TASK_TEXT_MAX);
    if (ahead > TASKS_WAITING_MAX)
        return fail_with(why, ERR_LIMIT, "%s has %d tasks waiting already; try again later",
                         member->name, TASKS_WAITING_MAX);

    const struct shell_entry *shell;
    enum err err =
        custody_is_ours(room) ? machine_may_run_more(owner_machine(queue->owner), why) : ERR_OK;
    if (err || (err = choose_shell(queue, asker, agent, &shell, why)))
        return err;
    struct task *task = *at = xmalloc(sizeof *task);
    *task = (struct task){
        .queue = queue,
        .id = id_random(),
        .agent = agent,
        .asker = asker,
        .sandbox = custody_sandbox(room)->id,
        .runner = runner,
        .shell = shell->number,
        .text = text_clean(text),
        .seconds = TASK_SECONDS,
        .timer = evtimer_new(queue->base, on_timer, task),
    };
    /* Nobody else's account can enter a person's own home. */
    struct id user =
        shell->is_own && !authority_allows(room, shell->of, RIGHT_AGENT) ? shell->of : asker;
    machine_account_name(room_name(room, user), id_span(&user), task->account);
    if (ahead)
        task_note(task, "is busy; %s's task waits in the queue, at place %zu",
                  room_name(room, asker), ahead);
    return ERR_OK;
}

void task_begin(struct task *task, const struct task_action *action)
{
    free(task->harness);
    task->harness = field_line(action->harness, HARNESS_NAME_MAX);
    if (task->phase == TASK_BEGUN)
        return;
    task->phase = TASK_BEGUN;
    if (action->seconds)
        task->seconds = action->seconds;
    set_deadline(task, task->seconds * INT64_C(1000));
    task_post(task,
              (struct task_news){NEWS_STATE, .state = TASK_STARTED, .harness = task->harness});
}
