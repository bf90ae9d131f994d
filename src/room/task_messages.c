#include "room/task_messages.h"

#define CONTEXT_TOKENS_MAX 100000000

static const struct id no_id;

/* Each in the order of its enum. */
static const char *const request_ops[] = {"start", "confirm", "cancel", "refuse"};
static const char *const order_ops[] = {"start", "held", "output", "result", "end"};
static const char *const action_ops[] = {"propose", "begin", "step", "end", "note"};
static const char *const step_kinds[] = {"type",  "run",     "read", "write",
                                         "goose", "program", "tool"};
static const char *const news_ops[] = {"state", "held", "note"};
static const char *const states[] = {"started", "done", "failed", "stopped"};

const char *task_state_name(enum task_state state)
{
    return states[state];
}

static json_t *id_if_any(struct id id)
{
    return id_equal(id, no_id) ? NULL : json_id(id);
}

/* Takes over `fields`, which may be NULL. */
static json_t *with_ids(const char *op, struct id task, struct id agent, struct id asker,
                        json_t *fields)
{
    json_t *all = json_pack("{ss so* so* so*}", "op", op, "task", id_if_any(task), "agent",
                            id_if_any(agent), "asker", id_if_any(asker));

    json_object_update_new(all, fields);
    return all;
}

static int number_within(const struct frame *frame, const char *name, int min, int max,
                         int fallback)
{
    int64_t number = frame_number(frame, name, 0);

    return number ? (int)MAX(min, MIN(number, max)) : fallback;
}

struct frame task_request_frame(const struct task_request *request)
{
    return (struct frame){FRAME_TASK_REQUEST,
                          with_ids(request_ops[request->op], request->task, request->agent, no_id,
                                   json_pack("{ss*}", "hash", request->hash)),
                          request->text};
}

bool task_request_parse(const struct frame *frame, struct task_request *out)
{
    *out = (struct task_request){frame_choice(frame, "op", request_ops, COUNT(request_ops)),
                                 .hash = frame_text(frame, "hash"), .text = frame->bytes};
    frame_id(frame, "task", &out->task);
    return frame->kind == FRAME_TASK_REQUEST && frame_id(frame, "agent", &out->agent);
}

struct frame task_order_frame(const struct task_order *order)
{
    json_t *fields;

    if (order->op == ORDER_START)
        fields = json_pack("{sb sb sb}", "run", order->can_run, "goose", order->has_goose,
                           "programs", order->runs_programs);
    else if (order->op == ORDER_RESULT)
        fields = json_pack("{si sb ss*}", "status", order->status, "clipped", order->clipped,
                           "failure", order->reason);
    else
        fields = json_pack("{ss*}", "reason", order->reason);
    fields = with_ids(order_ops[order->op], order->task, order->agent, order->asker, fields);
    return (struct frame){FRAME_TASK_ORDER, fields, order->bytes};
}

bool task_order_parse(const struct frame *frame, struct task_order *out)
{
    *out = (struct task_order){
        .op = frame_choice(frame, "op", order_ops, COUNT(order_ops)),
        .can_run = frame_flag(frame, "run"),
        .has_goose = frame_flag(frame, "goose"),
        .runs_programs = frame_flag(frame, "programs"),
        .clipped = frame_flag(frame, "clipped"),
        .status = (int)frame_number(frame, "status", 0),
        .bytes = frame->bytes,
    };
    out->reason = frame_text(frame, out->op == ORDER_RESULT ? "failure" : "reason");
    frame_id(frame, "agent", &out->agent);
    return frame->kind == FRAME_TASK_ORDER &&
           (frame_id(frame, "task", &out->task) || out->op == ORDER_END) &&
           (frame_id(frame, "asker", &out->asker) || out->op != ORDER_START);
}

struct frame task_action_frame(const struct task_action *action)
{
    const struct step *step = &action->step;
    json_t *fields = NULL;

    if (action->op == ACTION_BEGIN)
        fields = json_pack("{ss si}", "harness", action->harness, "seconds", action->seconds);
    else if (action->op == ACTION_END || action->op == ACTION_NOTE)
        fields = json_pack("{sb ss*}", "succeeded", action->succeeded, "text", action->text);
    else if (action->op == ACTION_STEP)
        fields = json_pack("{ss ss* sI si ss* ss* si si sb sb sb}", "kind", step_kinds[step->kind],
                           "path", step->path, "output_max", (json_int_t)step->output_max,
                           "seconds", step->seconds, "provider", step->model.provider, "model",
                           step->model.name, "turns", step->model.turns, "context_tokens",
                           step->model.context_tokens, "resumes", step->resumes, "only_asks",
                           step->only_asks, "installs", step->installs);
    fields = with_ids(action_ops[action->op], action->task, no_id, no_id, fields);
    return (struct frame){FRAME_TASK_ACTION, fields,
                          action->op == ACTION_STEP ? step->bytes : action->bytes};
}

bool task_action_parse(const struct frame *frame, struct task_action *out)
{
    *out = (struct task_action){
        .op = frame_choice(frame, "op", action_ops, COUNT(action_ops)),
        .bytes = frame->bytes,
        .harness = frame_text(frame, "harness"),
        .text = frame_text(frame, "text"),
        .seconds = number_within(frame, "seconds", 0, TASK_SECONDS_MAX, 0),
        .succeeded = frame_flag(frame, "succeeded"),
        .step = {frame_choice(frame, "kind", step_kinds, COUNT(step_kinds)), frame->bytes,
                 frame_text(frame, "path"),
                 (size_t)number_within(frame, "output_max", STEP_OUTPUT_MIN, STEP_FILE_MAX,
                                       STEP_OUTPUT),
                 number_within(frame, "seconds", 1, TASK_SECONDS_MAX, 0)},
        .step.model = {frame_text(frame, "provider"), frame_text(frame, "model"),
                       number_within(frame, "turns", 1, TASK_TURNS_MAX, 1),
                       number_within(frame, "context_tokens", 1, CONTEXT_TOKENS_MAX, 0)},
        .step.resumes = frame_flag(frame, "resumes"),
        .step.installs = frame_flag(frame, "installs"),
        .step.only_asks = frame_flag(frame, "only_asks"),
    };
    return frame->kind == FRAME_TASK_ACTION &&
           (frame_id(frame, "task", &out->task) || out->op == ACTION_PROPOSE);
}

struct frame task_news_frame(const struct task_news *news)
{
    json_t *fields =
        json_pack("{ss* ss* ss* ss* so* ss* so*}", "state",
                  news->op == NEWS_STATE ? states[news->state] : NULL, "harness", news->harness,
                  "hash", news->hash, news->op == NEWS_HELD ? "reason" : "text", news->text,
                  "failed", news->failed ? json_true() : NULL, "output", news->output, "can_refuse",
                  news->can_refuse ? json_true() : NULL);

    fields = with_ids(news_ops[news->op], news->task, news->agent, news->asker, fields);
    if (news->knows_changes)
        task_changes_put(&news->changes, fields);
    return (struct frame){FRAME_TASK, fields, news->commands};
}

bool task_news_parse(const struct frame *frame, struct task_news *out)
{
    *out = (struct task_news){
        .op = frame_choice(frame, "op", news_ops, COUNT(news_ops)),
        .state = frame_choice(frame, "state", states, COUNT(states)),
        .harness = frame_text(frame, "harness"),
        .hash = frame_text(frame, "hash"),
        .output = frame_text(frame, "output"),
        .failed = frame_flag(frame, "failed"),
        .can_refuse = frame_flag(frame, "can_refuse"),
        .commands = frame->bytes,
    };
    if (frame->kind != FRAME_TASK || !frame_id(frame, "task", &out->task) ||
        !frame_id(frame, "agent", &out->agent))
        return false;
    frame_id(frame, "asker", &out->asker);
    out->text = frame_text(frame, out->op == NEWS_HELD ? "reason" : "text");
    out->knows_changes = task_changes_take(frame->fields, &out->changes);
    return true;
}
