#include "model/failure.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/json_text.h"
#include "model/scrub.h"

#define QUOTE_MAX 160 /* bytes of the server's own words */
#define ANY_STATUS 0

enum cause {
    CAUSE_OTHER,
    CAUSE_KEY,
    CAUSE_FORBIDDEN,
    CAUSE_CREDIT,
    CAUSE_MODEL,
    CAUSE_PATH,
    CAUSE_MOVED,
    CAUSE_TOOLS,
    CAUSE_EMBEDDINGS,
    CAUSE_OVERFLOW,
    CAUSE_LIMIT_FIELD,
    CAUSE_REASONING,
    CAUSE_USAGE_OPTION,
    CAUSE_NULL_CONTENT,
    CAUSE_OLD_THINKING,
    CAUSE_RATE,
    CAUSE_TROUBLE,
};

static const struct {
    enum err err;
    enum remedy remedy;
    const char *what, *next;
} causes[] = {
    [CAUSE_OTHER] = {ERR_MALFORMED, REMEDY_NONE, "refused the request",
                     "check --provider and --model"},
    [CAUSE_KEY] = {ERR_DENIED, REMEDY_NONE, "refused the key",
                   "name the variable that holds the right one with --api-key-env"},
    [CAUSE_FORBIDDEN] = {ERR_DENIED, REMEDY_NONE, "does not allow this",
                         "check what the key may use"},
    [CAUSE_CREDIT] = {ERR_DENIED, REMEDY_NONE, "says the account has no credit",
                      "add some, or use another provider"},
    [CAUSE_MODEL] = {ERR_MISSING, REMEDY_NONE, "has no such model", "see --list-models"},
    [CAUSE_PATH] = {ERR_MALFORMED, REMEDY_NONE, "has no such path",
                    "check --provider and the base URL; an OpenAI-compatible one usually ends in "
                    "/v1"},
    [CAUSE_MOVED] = {ERR_MALFORMED, REMEDY_NONE, "redirects, which is never followed",
                     "give the final address as the base URL"},
    [CAUSE_TOOLS] = {ERR_UNSUPPORTED, REMEDY_NONE, "cannot call tools with this model",
                     "use one that can, or --harness simple"},
    [CAUSE_EMBEDDINGS] = {ERR_UNSUPPORTED, REMEDY_NONE, "cannot embed with this model",
                          "set --embed-model and --embed-host, or use --no-rag"},
    [CAUSE_OVERFLOW] = {ERR_LIMIT, REMEDY_SHORTEN, "says the request is too long for the model",
                        "ask something shorter, or set --num-ctx to the model's context"},
    [CAUSE_LIMIT_FIELD] = {ERR_MALFORMED, REMEDY_LIMIT_FIELD, "refused the reply's limit",
                           "change --num-predict"},
    [CAUSE_REASONING] = {ERR_UNSUPPORTED, REMEDY_NO_REASONING, "cannot call tools with this model",
                         "use one that can, or --harness simple"},
    [CAUSE_USAGE_OPTION] = {ERR_MALFORMED, REMEDY_NO_USAGE_OPTION, "refused the request",
                            "check --provider and --model"},
    [CAUSE_NULL_CONTENT] = {ERR_MALFORMED, REMEDY_NO_NULL_CONTENT, "refused the request",
                            "check --provider and --model"},
    [CAUSE_OLD_THINKING] = {ERR_MALFORMED, REMEDY_NO_OLD_THINKING,
                            "refused the model's earlier thinking", "ask again"},
    [CAUSE_RATE] = {ERR_LIMIT, REMEDY_WAIT, "is limiting the rate", "try again later"},
    [CAUSE_TROUBLE] = {ERR_OFFLINE, REMEDY_WAIT, "failed", "try again, or look at its log"},
};

/* The first row that fits decides. Words are sought in the error's type, code and message. */
static const struct {
    enum cause cause;
    int status;
    const char *words[2];
} signs[] = {
    {CAUSE_KEY, 401},
    {CAUSE_CREDIT, 402},
    {CAUSE_KEY, ANY_STATUS, {"authentication_error"}},
    {CAUSE_KEY, ANY_STATUS, {"api key", "valid"}},
    {CAUSE_CREDIT, ANY_STATUS, {"insufficient_quota"}},
    {CAUSE_CREDIT, ANY_STATUS, {"credit balance"}},
    {CAUSE_FORBIDDEN, 403},
    {CAUSE_RATE, 429},
    {CAUSE_OVERFLOW, 413},
    {CAUSE_RATE, ANY_STATUS, {"rate_limit"}},
    {CAUSE_TROUBLE, ANY_STATUS, {"context deadline"}}, /* Go's words for a time-out */
    {CAUSE_OVERFLOW, ANY_STATUS, {"too large to process"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"context", "exceed"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"maximum context"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"context length"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"prompt is too long"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"n_keep", "n_ctx"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"context", "overflow"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"input is too long"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"input token count", "exceed"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"maximum model length"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"maximum prompt length"}},
    {CAUSE_OVERFLOW, ANY_STATUS, {"reduce the length"}},
    {CAUSE_REASONING, ANY_STATUS, {"tool", "reasoning_effort"}},
    {CAUSE_USAGE_OPTION, ANY_STATUS, {"stream_options"}},
    {CAUSE_NULL_CONTENT, ANY_STATUS, {"content", "<nil>"}},
    {CAUSE_NULL_CONTENT, ANY_STATUS, {"content", "must be a string"}},
    {CAUSE_NULL_CONTENT, ANY_STATUS, {"content", "a valid string"}},
    {CAUSE_OLD_THINKING, 400, {"bound to a different conversation"}},
    {CAUSE_OLD_THINKING, 400, {"thinking", "signature"}},
    {CAUSE_TROUBLE, ANY_STATUS, {"tool_use_failed"}},
    {CAUSE_TOOLS, ANY_STATUS, {"tool", "not support"}},
    {CAUSE_TOOLS, ANY_STATUS, {"tools", "unsupported"}},
    {CAUSE_TOOLS, ANY_STATUS, {"function calling", "not "}},
    {CAUSE_TOOLS, ANY_STATUS, {"tool", "--jinja"}},
    {CAUSE_TOOLS, ANY_STATUS, {"--enable-auto-tool-choice"}},
    {CAUSE_TOOLS, ANY_STATUS, {"no endpoints", "tool"}},
    {CAUSE_EMBEDDINGS, ANY_STATUS, {"not support embed"}},
    {CAUSE_LIMIT_FIELD, 400, {"max_tokens"}},
    {CAUSE_LIMIT_FIELD, 400, {"max_completion_tokens"}},
    {CAUSE_MODEL, ANY_STATUS, {"model_not_found"}},
    {CAUSE_MODEL, 400, {"model", "not found"}},
    {CAUSE_MODEL, 404, {"model"}},
    {CAUSE_PATH, 404},
    {CAUSE_PATH, 405},
    {CAUSE_TROUBLE, 408},
    {CAUSE_TROUBLE, 409},
};

void failure_set(struct failure *failure, const struct model_endpoint *endpoint, enum err err,
                 enum remedy remedy, const char *format, ...)
{
    char *rest = FORMAT_ARGUMENTS(format), *url = endpoint_shown_url(endpoint->url);
    failure->err = err;
    failure->remedy = remedy;
    why_write(&failure->why, "%s at %s %s", provider_name(endpoint->provider), url, rest);
    free(url);
    free(rest);
}

void failure_foreign(struct failure *failure, const struct model_endpoint *endpoint)
{
    failure_set(failure, endpoint, ERR_MALFORMED, REMEDY_NONE,
                "answered in a format that is not %s's; check --provider and the base URL",
                provider_name(endpoint->provider));
}

static enum cause find_cause(int status, const char *words)
{
    if (status >= 300 && status < 400)
        return CAUSE_MOVED;
    for (size_t i = 0; i < COUNT(signs); i++) {
        bool fits = signs[i].status == ANY_STATUS || signs[i].status == status;
        for (size_t w = 0; fits && w < COUNT(signs->words) && signs[i].words[w]; w++)
            fits = strcasestr(words, signs[i].words[w]) != NULL;
        if (fits)
            return signs[i].cause;
    }
    return status >= 500 || status < 300 ? CAUSE_TROUBLE : CAUSE_OTHER;
}

/* " (HTTP 500: the server's words)", for the caller to free. */
static char *quote(const struct model_endpoint *endpoint, int status, const char *message)
{
    char *safe = scrub_error(endpoint, text_trim(span_text(message)));
    int len = (int)utf8_prefix(span_text(safe), QUOTE_MAX).len;
    const char *more = safe[len] ? "…" : "";
    char *quoted = status < 300
                       ? xasprintf(" (%.*s%s)", len, safe, more)
                       : xasprintf(" (HTTP %d%s%.*s%s)", status, len ? ": " : "", len, safe, more);

    free(safe);
    return quoted;
}

static void explain(struct failure *failure, const struct model_endpoint *endpoint,
                    const char *name, int status, const char *label, const char *message)
{
    char *words = xasprintf("%s %s", label, message), *quoted = quote(endpoint, status, message);
    enum cause cause = find_cause(status, words);

    if (cause == CAUSE_FORBIDDEN && !endpoint->key)
        cause = CAUSE_KEY;
    if (cause == CAUSE_MODEL && !name)
        cause = CAUSE_PATH;
    const char *what = causes[cause].what, *next = causes[cause].next;
    if (cause == CAUSE_KEY) {
        what = endpoint->key ? what : "wants a key";
        next = endpoint->key_advice ? endpoint->key_advice : next;
    }
    if (cause == CAUSE_MODEL && endpoint->provider == PROVIDER_OLLAMA)
        failure_set(failure, endpoint, ERR_MISSING, REMEDY_NONE,
                    "has no model %s; get it with: ollama pull %s", name, name);
    else if (cause == CAUSE_MODEL)
        failure_set(failure, endpoint, ERR_MISSING, REMEDY_NONE, "has no model %s%s; %s", name,
                    quoted, next);
    else
        failure_set(failure, endpoint, causes[cause].err, causes[cause].remedy, "%s%s; %s", what,
                    quoted, next);
    free(quoted);
    free(words);
}

static void explain_json(struct failure *failure, const struct model_endpoint *endpoint,
                         const char *name, int status, const json_t *body)
{
    if (json_is_array(body))
        body = json_array_get(body, 0);
    const json_t *inner = json_object_get(body, "error");
    const json_t *error = json_is_object(inner) ? inner : body;
    const char *message = "";
    char *label = xasprintf("%s %s", json_text_at(error, "type"), json_text_at(error, "code"));
    long code = json_number_at(error, "code");

    for (const char *const *key = (const char *const[]){"message", "error", "detail", NULL};
         *key && !*message; key++)
        message = json_text_at(error, *key);
    /* Servers built on FastAPI, Mistral's among them, give a list of the fields at fault. */
    char *whole = *message || !json_object_size(error) ? NULL : json_text_dump(error);
    message = whole ? whole : message;
    explain(failure, endpoint, name, status < 300 && code >= 400 && code < 600 ? (int)code : status,
            label, message);
    free(whole);
    free(label);
}

void failure_from_answer(struct failure *failure, const struct model_endpoint *endpoint,
                         const char *name, int status, struct span body)
{
    json_t *parsed = json_text_parse(body);

    if (parsed) {
        explain_json(failure, endpoint, name, status, parsed);
    } else {
        /* A proxy's page of HTML says nothing that its status does not. */
        char *text = json_text_repair(span_starts(text_trim(body), "<") ? SPAN_EMPTY : body);
        explain(failure, endpoint, name, status, "", text);
        free(text);
    }
    json_decref(parsed);
}

void failure_from_event(struct failure *failure, const struct model_endpoint *endpoint,
                        const char *name, const struct json_t *event)
{
    explain_json(failure, endpoint, name, 200, event);
}
