#include "model/discover.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/process/words.h"
#include "model/failure.h"

#define STARTER_MODEL "qwen2.5:3b"
#define NAMES_SHOWN 5
#define TRIAL_TOKENS 16

struct discovery {
    struct event_base *base;
    struct profile *profile;
    struct model *model;
    struct event *soon;
    model_done_fn *done;
    void *context;

    /* Names that the list lacks, last first, each with what to say if the server refuses it too. */
    struct {
        const char *name;
        struct failure failure;
    } unlisted[2];
    size_t unlisted_count;
};

void discover_cancel(struct discovery *discovery)
{
    if (!discovery)
        return;
    model_free(discovery->model);
    if (discovery->soon)
        event_free(discovery->soon);
    free(discovery);
}

static void finish(struct discovery *discovery, const struct failure *failure)
{
    model_done_fn *done = discovery->done;
    void *context = discovery->context;

    discover_cancel(discovery);
    done(context, failure->err, &failure->why);
}

static void on_soon(evutil_socket_t fd UNUSED, short what UNUSED, void *discovery)
{
    finish(discovery, &(struct failure){0});
}

/* Ollama adds ":latest" to a name, and Anthropic lists an alias under its dated name. Gemini
 * lists names under "models/", and OpenRouter takes a way of routing after a colon. */
static bool is_listed(const struct model_names *list, const char *name)
{
    size_t len = strlen(name);

    for (const char *const *way = WORDS(":nitro", ":floor", ":online", ":exacto"); *way; way++) {
        if (len > strlen(*way) && strcmp(name + len - strlen(*way), *way) == 0)
            len -= strlen(*way);
    }
    for (size_t i = 0; i < list->count; i++) {
        const char *listed = list->names[i];
        if (span_starts(span_text(listed), "models/") && !span_starts(span_text(name), "models/"))
            listed += strlen("models/");
        if (strncasecmp(listed, name, len) != 0)
            continue;
        const char *rest = listed + len;
        if (!*rest || strcmp(rest, ":latest") == 0 || span_starts(span_text(rest), "-20"))
            return true;
    }
    return false;
}

static void verify_name(const struct model_endpoint *endpoint, const struct model_names *list,
                        const char *name, struct failure *failure)
{
    struct buf some = {0};

    /* llama.cpp and its kind serve their one model under any name. */
    if (!name || is_listed(list, name) ||
        (endpoint->provider == PROVIDER_OPENAI && list->count < 2))
        return;
    if (endpoint->provider == PROVIDER_OLLAMA) {
        failure_set(failure, endpoint, ERR_MISSING, REMEDY_NONE,
                    "has no model %s; get it with: ollama pull %s", name, name);
        return;
    }
    for (size_t i = 0; i < MIN(list->count, NAMES_SHOWN); i++)
        buf_printf(&some, "%s%s", i ? ", " : "", list->names[i]);
    failure_set(failure, endpoint, ERR_MISSING, REMEDY_NONE, "has no model %s; use one of: %s%s",
                name, buf_text(&some), list->count > NAMES_SHOWN ? ", … (see --list-models)" : "");
    buf_free(&some);
}

static void note_if_unlisted(struct discovery *discovery, const struct model_names *list,
                             const char *name)
{
    struct failure *failure = &discovery->unlisted[discovery->unlisted_count].failure;

    verify_name(&discovery->profile->endpoint, list, name, failure);
    if (failure->err)
        discovery->unlisted[discovery->unlisted_count++].name = name;
}

static void try_unlisted(struct discovery *discovery);

static void on_tried(void *context, enum err err, const struct why *why UNUSED,
                     const struct model_reply *reply UNUSED)
{
    struct discovery *discovery = context;
    struct failure failure = discovery->unlisted[--discovery->unlisted_count].failure;

    if (err || !discovery->unlisted_count)
        finish(discovery, err ? &failure : &(struct failure){0});
    else
        try_unlisted(discovery);
}

/* Azure's deployments and a proxy's aliases are in no list, so only a request can tell. */
static void try_unlisted(struct discovery *discovery)
{
    struct model_endpoint endpoint = discovery->profile->endpoint;
    struct conversation conversation = {0};
    struct model_request request = {discovery->unlisted[discovery->unlisted_count - 1].name,
                                    &conversation};

    endpoint.reply_tokens = TRIAL_TOKENS;
    model_free(discovery->model);
    discovery->model = model_new(discovery->base, &endpoint);
    conversation_add_task(&conversation, "Say ok.");
    model_chat(discovery->model, &request, &(struct model_chat_events){.done = on_tried},
               discovery);
    conversation_clear(&conversation);
}

static void settle_model(struct discovery *discovery, const struct model_names *list,
                         struct failure *failure)
{
    struct profile *profile = discovery->profile;
    const struct model_endpoint *endpoint = &profile->endpoint;

    if (!profile->model && list->suggested)
        profile->model = xstrdup(list->suggested);
    if (!profile->model) {
        failure_set(failure, endpoint, ERR_MISSING, REMEDY_NONE, "lists no chat model; %s",
                    endpoint->provider == PROVIDER_OLLAMA
                        ? "get one with: ollama pull " STARTER_MODEL
                        : "name one with --model");
        return;
    }
    note_if_unlisted(discovery, list, profile->code_model);
    note_if_unlisted(discovery, list, profile->model);
    if (discovery->unlisted_count)
        *failure = discovery->unlisted[discovery->unlisted_count - 1].failure;
}

static void ask(struct discovery *discovery);

static void on_list(void *context, enum err err, const struct why *why,
                    const struct model_names *list)
{
    struct discovery *discovery = context;
    struct profile *profile = discovery->profile;
    struct failure failure = {.err = err, .why = *why};

    if (list)
        settle_model(discovery, list, &failure);
    if (discovery->unlisted_count && profile->endpoint.provider == PROVIDER_OPENAI) {
        try_unlisted(discovery);
        return;
    }
    if (!profile->model && profile_adopt_key(profile)) {
        ask(discovery);
        return;
    }
    if (err == ERR_OFFLINE && profile->unconfigured)
        failure_set(&failure, &profile->endpoint, err, REMEDY_NONE,
                    "does not answer, and no API key is set; install it from ollama.com and run: "
                    "ollama pull " STARTER_MODEL ", or export ANTHROPIC_API_KEY or OPENAI_API_KEY");
    finish(discovery, &failure);
}

static void ask(struct discovery *discovery)
{
    model_free(discovery->model);
    discovery->model = model_new(discovery->base, &discovery->profile->endpoint);
    model_list(discovery->model, on_list, discovery);
}

struct discovery *discover_start(struct event_base *base, struct profile *profile, bool verify,
                                 model_done_fn *done, void *context)
{
    struct discovery *discovery = xcalloc(1, sizeof *discovery);

    *discovery =
        (struct discovery){.base = base, .profile = profile, .done = done, .context = context};
    if (profile->model && !verify) {
        discovery->soon = evtimer_new(base, on_soon, discovery);
        timer_start(discovery->soon, 0);
    } else {
        ask(discovery);
    }
    return discovery;
}
