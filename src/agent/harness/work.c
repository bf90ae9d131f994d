#include "agent/harness/work.h"

#include <stdlib.h>

#include "agent/harness/gateway_server.h"
#include "base/alloc.h"
#include "base/text.h"
#include "room/custody.h"
#include "term/readable.h"

static void drop_harness(struct work *work)
{
    model_cancel(work->job);
    native_free(work->native);
    program_free(work->turn);
    gateway_server_free(work->gateway);
    conversation_clear(&work->conversation);
    buf_free(&work->shown);
    *work = (struct work){work->agent, work->brief, work->query};
}

void work_free(struct work *work)
{
    if (!work)
        return;
    drop_harness(work);
    recall_cancel(work->query);
    voice_end(work->agent->voice);
    work->agent->work = NULL;
    free((float *)work->brief.meaning.values);
    free(work);
}

void work_finish(struct work *work, bool succeeded, const char *text)
{
    assignment_end(work->agent->assignment, succeeded, text);
    work_free(work);
}

void work_say(struct work *work, const char *text)
{
    struct agent *agent = work->agent;

    free(agent->task_reply);
    agent->task_reply = text_clean(text_trim(span_text(text)));
    voice_say(agent->voice, text);
    work->shown.len = 0;
}

static void on_text(void *context, const char *piece)
{
    struct work *work = context;

    buf_put_text(&work->shown, piece);
    voice_preview(work->agent->voice, buf_span(&work->shown));
}

static void on_retrying(void *work, const struct why *why, int64_t delay_ms)
{
    voice_wait(((struct work *)work)->agent->voice, why->text, delay_ms);
}

void work_chat(struct work *work, const struct model_tool *offered, size_t count,
               void (*done)(void *work, enum err err, const struct why *why,
                            const struct model_reply *reply))
{
    struct model_request request = {agent_code_model(work->agent), &work->conversation, offered,
                                    count};

    work->shown.len = 0;
    work->job = model_chat(
        work->agent->model, &request,
        &(struct model_chat_events){.text = on_text, .retrying = on_retrying, .done = done}, work);
}

const char *work_fault_in(const struct model_reply *reply)
{
    if (reply->finish == MODEL_TRUNCATED)
        return "the model's reply was cut off, so none of it was run; ask for less at once, or "
               "raise --num-predict";
    return reply->finish == MODEL_REFUSED ? "the provider's filter stopped the reply" : NULL;
}

void work_show_output(void *context, struct span so_far)
{
    struct work *work = context;
    char *text = readable_output(so_far);

    work->shown.len = 0;
    buf_put_text(&work->shown, text);
    voice_preview(work->agent->voice, buf_span(&work->shown));
    free(text);
}

struct step_model work_open_gateway(struct work *work)
{
    struct agent *agent = work->agent;
    const struct model_endpoint *endpoint = model_endpoint(agent->model);

    work->gateway =
        gateway_server_new(agent->room, agent->model, agent_code_model(agent),
                           agent->options.program.apis, assignment_task(agent->assignment)->id);
    return (struct step_model){provider_name(endpoint->provider), agent_code_model(agent),
                               agent->options.turns, endpoint->context_tokens};
}

/* Choosing a harness */

static bool wants(const struct agent *agent, const char *harness)
{
    return strcmp(agent_harness(agent), harness) == 0;
}

bool work_wants_goose(const struct agent *agent)
{
    return wants(agent, PROGRAM_DEFAULT);
}

/* Once for each sandbox, as it holds for every task there. */
static void make_excuse(struct agent *agent, const char *excuse, const char *harness)
{
    char *key = xasprintf("%s %s", id_hex(custody_sandbox(agent->room)->id).text, harness);
    char *line = xasprintf("(%s, so I use the %s harness.)", excuse, harness);

    if (!agent->last_excuse || strcmp(key, agent->last_excuse) != 0)
        voice_say(agent->voice, line);
    free(agent->last_excuse);
    agent->last_excuse = key;
    free(line);
}

void work_step_down(struct work *work, const char *excuse)
{
    struct agent *agent = work->agent;
    bool can_run = assignment_task(agent->assignment)->can_run;
    bool is_native = can_run && !agent->lacks_tools && !wants(agent, "simple");
    const char *harness = is_native ? "native" : "simple";

    drop_harness(work);
    if (excuse)
        make_excuse(agent, excuse, harness);
    assignment_begin(agent->assignment, harness, agent->options.seconds);
    (is_native ? native_start : simple_start)(work);
}

void work_fall_back_to_goose_run(struct work *work)
{
    drop_harness(work);
    goose_hand_over(work);
}

static const char *excuse_for(const struct agent *agent, const struct assignment_task *task)
{
    if (wants(agent, "simple"))
        return NULL;
    if (!task->can_run && !task->has_goose)
        return "In this room I can run neither Goose nor my own tools";
    if (wants(agent, "goose") && !task->has_goose)
        return agent->lacks_tools ? WORK_NO_TOOLS " and Goose is not installed in this sandbox"
                                  : "Goose is not installed in this sandbox";
    if (agent->lacks_tools)
        return WORK_NO_TOOLS;
    if (wants(agent, agent->options.program.name))
        return "The sandbox's owner cannot run my program";
    return task->can_run ? NULL : "In this room I cannot run my own tools";
}

static void choose_harness(struct work *work)
{
    struct agent *agent = work->agent;
    const struct assignment_task *task = assignment_task(agent->assignment);
    const char *program = agent->options.program.name;

    if (wants(agent, program) && !agent->lacks_tools &&
        (work_wants_goose(agent) ? task->has_goose : task->runs_programs)) {
        assignment_begin(agent->assignment, program, agent->options.seconds);
        (task->runs_programs ? program_hand_over : goose_hand_over)(work);
    } else {
        work_step_down(work, excuse_for(agent, task));
    }
}

static void on_tools_checked(void *context, enum err err, const struct why *why UNUSED)
{
    struct work *work = context;

    work->job = NULL;
    work->agent->lacks_tools = err == ERR_UNSUPPORTED;
    choose_harness(work);
}

static void on_recalled(void *context, struct vector meaning)
{
    struct work *work = context;
    struct agent *agent = work->agent;

    work->query = NULL;
    if (meaning.size)
        work->brief.meaning =
            (struct vector){xmemdup(meaning.values, meaning.size * sizeof(float)), meaning.size};
    if (wants(agent, "simple") || agent->lacks_tools)
        choose_harness(work);
    else
        work->job =
            model_check_tools(agent->model, agent_code_model(agent), on_tools_checked, work);
}

static void on_ordered(void *context, const struct assignment_task *task)
{
    struct agent *agent = context;
    struct work *work = agent->work = xmalloc(sizeof *work);

    *work = (struct work){agent, {PURPOSE_TOOLS, task->asker, task->text}};
    voice_begin(agent->voice);
    work->query = recall_ask(agent->recall, task->text, on_recalled, work);
}

static void on_ended(void *context, const char *reason)
{
    struct work *work = ((struct agent *)context)->work;

    /* Nothing else records what a program had done by then. */
    if (work && work->turn)
        program_cut_short(work->turn, reason);
    else if (work && work->gateway)
        work_say(work, buf_text(&work->shown));
    work_free(work);
}

const struct assignment_events work_assignment_events = {.ordered = on_ordered, .ended = on_ended};
