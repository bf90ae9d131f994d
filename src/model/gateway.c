#include "model/gateway.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/process/words.h"
#include "model/gateway_filter.h"
#include "model/model_job.h"
#include "model/scrub.h"
#include "room/task_programs.h"

/* Google serves its own API beside the one that is like OpenAI's. */
#define GOOGLE_BASE "/v1beta/openai"
#define GOOGLE_MODELS "/v1beta/models/"

struct route {
    enum provider provider;
    unsigned api; /* 0 if it is open to every program */
    const char *method, *path;
    const char *onward;      /* after the base URL */
    const char *limit_field; /* of a chat: the name of its reply's limit */
    const char *options;     /* the object that holds that field, if the body does not */
};

/* Gemini's paths follow a model's name. */
static const struct route routes[] = {
    {PROVIDER_OLLAMA, TASK_API_CHAT, "POST", "/api/chat", "/api/chat", "num_predict", "options"},
    {PROVIDER_OLLAMA, TASK_API_CHAT, "POST", "/api/show", "/api/show"},
    {PROVIDER_OLLAMA, TASK_API_CHAT, "POST", "/v1/chat/completions", "/v1/chat/completions",
     "max_tokens"},
    {PROVIDER_OLLAMA, TASK_API_RESPONSES, "POST", "/v1/responses", "/v1/responses",
     "max_output_tokens"},
    {PROVIDER_OLLAMA, TASK_API_MESSAGES, "POST", "/v1/messages", "/v1/messages", "max_tokens"},
    {PROVIDER_OLLAMA, TASK_API_CHAT, "GET", "/api/tags", "/api/tags"},
    {PROVIDER_OLLAMA, 0, "GET", "/v1/models", "/v1/models"},
    {PROVIDER_OPENAI, TASK_API_CHAT, "POST", "/v1/chat/completions", "/chat/completions",
     "max_tokens"},
    {PROVIDER_OPENAI, TASK_API_RESPONSES, "POST", "/v1/responses", "/responses",
     "max_output_tokens"},
    {PROVIDER_OPENAI, TASK_API_GEMINI, "POST", ":generateContent", ":generateContent",
     "maxOutputTokens", "generationConfig"},
    {PROVIDER_OPENAI, TASK_API_GEMINI, "POST", ":streamGenerateContent",
     ":streamGenerateContent?alt=sse", "maxOutputTokens", "generationConfig"},
    {PROVIDER_OPENAI, 0, "GET", "/v1/models", "/models"},
    {PROVIDER_ANTHROPIC, TASK_API_MESSAGES, "POST", "/v1/messages", "/v1/messages", "max_tokens"},
    {PROVIDER_ANTHROPIC, 0, "GET", "/v1/models", "/v1/models?limit=1000"},
};

struct passage {
    struct model_job job;
    struct gateway_events events;
    struct buf held, out;
    char *path; /* if it is not the route's own */
    bool sent_head, paused;
    bool may_drop_reasoning;
};

static void take_body(struct passage *passage, struct fetch_news *news)
{
    const struct model_endpoint *endpoint = &passage->job.endpoint;

    passage->out.len = 0;
    if (news->status >= 300) {
        char *safe = scrub_error(endpoint, buf_span(&news->body));
        buf_put_text(&passage->out, safe);
        free(safe);
        /* An error comes here once, whole or cut to a limit. */
        news->finished = true;
    } else {
        buf_put_span(&passage->held, buf_span(&news->body));
        scrub_stream(endpoint, &passage->held, news->finished, &passage->out);
    }
    news->body.len = 0;
}

static bool pass_back(struct model_job *job, struct fetch_news *news, struct failure *failure)
{
    struct passage *passage = (struct passage *)job;

    if (!passage->sent_head && news->status >= 300 && passage->may_drop_reasoning) {
        failure_from_answer(failure, &job->endpoint, job->name, news->status,
                            buf_span(&news->body));
        if (failure->remedy == REMEDY_NO_REASONING)
            return true;
        *failure = (struct failure){0};
    }
    if (!passage->sent_head) {
        char *type = scrub_error(&job->endpoint, span_text(news->content_type));
        passage->sent_head = true;
        passage->events.head(job->context, news->status, *type ? type : "application/json");
        free(type);
        if (job->over || passage->paused)
            return false;
    }
    take_body(passage, news);
    if (passage->out.len)
        passage->events.body(job->context, buf_span(&passage->out));
    if (job->over || passage->paused)
        return false;
    *failure = news->failure;
    return news->finished;
}

static bool drop_reasoning(struct model_job *job, const struct failure *failure UNUSED,
                           int64_t delay UNUSED)
{
    json_t *body = json_text_parse(span_text(job->body));

    ((struct passage *)job)->may_drop_reasoning = false;
    json_object_set_new(body, "reasoning_effort", json_string("none"));
    model_job_set_body(job, body);
    return true;
}

static void finish(struct model_job *job, struct failure *failure)
{
    const struct gateway_events *events = &((struct passage *)job)->events;
    struct failure flaw = {0};

    if (job->tally.error)
        failure_from_event(&flaw, &job->endpoint, job->name, job->tally.error);
    else if (job->tally.truncated)
        failure_set(&flaw, &job->endpoint, ERR_LIMIT, REMEDY_NONE,
                    "cut off the reply at its limit; ask for less at once, or raise --num-predict");
    if (flaw.err && !failure->err && events->flawed)
        events->flawed(job->context, flaw.err, &flaw.why);
    events->done(job->context, failure->err, &failure->why);
}

static void release(struct model_job *job)
{
    buf_free(&((struct passage *)job)->held);
    buf_free(&((struct passage *)job)->out);
    free(((struct passage *)job)->path);
}

static bool is_open(const struct route *route, const struct model_endpoint *endpoint, unsigned apis)
{
    const char *base = strstr(endpoint->url, GOOGLE_BASE);

    if (route->api == TASK_API_GEMINI && (!base || strcmp(base, GOOGLE_BASE) != 0))
        return false;
    return route->provider == endpoint->provider && (!apis || !route->api || route->api & apis);
}

bool gateway_can_serve(const struct model_endpoint *endpoint, unsigned apis)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        if (routes[i].limit_field && is_open(&routes[i], endpoint, apis))
            return true;
    }
    return false;
}

static const struct route *find_route(const struct model_endpoint *endpoint,
                                      const struct gateway_request *request)
{
    struct span path = span_of(request->path, strcspn(request->path, "?"));
    const uint8_t *colon = platform_find_last(path.data, ':', path.len);

    if (colon && request->name && span_starts(path, GOOGLE_MODELS))
        path = span_skip(path, (size_t)(colon - path.data));
    else if (!span_starts(path, "/"))
        return NULL;
    for (size_t i = 0; i < COUNT(routes); i++) {
        if (is_open(&routes[i], endpoint, request->apis) &&
            strcmp(routes[i].method, request->method) == 0 &&
            span_equal(path, span_text(routes[i].path)))
            return &routes[i];
    }
    return NULL;
}

static void drop_keys(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_del(object, *keys);
}

/* The object under that key, made if there is none. */
static json_t *options_of(json_t *body, const char *key)
{
    if (!json_is_object(json_object_get(body, key)))
        json_object_set_new(body, key, json_object());
    return json_object_get(body, key);
}

/* The model is named in the path, and fields have a second spelling. */
static const char *lead_to_google(struct passage *passage, const struct route *route, json_t *body)
{
    struct model_job *job = &passage->job;
    const char *name =
        job->name + (span_starts(span_text(job->name), "models/") ? strlen("models/") : 0);

    json_object_del(body, "model");
    drop_keys(options_of(body, route->options),
              WORDS("candidateCount", "candidate_count", "max_output_tokens"));
    *strrchr(job->endpoint.url, '/') = '\0';
    job->endpoint.key_is_googles = true;
    passage->path = xasprintf("/models/%s%s", name, route->onward);
    return passage->path;
}

static void pin_reply_limit(json_t *body, const struct route *route, int tokens)
{
    json_t *holder = route->options ? options_of(body, route->options) : body;
    const char *field = route->limit_field;

    if (!route->options && json_object_get(body, "max_completion_tokens"))
        field = "max_completion_tokens";
    json_object_del(holder, "max_tokens");
    json_object_set_new(holder, field, json_integer(tokens));
    /* Anthropic refuses a budget for thinking that leaves nothing for the reply. */
    if (json_number_at(json_object_get(body, "thinking"), "budget_tokens") >= tokens)
        json_object_del(body, "thinking");
}

struct model_job *gateway_pass(struct model *model, const struct gateway_request *request,
                               const struct gateway_events *events, void *context)
{
    static const struct model_job_kind kind = {.takes_errors = true,
                                               .read = pass_back,
                                               .again = drop_reasoning,
                                               .finish = finish,
                                               .release = release};
    struct passage *passage = model_job_new(model, &kind, sizeof *passage, request->name, context);
    struct model_job *job = &passage->job;
    const struct route *route = find_route(&job->endpoint, request);

    passage->events = *events;
    if (!route)
        return model_job_end_soon(job, ERR_DENIED, "is open only for chat and the list of models");
    if (strcmp(route->method, "GET") == 0)
        return model_job_send(job, route->onward);
    if (request->body.len > GATEWAY_BODY_MAX)
        return model_job_end_soon(job, ERR_LIMIT, "is not sent a request this large; shorten it");

    json_t *body = json_text_parse(request->body);
    if (!json_is_object(body)) {
        json_decref(body);
        return model_job_end_soon(job, ERR_MALFORMED, "takes only a JSON object");
    }
    const char *refusal = gateway_filter(body);
    if (refusal) {
        json_decref(body);
        return model_job_end_soon(job, ERR_DENIED, refusal);
    }
    if (job->name)
        json_object_set_new(body, "model", json_string(job->name));
    const char *path =
        route->api == TASK_API_GEMINI ? lead_to_google(passage, route, body) : route->onward;
    if (route->limit_field && job->endpoint.reply_tokens_chosen)
        pin_reply_limit(body, route, job->endpoint.reply_tokens);
    job->is_chat = route->limit_field;
    job->is_sse = strcmp(route->path, "/api/chat") != 0;
    passage->may_drop_reasoning = strcmp(route->path, "/v1/chat/completions") == 0;
    model_job_set_body(job, body);
    return model_job_send(job, path);
}

void gateway_pause(struct model_job *job, bool paused)
{
    ((struct passage *)job)->paused = paused;
    job->progress_at = clock_now();
    if (job->fetch)
        fetch_pause(job->fetch, paused);
}

int64_t gateway_retry_after(struct model_job *job)
{
    return fetch_news(job->fetch)->retry_after;
}

int gateway_status(enum err err)
{
    switch (err) {
    case ERR_DENIED:
        return 403;
    case ERR_MALFORMED:
        return 400;
    case ERR_LIMIT:
        return 413;
    default:
        return 502;
    }
}
