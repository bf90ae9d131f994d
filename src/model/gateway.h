/* gateway.h: passes a sandboxed program's model calls on to the endpoint, adding the key. The
 * program is given the gateway's address with no path, and may ask only for these:
 *
 *   API        Calls                                                     Provider
 *   any        GET /v1/models                                            any
 *   chat       POST /v1/chat/completions                                 openai, ollama
 *              POST /api/chat, /api/show; GET /api/tags                  ollama
 *   responses  POST /v1/responses                                        openai, ollama
 *   messages   POST /v1/messages                                         anthropic, ollama
 *   gemini     POST /v1beta/models/M:generateContent and its stream      openai, at Google's path
 *
 * None of its headers and no query is passed on, and of its body what gateway_filter.h allows. It
 * does its own retrying. A chat gets one answer, as long as --num-predict says if that was given,
 * and counts on the model's meter. */
#pragma once
#include "model/model.h"

#define GATEWAY_BODY_MAX (16 << 20)

struct gateway_request {
    const char *method, *path;
    struct span body;
    const char *name; /* the model that answers, whichever the body asks for; NULL allows any */
    unsigned apis;    /* as in room/task_programs.h */
};

struct gateway_events {
    /* Once, before any body. `content_type` is safe to put in a header. */
    void (*head)(void *context, int status, const char *content_type);
    /* Without transfer or content encoding. The key is taken out of it. */
    void (*body)(void *context, struct span bytes);
    /* Optional, just before `done`: a chat under a good status held an error, or was cut short. */
    void (*flawed)(void *context, enum err err, const struct why *why);
    /* ERR_OK once the whole answer is through, whatever its status. If `head` has not run, answer
     * the program with gateway_status(err) and `why`; if it has, cut the connection. */
    model_done_fn *done;
};

/* Whether a program that speaks one of `apis` can chat with that server. */
bool gateway_can_serve(const struct model_endpoint *endpoint, unsigned apis);

/* A job like those of model.h. A call that is not allowed ends with ERR_DENIED. */
struct model_job *gateway_pass(struct model *model, const struct gateway_request *request,
                               const struct gateway_events *events, void *context);
/* While paused, the server is not read, no callback runs and the job does not time out. */
void gateway_pause(struct model_job *job, bool paused);
/* From within `head`: the wait that the server asks for, in milliseconds, or -1. */
int64_t gateway_retry_after(struct model_job *job);
int gateway_status(enum err err);
