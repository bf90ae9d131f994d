/* model.h: Ollama, OpenAI-compatible servers and Anthropic behind one interface, on the event loop.
 *
 * Each request is a job. Its `done` runs exactly once unless it is cancelled, and never before the
 * call that started it has returned; the job is gone from the moment `done` is called. Arguments
 * are copied, and what a callback is given lasts until it returns. A callback may start or cancel
 * any job, and may call model_free.
 *
 * `why` is one line with the next step, and never holds a key. The codes:
 *   ERR_OFFLINE      unreachable, timed out, cut off, or still failing after the retries
 *   ERR_DENIED       a missing or wrong key, or no credit
 *   ERR_MISSING      no such model
 *   ERR_UNSUPPORTED  this model or server does not do tools (or embeddings)
 *   ERR_LIMIT        the context overflowed, a rate limit lasted, or the reply was too large
 *   ERR_FORGED       the server's certificate is not trusted
 *   ERR_MALFORMED    any other refusal, or an answer that is not this provider's */
#pragma once
#include "base/span.h"
#include "model/conversation.h"
#include "model/endpoint.h"

struct event_base;
struct model;
struct model_job;

/* Costs nothing until it is used. Any number of jobs may run at once. */
struct model *model_new(struct event_base *base, const struct model_endpoint *endpoint);
/* Cancels its jobs. */
void model_free(struct model *model);
/* With the defaults filled in. */
const struct model_endpoint *model_endpoint(const struct model *model);

/* Counts chats, those through the gateway too. */
struct model_meter {
    /* Before each request. A refusal ends the job with ERR_DENIED and this `why`. */
    enum err (*admit)(void *context, struct why *why);
    /* An estimate when a request goes out, and a correction when it ends. One that the server
     * refused, or never got, is given back whole. It also runs from model_cancel. */
    void (*charge)(void *context, int calls, long tokens);
    void *context;
};

void model_set_meter(struct model *model, struct model_meter meter);

/* No callback of the job runs after this. Accepts NULL. */
void model_cancel(struct model_job *job);

struct model_request {
    const char *name;                  /* of the model */
    struct conversation *conversation; /* model_chat fits it to the context first */
    const struct model_tool *tools;
    size_t tool_count;
};

struct model_chat_events {
    /* Optional. The next piece of the answer: whole characters, no reasoning. */
    void (*text)(void *context, const char *piece);
    /* Optional. An attempt failed before any text, and another starts in `delay_ms`. */
    void (*retrying)(void *context, const struct why *why, int64_t delay_ms);
    /* `reply` is NULL after a failure. */
    void (*done)(void *context, enum err err, const struct why *why,
                 const struct model_reply *reply);
};

struct model_job *model_chat(struct model *model, const struct model_request *request,
                             const struct model_chat_events *events, void *context);

struct model_names {
    char **names;
    size_t count;
    const char *suggested; /* the one to chat with when none is named; NULL if none can chat */
};

/* `list` is NULL after a failure. */
typedef void model_list_fn(void *context, enum err err, const struct why *why,
                           const struct model_names *list);
struct model_job *model_list(struct model *model, model_list_fn *done, void *context);

struct model_vectors {
    float *values; /* `count` rows of `size`, in the order of the texts; finite, not normalised */
    size_t count, size;
};

/* `vectors` is NULL after a failure. Anthropic has no embeddings: ERR_UNSUPPORTED. Of a text
 * that is too long for the model, the start is embedded. */
typedef void model_embed_fn(void *context, enum err err, const struct why *why,
                            const struct model_vectors *vectors);
struct model_job *model_embed(struct model *model, const char *name, const char *const *texts,
                              size_t count, model_embed_fn *done, void *context);

/* ERR_UNSUPPORTED if the model is known not to call tools. Only Ollama can be asked; other servers
 * get ERR_OK, and model_chat fails with ERR_UNSUPPORTED if they then refuse. */
typedef void model_done_fn(void *context, enum err err, const struct why *why);
struct model_job *model_check_tools(struct model *model, const char *name, model_done_fn *done,
                                    void *context);
