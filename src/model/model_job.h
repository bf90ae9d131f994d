/* model_job.h: the life of a request (attempts, waits, cancelling), shared by every kind of job. A
 * kind puts a `struct model_job` first in its own struct. */
#pragma once
#include "model/dialect.h"
#include "model/fetch.h"
#include "model/model.h"
#include "model/tally.h"

#define JOB_ANSWER_MAX (64 << 20)

struct model_job_kind {
    bool quick;        /* someone waits at a prompt: give up early, and at once if nobody listens */
    bool takes_errors; /* `read` is given HTTP errors too, and no wait is made for another try */
    /* Optional: takes the answer as it comes, which is otherwise gathered in `answer`. Returns true
     * when it wants no more. It may call the user, after which job->over must be checked. */
    bool (*read)(struct model_job *job, struct fetch_news *news, struct failure *failure);
    /* Optional: readies another attempt, or refuses one. Without it only REMEDY_WAIT gets one. */
    bool (*again)(struct model_job *job, const struct failure *failure, int64_t delay);
    /* Tells the user. A kind that finds the answer unreadable sets `failure` first. */
    void (*finish)(struct model_job *job, struct failure *failure);
    void (*release)(struct model_job *job); /* optional */
};

struct model_job {
    const struct model_job_kind *kind;
    struct model *model;
    struct model_endpoint endpoint; /* its own copy, since a callback may free the model */
    const char *path;
    char *body, *name; /* either may be NULL */
    void *context;
    struct buf answer;
    bool over;    /* finished or cancelled */
    bool is_chat; /* so it is metered and tallied */
    bool is_sse;  /* as the provider's own chats are, unless the kind knows better */
    struct tally tally;
    int64_t progress_at; /* when the server last sent more than a keep-alive */

    /* The rest is model_job.c's. */
    struct model_job *next;
    struct fetch *fetch;
    struct event *timer;
    struct failure verdict;
    bool busy, has_verdict;
    int waits, changes;
    size_t received;
    bool is_charged;
    long charged_tokens;
};

/* Allocates `size` zeroed bytes. Follow it with model_job_send or model_job_end_soon. */
void *model_job_new(struct model *model, const struct model_job_kind *kind, size_t size,
                    const char *name, void *context);
/* What its server has been found to need; it outlasts the job. */
struct quirks *model_job_quirks(struct model_job *job);
/* Takes over `body`, which is NULL for a GET. It is sent by the next attempt. */
void model_job_set_body(struct model_job *job, json_t *body);
struct model_job *model_job_send(struct model_job *job, const char *path);
/* Ends the job from the loop with no request. `text` follows "PROVIDER at URL". */
struct model_job *model_job_end_soon(struct model_job *job, enum err err, const char *text);
