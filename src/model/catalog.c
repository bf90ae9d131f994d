/* What a server has: model_list and model_check_tools. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/process/words.h"
#include "base/text.h"
#include "model/model_job.h"

#define NAME_MAX_LEN 512
#define CONTEXT_ENOUGH 8192

struct listing {
    struct model_job job;
    model_list_fn *done;
};

struct probe {
    struct model_job job;
    model_done_fn *done;
};

/* False if the model has no such list. */
static bool list_lacks(const json_t *model, const char *key, const char *wanted)
{
    const json_t *list = json_object_get(model, key);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (item && strcmp(item, wanted) == 0)
            return false;
    }
    return json_is_array(list);
}

/* By the fields of Groq, OpenRouter, Mistral, Azure, Together and Ollama. */
static bool is_said_not_to_chat(const json_t *model)
{
    const json_t *capabilities = json_object_get(model, "capabilities");

    for (const char *const *type =
             WORDS("embed", "audio", "image", "video", "rerank", "moderation", "transcribe");
         *type; type++) {
        if (span_starts(span_text(json_text_at(model, "type")), *type))
            return true;
    }
    return json_is_false(json_object_get(model, "active")) ||
           list_lacks(model, "input_modalities", "text") ||
           list_lacks(model, "output_modalities", "text") ||
           list_lacks(json_object_get(model, "architecture"), "output_modalities", "text") ||
           json_is_false(json_object_get(capabilities, "completion_chat")) ||
           json_is_false(json_object_get(capabilities, "chat_completion")) ||
           list_lacks(model, "capabilities", "completion");
}

static bool has_small_context(const json_t *model)
{
    for (const char *const *key =
             WORDS("context_window", "context_length", "max_context_length", "max_model_len");
         *key; key++) {
        if (json_number_at(model, *key) > 0)
            return json_number_at(model, *key) < CONTEXT_ENOUGH;
    }
    return false;
}

/* Few lists say what a model is for, so mostly its name must tell. */
static bool can_chat(const json_t *model, const char *name)
{
    static const char *const other_jobs[] = {
        "embed",      "minilm", "bge-",     "rerank",  "whisper", "tts",
        "transcribe", "audio",  "realtime", "dall-e",  "image",   "sora",
        "moderation", "guard",  "davinci",  "babbage", "orpheus", "speech",
    };
    const char *file = strrchr(name, '/');

    for (size_t i = 0; i < COUNT(other_jobs); i++) {
        if (strcasestr(file ? file : name, other_jobs[i]))
            return false;
    }
    return !strstr(json_text_at(json_object_get(model, "details"), "family"), "bert") &&
           !is_said_not_to_chat(model);
}

/* The first of the highest rank is suggested; 0 never is. Hosted lists are in no useful order, so
 * there the newest general model of middling price is taken. */
static long rank(const json_t *model, const char *name)
{
    const char *last_word = strrchr(name, '-');

    if (!can_chat(model, name))
        return 0;
    /* Ollama also lists models that run in its cloud, which nobody should get unasked. */
    if (*json_text_at(model, "remote_host"))
        return 0;
    if (has_small_context(model))
        return 1;
    if (strstr(name, "gpt-") && strcmp(last_word, "-mini") == 0 && !strstr(name, "codex"))
        return 3 + MIN(MAX(json_number_at(model, "created"), 0), INT32_MAX - 3);
    return span_starts(span_text(name), "claude-sonnet") ? 3 : 2;
}

static struct model_names read_names(const json_t *models, const char *name_key)
{
    struct model_names list = {.names = xcalloc(json_array_size(models) + 1, sizeof(char *))};
    long best = 0;

    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        struct span given = span_text(json_text_at(model, name_key));
        if (!given.len || given.len > NAME_MAX_LEN)
            continue;
        char *name = list.names[list.count++] = text_clean_line(given);
        if (rank(model, name) > best) {
            best = rank(model, name);
            list.suggested = name;
        }
    }
    return list;
}

static void finish_listing(struct model_job *job, struct failure *failure)
{
    const struct dialect *dialect = dialect_of(job->endpoint.provider);
    json_t *answer = json_text_parse(buf_span(&job->answer));
    /* Together answers with the bare array, and an Ollama with no models with null. */
    const json_t *models =
        json_is_array(answer) ? answer : json_object_get(answer, dialect->list_key);
    struct model_names list = read_names(models, dialect->name_key);

    if (!failure->err && !json_is_array(models) && !json_is_null(models))
        failure_foreign(failure, &job->endpoint);
    ((struct listing *)job)
        ->done(job->context, failure->err, &failure->why, failure->err ? NULL : &list);
    for (size_t i = 0; i < list.count; i++)
        free(list.names[i]);
    free(list.names);
    json_decref(answer);
}

struct model_job *model_list(struct model *model, model_list_fn *done, void *context)
{
    static const struct model_job_kind kind = {.quick = true, .finish = finish_listing};
    struct listing *listing = model_job_new(model, &kind, sizeof *listing, NULL, context);

    listing->done = done;
    return model_job_send(&listing->job, dialect_of(listing->job.endpoint.provider)->list_path);
}

static void finish_probe(struct model_job *job, struct failure *failure)
{
    json_t *answer = json_text_parse(buf_span(&job->answer));

    /* An imitation of Ollama may lack this call; the first chat will then tell. */
    if (failure->err == ERR_MALFORMED)
        failure->err = ERR_OK;
    if (!failure->err && list_lacks(answer, "capabilities", "tools"))
        failure_set(failure, &job->endpoint, ERR_UNSUPPORTED, REMEDY_NONE,
                    "cannot call tools with %s; use a model that can, or --harness simple",
                    job->name);
    json_decref(answer);
    ((struct probe *)job)->done(job->context, failure->err, &failure->why);
}

struct model_job *model_check_tools(struct model *model, const char *name, model_done_fn *done,
                                    void *context)
{
    static const struct model_job_kind kind = {.quick = true, .finish = finish_probe};
    struct probe *probe = model_job_new(model, &kind, sizeof *probe, name, context);

    probe->done = done;
    if (probe->job.endpoint.provider != PROVIDER_OLLAMA)
        return model_job_end_soon(&probe->job, ERR_OK, "may call tools");
    model_job_set_body(&probe->job, json_pack("{ss}", "model", probe->job.name));
    return model_job_send(&probe->job, "/api/show");
}
