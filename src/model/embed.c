/* Embeddings: model_embed. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "model/job.h"

#define VECTOR_SIZE_MAX 16384

struct embedding {
    struct model_job job;
    model_embed_fn *done;
    size_t count;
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
    struct model_vectors vectors = {.count = embedding->count};

    if (!failure->err && !read_vectors(job, &vectors))
        failure_set(failure, &job->endpoint, ERR_MALFORMED, REMEDY_NONE,
                    "did not answer with one vector for each text; check --embed-model and "
                    "--embed-host");
    embedding->done(job->arg, failure->err, &failure->why, failure->err ? NULL : &vectors);
    free(vectors.values);
}

struct model_job *model_embed(struct model *model, const char *name, const char *const *texts,
                              size_t count, model_embed_fn *done, void *arg)
{
    static const struct job_kind kind = {.finish = finish};
    struct embedding *embedding = job_new(model, &kind, sizeof *embedding, name, arg);
    struct model_job *job = &embedding->job;
    const char *path = dialect_of(job->endpoint.provider)->embed_path;

    embedding->done = done;
    embedding->count = count;
    if (!path)
        return job_end_soon(job, ERR_UNSUPPORTED, "has no embeddings; set --embed-host");
    if (!count)
        return job_end_soon(job, ERR_OK, "had nothing to embed");

    json_t *input = json_array();
    for (size_t i = 0; i < count; i++) {
        /* Servers refuse a whole batch for one empty text. */
        char *text = json_text_repair(span_text(*texts[i] ? texts[i] : " "));
        json_array_append_new(input, json_string(text));
        free(text);
    }
    job_set_body(job, json_pack("{ss so}", "model", job->name, "input", input));
    return job_send(job, path);
}
