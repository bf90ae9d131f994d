#include <event2/event.h>
#include <stdlib.h>

#include "agent/harness/own_harness.h"
#include "agent/harness/salvage.h"
#include "agent/tools.h"
#include "base/alloc.h"
#include "base/text.h"
#include "model/json_text.h"

#define REPEATS_RUN 2 /* of one call, in a row and with the same result */
#define REPEATS_BORNE 4
#define TASKS_WITHOUT_CALLS                                                                        \
    3                  /* after which a model that has never called a tool is offered none         \
                        */
#define CALL_ID_SIZE 9 /* the one length that every server takes */

void native_free(struct native *native)
{
    if (!native)
        return;
    tool_drop(native->use);
    free(native->last_call);
    free(native->last_result);
    free(native->words);
    free(native->failed_plan);
    free(native->plan);
    if (native->status_timer)
        event_free(native->status_timer);
    free(native);
}

static void take_turn(struct work *work);
static void make_calls(struct work *work);

static void record(struct work *work, const char *text, bool failed)
{
    conversation_add_result(&work->conversation, work->native->calls++, text, failed);
    work->native->calls_left--;
}

static void on_tool_done(void *context, const char *text, bool failed)
{
    struct work *work = context;
    struct native *native = work->native;

    native->use = NULL;
    /* A call whose answer changes is waiting for something, not stuck. */
    if (native->last_result && strcmp(text, native->last_result) != 0)
        native->repeats = 1;
    free(native->last_result);
    native->last_result = xstrdup(text);
    record(work, text, failed);
    make_calls(work);
}

static int count_repeats(struct native *native, const struct model_call *call)
{
    char *this_call = xasprintf("%s %s", call->name, call->arguments);
    bool is_same = native->last_call && strcmp(this_call, native->last_call) == 0;

    free(native->last_call);
    native->last_call = this_call;
    native->repeats = is_same ? native->repeats + 1 : 1;
    return native->repeats;
}

static void start_tool(struct work *work, const char *name, const json_t *arguments)
{
    static const struct tool_events events = {.output = work_show_output, .done = on_tool_done};
    struct agent *agent = work->agent;
    /* A byte for each token of context is about a third of it. */
    size_t fitting = (size_t)model_endpoint(agent->model)->context_tokens;
    struct tool_call call = {name, arguments, MIN(agent->options.output_max, fitting),
                             agent_screen(agent)};

    work->native->use = tool_start(agent->base, agent->assignment, &call, &events, work);
}

static void make_calls(struct work *work)
{
    struct native *native = work->native;

    while (native->calls_left && !native->use) {
        int repeats = count_repeats(native, native->calls);
        if (repeats > REPEATS_BORNE) {
            work_finish(work, false, "the model kept repeating one call");
            return;
        }
        json_t *arguments = salvage_arguments(native->calls->arguments);
        if (repeats > REPEATS_RUN)
            record(work,
                   "Not run: you have made this call already. Do something else, or if the task "
                   "is done, reply with a summary and no call.",
                   true);
        else if (!arguments)
            record(work, "Not run: the arguments are not a JSON object. Send the call again.",
                   true);
        else
            start_tool(work, native->calls->name, arguments);
        json_decref(arguments);
    }
    if (!native->use)
        take_turn(work);
}

static void take_calls(struct work *work, const struct model_reply *reply)
{
    struct conversation *conversation = &work->conversation;

    conversation_add_reply(conversation, reply);
    work->native->has_called = work->agent->has_called_tools = true;
    work->native->calls = conversation->turns[conversation->count - 1].calls;
    work->native->calls_left = conversation->turns[conversation->count - 1].call_count;
    make_calls(work);
}

/* They go into the conversation as real calls, which shows the model the right form. */
static void take_written_calls(struct work *work, const json_t *written)
{
    size_t count = json_array_size(written);
    struct model_call *calls = xcalloc(count, sizeof *calls);

    for (size_t i = 0; i < count; i++) {
        const json_t *call = json_array_get(written, i);
        calls[i] = (struct model_call){xstrndup(id_hex(id_random()).text, CALL_ID_SIZE),
                                       (char *)json_text_at(call, "name"),
                                       json_text_dump(json_object_get(call, "arguments"))};
    }
    take_calls(work, &(struct model_reply){"", calls, count, MODEL_WANTS_TOOLS});
    for (size_t i = 0; i < count; i++) {
        free(calls[i].id);
        free(calls[i].arguments);
    }
    free(calls);
}

static void go_on_without_tools(struct work *work, const char *words)
{
    struct agent *agent = work->agent;

    agent->lacks_tools = ++agent->tasks_without_calls >= TASKS_WITHOUT_CALLS;
    simple_start_instead(work, words);
}

static void take_words(struct work *work, const char *text)
{
    bool has_called = work->native->has_called, is_able = work->agent->has_called_tools;

    if (salvage_sees_attempt(text) && (is_able || work->native->turns == 1)) {
        conversation_add_assistant(&work->conversation, text);
        conversation_add_user(&work->conversation,
                              "That tool call could not be read, so nothing was run. Send it "
                              "again as JSON, with \"name\" and \"arguments\".");
        take_turn(work);
    } else if (!has_called && !text_trim(span_text(text)).len) {
        work_finish(work, false, "the model said nothing; ask in other words");
    } else if (!is_able) {
        go_on_without_tools(work, text);
    } else if (!has_called && simple_sees_plan(text)) {
        simple_take_reply(work, text);
    } else {
        work_say(work, text);
        work_finish(work, true, has_called ? NULL : "nothing was run");
    }
}

static void on_reply(void *context, enum err err, const struct why *why,
                     const struct model_reply *reply)
{
    struct work *work = context;
    const char *fault = err ? why->text : work_fault_in(reply);
    json_t *written = fault || reply->call_count ? NULL : salvage_calls(reply->text);

    work->job = NULL;
    if (err == ERR_UNSUPPORTED && !work->native->has_called) {
        work->agent->lacks_tools = true;
        work_step_down(work, WORK_NO_TOOLS);
    } else if (!err && reply->finish == MODEL_TRUNCATED && *reply->text &&
               !work->agent->has_called_tools && !salvage_sees_attempt(reply->text)) {
        go_on_without_tools(work, NULL);
    } else if (fault) {
        work_finish(work, false, fault);
    } else if (reply->call_count) {
        take_calls(work, reply);
    } else if (json_array_size(written)) {
        take_written_calls(work, written);
    } else {
        take_words(work, reply->text);
    }
    json_decref(written);
}

static void take_turn(struct work *work)
{
    int limit = work->agent->options.turns;
    struct why why;

    if (work->native->turns++ < limit) {
        work_chat(work, tools, agent_screen(work->agent) ? TOOL_COUNT : TOOL_COUNT - 1, on_reply);
        return;
    }
    why_write(&why, WORK_TURN_LIMIT, limit);
    work_finish(work, false, why.text);
}

void native_start(struct work *work)
{
    work->native = xcalloc(1, sizeof *work->native);
    prompt_write(work->agent, &work->brief, &work->conversation);
    take_turn(work);
}
