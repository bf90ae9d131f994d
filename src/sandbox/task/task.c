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

static json_t *with_ids(const struct task *task, const char *op, json_t *fields)
{
    json_t *all = json_pack("{ss so so so}", "op", op, "task", json_id(task->id), "agent",
                            json_id(task->agent), "asker", json_id(task->asker));

    if (fields)
        json_object_update_new(all, fields);
    return all;
}

void task_order(struct task *task, const char *op, json_t *fields, struct span bytes)
{
    room_send(task->queue->room, task->agent,
              (struct frame){FRAME_TASK_ORDER, with_ids(task, op, fields), bytes}, NULL);
}

void task_post(struct task *task, const char *op, json_t *fields, struct span bytes)
{
    struct task_queue *queue = task->queue;
    struct frame frame = {FRAME_TASK, with_ids(task, op, fields), bytes};

    if (task->machine &&
        room_post(queue->room, (struct frame){FRAME_TASK, json_incref(frame.fields), bytes},
                  NULL) == ERR_OFFLINE &&
        strcmp(op, "state") == 0)
        json_array_append(queue->unposted, frame.fields);
    queue->options.posted(queue->options.context, &frame);
    frame_clear(&frame);
}

void task_note(struct task *task, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *raw = xvasprintf(format, args);
    va_end(args);
    struct span shown = utf8_prefix(span_text(raw), TASK_LINE_MAX);
    char *text = text_clean(shown);
    task_post(task, "note", json_pack("{ss+}", "text", text, raw[shown.len] ? "…" : ""),
              SPAN_EMPTY);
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
    task_post(task, "note", json_pack("{ss sb ss}", "text", text, "failed", true, "output", end),
              SPAN_EMPTY);
    free(end);
    free(readable);
}

/* `changes` may be NULL. */
static void post_state(struct task *task, const char *state, const char *text,
                       const struct task_changes *changes)
{
    json_t *fields =
        json_pack("{ss ss ss*}", "state", state, "harness", task->harness, "text", text);

    if (changes)
        task_changes_put(changes, fields);
    task_post(task, "state", fields, SPAN_EMPTY);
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

static void send_start(struct task *task, bool has_goose)
{
    bool can_run = task->machine && !room_need(task->queue->room, CAN_KEEP_PRIVATE, "", NULL);

    task->phase = TASK_ORDERED;
    task_order(task, "start", json_pack("{sb sb}", "run", can_run, "goose", has_goose),
               span_text(task->text));
}

static void on_probed(void *context, int status, const char *failure)
{
    struct task *task = context;
    bool found = !failure && status == 0;

    program_close(task->probe);
    task->probe = NULL;
    if (found)
        task->queue->goose_seen = task->sandbox;
    send_start(task, found);
}

static bool is_known_to_have_goose(const struct task *task)
{
    return id_equal(task->queue->goose_seen, task->sandbox) ||
           (task->machine && machine_has_goose(task->machine) &&
            !id_equal(task->queue->goose_lost, task->sandbox));
}

static void look_for_goose(struct task *task)
{
    static const struct work_events probe_events = {.done = on_probed};

    set_deadline(task, task->seconds * INT64_C(1000));
    /* Its gateway needs a private link. */
    bool may_use_goose =
        !task->machine || !room_need(task->queue->room, CAN_KEEP_PRIVATE, "", NULL);
    if (may_use_goose && is_known_to_have_goose(task))
        send_start(task, true);
    else if (!may_use_goose || goose_probe(task, &probe_events, &task->probe))
        send_start(task, false);
}

static void on_checkpoint(void *context, struct span output UNUSED, const char *failure)
{
    struct task *task = context;

    /* The room's hook is about to end the task. */
    if (!owner_machine(task->queue->owner))
        return;
    task->has_checkpoint = !failure;
    if (failure)
        task_note(task, "has no checkpoint, so /ai undo cannot take this task back: %s", failure);
    look_for_goose(task);
}

static void start(struct task *task)
{
    task->phase = TASK_PREPARING;
    if (task->machine)
        checkpoint_before(task->queue->options.checkpoints, task->id, on_checkpoint, task);
    else
        look_for_goose(task);
}

void task_start_next(struct task_queue *queue)
{
    for (struct task *task = queue->tasks; task; task = task->next) {
        if (task->phase == TASK_WAITING && task_first_of(queue, task->agent) == task)
            start(task);
    }
}

void task_forget_finished(struct task_queue *queue, size_t index)
{
    memmove(&queue->finished[index], &queue->finished[index + 1],
            (--queue->finished_count - index) * sizeof *queue->finished);
}

static void unlist(struct task *task)
{
    struct task **at = task->phase == TASK_ENDED ? &task->queue->ended : &task->queue->tasks;

    while (*at != task)
        at = &(*at)->next;
    *at = task->next;
}

static void stop_work(struct task *task)
{
    program_close(task->probe);
    task->probe = NULL;
    step_drop(task);
    goose_clean_up(task);
    event_del(task->timer);
}

void task_free(struct task *task)
{
    unlist(task);
    if (task->phase != TASK_ENDED)
        stop_work(task);
    checkpoint_drop(task->queue->options.checkpoints, task);
    event_free(task->timer);
    free(task->end_text);
    free(task->harness);
    free(task->text);
    free(task);
}

static void on_recorded(void *context, struct span output, const char *failure)
{
    struct task *task = context;
    struct task_changes changes = {0};
    bool is_known = !failure && checkpoint_read_changes(output, &changes);

    if (failure && task->has_checkpoint && owner_machine(task->queue->owner))
        task_note(task, "has finished, but what it changed cannot be shown or undone: %s", failure);
    post_state(task, task->end_state, task->end_text, is_known ? &changes : NULL);
    task_changes_free(&changes);
    task_free(task);
}

/* The room hears of the end together with the files that changed. */
static void record_end(struct task *task, const char *state, const char *text)
{
    struct task_queue *queue = task->queue;

    stop_work(task);
    unlist(task);
    task->phase = TASK_ENDED;
    task->end_state = state;
    task->end_text = text ? xstrdup(text) : NULL;
    task->next = queue->ended;
    queue->ended = task;
    checkpoint_after(queue->options.checkpoints, task->id, task->agent, on_recorded, task);
}

void task_end(struct task *task, const char *state, const char *text)
{
    struct task_queue *queue = task->queue;

    if (task->phase != TASK_BEGUN) {
        task_note(task, "will not do %s's task: %s", room_name(queue->room, task->asker),
                  text ? text : "it declined");
    } else if (strcmp(state, "done") != 0) {
        program_kill_all(queue, task->machine, task->id);
    } else {
        if (queue->finished_count == FINISHED_MAX)
            task_forget_finished(queue, 0);
        queue->finished[queue->finished_count++] =
            (struct finished){task->id, task->agent, task->sandbox};
    }
    task_order(task, "end", json_pack("{ss*}", "reason", text), SPAN_EMPTY);
    if (task->phase == TASK_BEGUN && task->machine && owner_machine(queue->owner)) {
        record_end(task, state, text);
        return;
    }
    if (task->phase == TASK_BEGUN)
        post_state(task, state, text, NULL);
    task_free(task);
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
    task_end(task, lapsed ? "stopped" : "failed", why.text);
    task_start_next(queue);
}

bool task_is_allowed(const struct room *room, struct id asker, struct id agent)
{
    return authority_allows(room, agent, RIGHT_ACTING_AGENT) &&
           (id_equal(asker, agent) || authority_may_task(room, asker, agent));
}

enum err task_add(struct task_queue *queue, struct id asker, struct id agent, struct span text,
                  struct why *why)
{
    struct room *room = queue->room;
    const struct member *member = room_member(room, agent);
    struct machine *machine = owner_machine(queue->owner);
    struct task **at = &queue->tasks;
    size_t ahead = 0;

    for (; *at; at = &(*at)->next)
        ahead += id_equal((*at)->agent, agent);
    if (!member || !member->present)
        return fail_with(why, ERR_MISSING, "that agent has left; /ai list shows who is here");
    if (!task_is_allowed(room, asker, agent))
        return fail_with(why, ERR_DENIED, "a task needs drive for both you and %s; ask for /grant",
                         member->name);
    if (custody_sandbox(room)->phase != SANDBOX_READY || (custody_is_ours(room) && !machine))
        return fail_with(why, ERR_OFFLINE, "the sandbox is not ready; try again soon");
    if (!text_trim(text).len || text.len > TASK_TEXT_MAX)
        return fail_with(why, ERR_LIMIT, "a task has 1 to %d bytes", TASK_TEXT_MAX);
    if (ahead > TASKS_WAITING_MAX)
        return fail_with(why, ERR_LIMIT, "%s has %d tasks waiting already; try again later",
                         member->name, TASKS_WAITING_MAX);

    struct task *task = *at = xmalloc(sizeof *task);
    *task = (struct task){
        .queue = queue,
        .id = id_random(),
        .agent = agent,
        .asker = asker,
        .sandbox = custody_sandbox(room)->id,
        .machine = custody_is_ours(room) ? machine : NULL,
        .text = text_clean(text),
        .seconds = TASK_SECONDS,
        .timer = evtimer_new(queue->base, on_timer, task),
    };
    machine_account_name(room_name(room, asker), id_span(&asker), task->account);
    if (ahead)
        task_note(task, "is busy; %s's task waits in the queue, at place %zu",
                  room_name(room, asker), ahead);
    return ERR_OK;
}

void task_begin(struct task *task, const struct frame *frame)
{
    int64_t seconds = frame_number(frame, "seconds", 0);

    free(task->harness);
    task->harness = frame_line(frame, "harness", HARNESS_NAME_MAX);
    if (task->phase == TASK_BEGUN)
        return;
    task->phase = TASK_BEGUN;
    if (seconds > 0)
        task->seconds = (int)MIN(seconds, TASK_SECONDS_MAX);
    set_deadline(task, task->seconds * INT64_C(1000));
    post_state(task, "started", NULL, NULL);
}
