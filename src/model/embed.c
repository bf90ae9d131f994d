/* Embeddings: model_embed. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/model_job.h"

#define VECTOR_SIZE_MAX 16384
#define TEXT_CUT_MIN 64
#define TEXT_CUT_MAX 2048 /* bytes left by the first cut; each later one halves them */

struct embedding {
    struct model_job job;
    model_embed_fn *done;
    json_t *texts;
};

/* Ollama lists the rows in order; OpenAI wraps each in an object that gives its place. */
static bool read_row(const json_t *item, size_t place, struct model_vectors *vectors, bool *filled)
{
    const json_t *row = json_is_object(item) ? json_object_get(item, "embedding") : item;

    if (json_is_integer(json_object_get(item, "index")))
        place = (size_t)json_number_at(item, "index");
    if (!vectors->values) {
        vectors->size = json_array_size(row);
        if (!vectors->size || vectors->size > VECTOR_SIZE_MAX)
            return false;
        vectors->values = xcalloc(vectors->count * vectors->size, sizeof(float));
    }
    if (place >= vectors->count || filled[place] || json_array_size(row) != vectors->size)
        return false;
    filled[place] = true;
    for (size_t i = 0; i < vectors->size; i++) {
        const json_t *value = json_array_get(row, i);
        if (!json_is_number(value) || fabs(json_number_value(value)) > FLT_MAX)
            return false;
        vectors->values[place * vectors->size + i] = (float)json_number_value(value);
    }
    return true;
}

static bool read_vectors(const struct model_job *job, struct model_vectors *vectors)
{
    json_t *answer = json_text_parse(buf_span(&job->answer));
    bool is_ollama = job->endpoint.provider == PROVIDER_OLLAMA;
    const json_t *rows = json_object_get(answer, is_ollama ? "embeddings" : "data");
    bool *filled = xcalloc(vectors->count + 1, sizeof *filled);
    bool good = json_array_size(rows) == vectors->count;

    for (size_t i = 0; good && i < vectors->count; i++)
        good = read_row(json_array_get(rows, i), i, vectors, filled);
    free(filled);
    json_decref(answer);
    return good;
}

static void finish(struct model_job *job, struct failure *failure)
{
    struct embedding *embedding = (struct embedding *)job;
    struct model_vectors vectors = {.count = json_array_size(embedding->texts)};

    if (!failure->err && !read_vectors(job, &vectors))
        failure_set(failure, &job->endpoint, ERR_MALFORMED, REMEDY_NONE,
                    "did not answer with one vector for each text; check --embed-model and "
                    "--embed-host");
    embedding->done(job->context, failure->err, &failure->why, failure->err ? NULL : &vectors);
    free(vectors.values);
}

static void prepare(struct embedding *embedding)
{
    struct model_job *job = &embedding->job;

    model_job_set_body(job, json_pack("{ss sO}", "model", job->name, "input", embedding->texts));
}

/* Ollama cuts a text to what the model takes; other servers refuse the whole batch. */
static bool shorten(struct embedding *embedding)
{
    size_t longest = 0, i;
    json_t *text;

    json_array_foreach (embedding->texts, i, text)
        longest = MAX(longest, json_string_length(text));
    size_t keep = MIN(longest / 2, TEXT_CUT_MAX);
    if (keep < TEXT_CUT_MIN)
        return false;
    json_array_foreach (embedding->texts, i, text) {
        struct span start = utf8_prefix(span_text(json_string_value(text)), keep);
        json_string_setn(text, (const char *)start.data, start.len);
    }
    prepare(embedding);
    return true;
}

static bool try_again(struct model_job *job, const struct failure *failure, int64_t delay UNUSED)
{
    if (failure->remedy == REMEDY_SHORTEN)
        return shorten((struct embedding *)job);
    return failure->remedy == REMEDY_WAIT;
}

static void release(struct model_job *job)
{
    json_decref(((struct embedding *)job)->texts);
}

struct model_job *model_embed(struct model *model, const char *name, const char *const *texts,
                              size_t count, model_embed_fn *done, void *context)
{
    static const struct model_job_kind kind = {
        .again = try_again, .finish = finish, .release = release};
    struct embedding *embedding = model_job_new(model, &kind, sizeof *embedding, name, context);
    struct model_job *job = &embedding->job;
    const char *path = dialect_of(job->endpoint.provider)->embed_path;

    embedding->done = done;
    embedding->texts = json_array();
    if (!path)
        return model_job_end_soon(job, ERR_UNSUPPORTED, "has no embeddings; set --embed-host");
    if (!count)
        return model_job_end_soon(job, ERR_OK, "had nothing to embed");

    for (size_t i = 0; i < count; i++) {
        /* Servers refuse a whole batch for one empty text. */
        char *text = json_text_repair(span_text(*texts[i] ? texts[i] : " "));
        json_array_append_new(embedding->texts, json_string(text));
        free(text);
    }
    prepare(embedding);
    return model_job_send(job, path);
}
