#include "agent/memory/recall.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/model.h"

#define BATCH_MAX 16
#define EMBEDDED_BYTES_MAX 2000
#define QUERY_PATIENCE_MS 3000
#define REST_AFTER_FAILURE_MS 60000

struct recall {
    struct event_base *base;
    struct memory *memory;
    struct recall_options options;
    struct model *model;
    struct event *soon;

    struct model_job *job;
    uint64_t batch[BATCH_MAX]; /* the numbers of its lines */
    bool is_working;           /* the last batch was embedded */
    int64_t failed_at;         /* 0 unless it was not */
};

struct recall_query {
    struct recall *recall;
    recall_done *done;
    void *context;
    struct model_job *job;
    struct event *deadline;
};

static char *start_of(const char *text)
{
    return xstrndup(text, utf8_prefix(span_text(text), EMBEDDED_BYTES_MAX).len);
}

static struct vector row_of(const struct recall *recall, const struct model_vectors *vectors,
                            size_t row)
{
    size_t kept = recall->options.size;

    return (struct vector){vectors->values + row * vectors->size,
                           kept ? MIN(kept, vectors->size) : vectors->size};
}

static void on_batch(void *context, enum err err, const struct why *why,
                     const struct model_vectors *vectors)
{
    struct recall *recall = context;

    if (err && !recall->failed_at)
        recall->options.failed(recall->options.context, why->text);
    recall->job = NULL;
    recall->is_working = !err;
    recall->failed_at = err ? clock_now() : 0;
    for (size_t i = 0; !err && i < MIN(vectors->count, BATCH_MAX); i++)
        memory_set_meaning(recall->memory, recall->batch[i], row_of(recall, vectors, i));
    recall_catch_up(recall);
}

static void embed_batch(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct recall *recall = context;
    char *texts[BATCH_MAX];
    size_t count = 0;

    for (size_t i = memory_count(recall->memory); i-- > 0 && count < BATCH_MAX;) {
        const struct memory_line *line = memory_at(recall->memory, i);
        if (line->meaning.values || !text_trim(span_text(line->text)).len)
            continue;
        recall->batch[count] = line->number;
        texts[count++] = start_of(line->text);
    }
    if (count)
        recall->job = model_embed(recall->model, recall->options.model, (const char *const *)texts,
                                  count, on_batch, recall);
    while (count)
        free(texts[--count]);
}

void recall_catch_up(struct recall *recall)
{
    if (recall->options.model && !recall->job &&
        (!recall->failed_at || clock_now() - recall->failed_at >= REST_AFTER_FAILURE_MS))
        timer_start(recall->soon, 0);
}

struct recall *recall_new(struct event_base *base, struct memory *memory,
                          const struct recall_options *options)
{
    struct recall *recall = xmalloc(sizeof *recall);

    *recall = (struct recall){base, memory, *options, model_new(base, options->embedder),
                              evtimer_new(base, embed_batch, recall)};
    return recall;
}

void recall_free(struct recall *recall)
{
    if (!recall)
        return;
    model_free(recall->model);
    event_free(recall->soon);
    free(recall);
}

void recall_cancel(struct recall_query *query)
{
    if (!query)
        return;
    model_cancel(query->job);
    event_free(query->deadline);
    free(query);
}

static void answer(struct recall_query *query, struct vector meaning)
{
    recall_done *done = query->done;
    void *context = query->context;

    recall_cancel(query);
    done(context, meaning);
}

static void on_embedded(void *context, enum err err, const struct why *why UNUSED,
                        const struct model_vectors *vectors)
{
    struct recall_query *query = context;

    query->job = NULL;
    answer(query, err ? (struct vector){0} : row_of(query->recall, vectors, 0));
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *query)
{
    answer(query, (struct vector){0});
}

struct recall_query *recall_ask(struct recall *recall, const char *text, recall_done *done,
                                void *context)
{
    struct recall_query *query = xmalloc(sizeof *query);
    char *start = start_of(text);

    *query = (struct recall_query){recall, done, context, NULL,
                                   evtimer_new(recall->base, on_deadline, query)};
    if (recall->is_working && *start)
        query->job = model_embed(recall->model, recall->options.model, (const char *const[]){start},
                                 1, on_embedded, query);
    timer_start(query->deadline, query->job ? QUERY_PATIENCE_MS : 0);
    free(start);
    return query;
}
