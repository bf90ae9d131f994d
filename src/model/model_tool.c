/* model_tool: drives src/model for tests/model. It reads one JSON order on standard input, and
 * prints one JSON event a line. */
#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/clock.h"
#include "model/discover.h"
#include "model/gateway.h"
#include "model/json_text.h"

struct run {
    const json_t *order;
    struct event_base *base;
    struct profile *profile;
    struct model *model;
    struct model_job *job;
    struct conversation conversation;
    struct event *resume;
    long rounds;
};

static void emit(const char *event, json_t *fields)
{
    json_object_set_new(fields, "event", json_string(event));
    json_dumpf(fields, stdout, JSON_COMPACT);
    puts("");
    fflush(stdout);
    json_decref(fields);
}

static const char *wish(const struct run *run, const char *key)
{
    return json_string_value(json_object_get(run->order, key));
}

/* Every ending frees the model from inside a callback, which the interface allows. */
static void stop(struct run *run)
{
    model_free(run->model);
    run->model = NULL;
}

/* Reports an event, and then cancels if the order says to cancel at it. */
static void report(struct run *run, const char *event, json_t *fields)
{
    emit(event, fields);
    if (strcmp(json_text_at(run->order, "cancel_at"), event) == 0)
        model_cancel(run->job);
    if (strcmp(json_text_at(run->order, "free_at"), event) == 0)
        stop(run);
}

static void on_done(void *run, enum err err, const struct why *why)
{
    static const char *const names[] = {
        [ERR_OK] = "ok",           [ERR_MALFORMED] = "malformed",     [ERR_LIMIT] = "limit",
        [ERR_FORGED] = "forged",   [ERR_DENIED] = "denied",           [ERR_MISSING] = "missing",
        [ERR_OFFLINE] = "offline", [ERR_UNSUPPORTED] = "unsupported", [ERR_SYSTEM] = "system",
        [ERR_USAGE] = "usage",
    };

    stop(run);
    emit("done", json_pack("{ss ss}", "err", names[err], "why", err ? why->text : ""));
}

static void on_text(void *run, const char *piece)
{
    report(run, "text", json_pack("{ss}", "text", piece));
}

static void on_retrying(void *run, const struct why *why, int64_t delay)
{
    report(run, "retrying", json_pack("{ss sI}", "why", why->text, "delay", (json_int_t)delay));
}

static void ask(struct run *run);

static void on_reply(void *context, enum err err, const struct why *why,
                     const struct model_reply *reply)
{
    static const char *const finishes[] = {"finished", "tools", "truncated", "refused"};
    struct run *run = context;

    if (reply) {
        json_t *calls = json_array();
        conversation_add_reply(&run->conversation, reply);
        for (size_t i = 0; i < reply->call_count; i++) {
            const struct model_call *call = &reply->calls[i];
            json_array_append_new(calls, json_pack("[ss]", call->name, call->arguments));
            conversation_add_result(&run->conversation, call, i ? "" : "the result", i > 0);
        }
        emit("reply", json_pack("{ss ss so}", "text", reply->text, "finish",
                                finishes[reply->finish], "calls", calls));
    }
    if (reply && reply->call_count && ++run->rounds != json_number_at(run->order, "rounds"))
        ask(run);
    else
        on_done(run, err, why);
}

static void ask(struct run *run)
{
    static const struct model_chat_events events = {
        .text = on_text, .retrying = on_retrying, .done = on_reply};
    static const struct model_tool tool = {
        "run", "Runs a shell command.",
        "{\"type\":\"object\",\"properties\":{\"command\":{\"type\":\"string\"}}}"};
    struct model_request request = {run->profile->model, &run->conversation, &tool,
                                    json_is_true(json_object_get(run->order, "tools"))};

    run->job = model_chat(run->model, &request, &events, run);
}

static void start_chat(struct run *run)
{
    const json_t *history = json_object_get(run->order, "history");

    conversation_set_system(&run->conversation, run->profile->system);
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *turn = json_array_get(history, i);
        if (json_object_get(turn, "user"))
            conversation_add_user(&run->conversation, json_text_at(turn, "user"));
        else
            conversation_add_assistant(&run->conversation, json_text_at(turn, "assistant"));
    }
    conversation_add_task(&run->conversation, wish(run, "task"));
    ask(run);
}

static void on_list(void *run, enum err err, const struct why *why, const struct model_names *list)
{
    if (list) {
        json_t *names = json_array();
        for (size_t i = 0; i < list->count; i++)
            json_array_append_new(names, json_string(list->names[i]));
        emit("models", json_pack("{so ss?}", "names", names, "suggested", list->suggested));
    }
    on_done(run, err, why);
}

static void start_list(struct run *run)
{
    run->job = model_list(run->model, on_list, run);
}

static void on_vectors(void *run, enum err err, const struct why *why,
                       const struct model_vectors *vectors)
{
    for (size_t row = 0; vectors && row < vectors->count; row++) {
        json_t *values = json_array();
        for (size_t i = 0; i < vectors->size; i++)
            json_array_append_new(values, json_real(vectors->values[row * vectors->size + i]));
        emit("vector", json_pack("{so}", "values", values));
    }
    on_done(run, err, why);
}

static void start_embed(struct run *run)
{
    const json_t *given = json_object_get(run->order, "texts");
    const char *texts[16];
    size_t count = MIN(json_array_size(given), COUNT(texts));

    for (size_t i = 0; i < count; i++)
        texts[i] = json_string_value(json_array_get(given, i));
    stop(run);
    run->model = model_new(run->base, &run->profile->embedder);
    run->job = model_embed(run->model, run->profile->embed_model, texts, count, on_vectors, run);
}

static void start_check(struct run *run)
{
    run->job = model_check_tools(run->model, run->profile->model, on_done, run);
}

static void on_resume(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct run *run = context;

    emit("resumed", json_object());
    gateway_pause(run->job, false);
}

static void pause_if_asked(struct run *run)
{
    if (json_object_get(run->order, "pause_ms")) {
        gateway_pause(run->job, true);
        timer_start(run->resume, json_number_at(run->order, "pause_ms"));
    }
}

static void on_head(void *run, int status, const char *content_type)
{
    report(run, "head", json_pack("{si ss}", "status", status, "type", content_type));
    pause_if_asked(run);
}

static void on_body(void *run, struct span bytes)
{
    struct buf hex = {0};

    for (size_t i = 0; i < bytes.len; i++)
        buf_put(&hex,
                (char[]){"0123456789abcdef"[bytes.data[i] >> 4],
                         "0123456789abcdef"[bytes.data[i] & 15]},
                2);
    report(run, "body", json_pack("{ss}", "hex", buf_text(&hex)));
    buf_free(&hex);
    pause_if_asked(run);
}

static void start_gateway(struct run *run)
{
    static const struct gateway_events events = {.head = on_head, .body = on_body, .done = on_done};
    struct gateway_request request = {wish(run, "method"), wish(run, "path"),
                                      span_text(json_text_at(run->order, "body")),
                                      run->profile->model};

    run->job = gateway_pass(run->model, &request, &events, run);
}

static void on_discovered(void *context, enum err err, const struct why *why)
{
    static const struct {
        const char *name;
        void (*start)(struct run *run);
    } actions[] = {
        {"chat", start_chat},   {"list", start_list},       {"embed", start_embed},
        {"check", start_check}, {"gateway", start_gateway},
    };
    struct run *run = context;

    for (size_t i = 0; !err && i < COUNT(actions); i++) {
        if (strcmp(json_text_at(run->order, "do"), actions[i].name) == 0) {
            run->model = model_new(run->base, &run->profile->endpoint);
            actions[i].start(run);
            return;
        }
    }
    const struct profile *profile = run->profile;
    if (profile) {
        char *description = profile_describe(profile);
        emit("profile",
             json_pack("{ss ss? ss? ss? ss? si ss ss? sb}", "description", description, "model",
                       profile->model, "key", profile->endpoint.key, "system", profile->system,
                       "harness", profile->harness, "context_window", profile->context_window,
                       "embedder", profile->embedder.url, "embedder_key", profile->embedder.key,
                       "from_working_folder", profile->from_working_folder));
        free(description);
    }
    on_done(run, err, why);
}

static struct profile_flags read_flags(const struct run *run)
{
    return (struct profile_flags){
        .profile = wish(run, "profile"),
        .model_or_profile = wish(run, "word"),
        .models_file = wish(run, "models_file"),
        .provider = wish(run, "provider"),
        .model = wish(run, "model"),
        .base_url = wish(run, "base_url"),
        .api_key_env = wish(run, "api_key_env"),
        .system = wish(run, "system"),
        .harness = wish(run, "harness"),
        .embed_model = wish(run, "embed_model"),
        .embed_host = wish(run, "embed_host"),
        .num_ctx = (int)json_number_at(run->order, "num_ctx"),
        .num_predict = (int)json_number_at(run->order, "num_predict"),
        .num_thread = (int)json_number_at(run->order, "num_thread"),
        .timeout = (int)json_number_at(run->order, "timeout"),
    };
}

int main(void)
{
    json_t *order = json_loadf(stdin, 0, NULL);
    struct run run = {.order = order, .base = event_base_new()};
    struct profile_flags flags = read_flags(&run);
    struct why why;

    signal(SIGPIPE, SIG_IGN);
    run.resume = evtimer_new(run.base, on_resume, &run);
    enum err err = profile_resolve(&flags, &run.profile, &why);
    if (err || strcmp(json_text_at(order, "do"), "resolve") == 0)
        on_discovered(&run, err, &why);
    else
        discover_start(run.base, run.profile, json_is_true(json_object_get(order, "verify")),
                       on_discovered, &run);
    /* This returns only when nothing is left to wait for, so an idle model must leave no timer. */
    event_base_dispatch(run.base);

    stop(&run);
    conversation_clear(&run.conversation);
    profile_free(run.profile);
    event_free(run.resume);
    event_base_free(run.base);
    json_decref(order);
    return 0;
}
