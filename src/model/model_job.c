#include "model/model_job.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define CONNECT_MS 10000
#define FIRST_BYTE_MS 300000 /* a local model may have to load, then read the prompt on a CPU */
#define STALL_MS 180000      /* Ollama says nothing while a model writes a tool call */
#define QUICK_MS 20000

#define WAITS_MAX 2
#define CHANGES_MAX 4
#define WAIT_FIRST_MS 500
#define WAIT_MAX_MS 60000
#define ERROR_BODY_MAX 65536

struct model {
    struct event_base *base;
    struct model_endpoint endpoint;
    struct fetch_pool *pool; /* made at the first request */
    struct model_job *jobs;
    struct model_meter meter;
    struct quirks quirks;
};

static void default_to(int *setting, int fallback)
{
    if (*setting <= 0)
        *setting = fallback;
}

struct model *model_new(struct event_base *base, const struct model_endpoint *endpoint)
{
    struct model *model = xcalloc(1, sizeof *model);
    const struct dialect *dialect = dialect_of(endpoint->provider);

    model->base = base;
    endpoint_copy(&model->endpoint, endpoint);
    model->endpoint.reply_tokens_chosen = endpoint->reply_tokens > 0;
    default_to(&model->endpoint.context_tokens, dialect->context_tokens);
    default_to(&model->endpoint.reply_tokens, dialect->reply_tokens);
    default_to(&model->endpoint.connect_ms, CONNECT_MS);
    default_to(&model->endpoint.first_byte_ms, FIRST_BYTE_MS);
    default_to(&model->endpoint.stall_ms, STALL_MS);
    return model;
}

const struct model_endpoint *model_endpoint(const struct model *model)
{
    return &model->endpoint;
}

void model_set_meter(struct model *model, struct model_meter meter)
{
    model->meter = meter;
}

struct quirks *model_job_quirks(struct model_job *job)
{
    return &job->model->quirks;
}

static enum err open_charge(struct model_job *job, struct why *why)
{
    const struct model_meter *meter = &job->model->meter;

    if (!job->is_chat || !meter->admit)
        return ERR_OK;
    if (meter->admit(meter->context, why))
        return ERR_DENIED;
    job->is_charged = true;
    job->charged_tokens = tally_tokens(&job->tally, strlen(job->body));
    meter->charge(meter->context, 1, job->charged_tokens);
    return ERR_OK;
}

static void settle_charge(struct model_job *job)
{
    const struct model_meter *meter = &job->model->meter;
    const struct fetch_news *news = fetch_news(job->fetch);
    bool was_free = news->status >= 300 || (!news->status && news->failure.remedy == REMEDY_WAIT);
    long tokens = was_free ? 0 : tally_tokens(&job->tally, strlen(job->body));

    job->is_charged = false;
    meter->charge(meter->context, was_free ? -1 : 0, tokens - job->charged_tokens);
}

static void drop_fetch(struct model_job *job)
{
    if (job->is_charged)
        settle_charge(job);
    fetch_free(job->fetch);
    job->fetch = NULL;
}

/* Cuts every tie to the model and the loop. */
static void detach(struct model_job *job)
{
    UNLINK(&job->model->jobs, job);
    drop_fetch(job);
    event_free(job->timer);
    job->model = NULL;
    job->over = true;
}

static void free_unless_busy(struct model_job *job)
{
    if (job->busy)
        return;
    if (job->kind->release)
        job->kind->release(job);
    endpoint_clear(&job->endpoint);
    buf_free(&job->answer);
    tally_clear(&job->tally);
    free(job->body);
    free(job->name);
    free(job);
}

void model_cancel(struct model_job *job)
{
    if (!job || job->over)
        return;
    detach(job);
    free_unless_busy(job);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    for (struct model_job *job = model->jobs, *next; job; job = next) {
        next = job->next;
        model_cancel(job);
    }
    fetch_pool_free(model->pool);
    endpoint_clear(&model->endpoint);
    free(model);
}

static void finish(struct model_job *job, struct failure *failure)
{
    detach(job);
    job->kind->finish(job, failure);
}

/* How long to wait before another attempt, or -1 for none. */
static int64_t next_delay(struct model_job *job, const struct fetch_news *news,
                          struct failure *failure)
{
    if (job->kind->quick && !news->status)
        return -1;
    if (failure->remedy > REMEDY_WAIT)
        return job->kind->again && job->changes++ < CHANGES_MAX ? 0 : -1;
    if (job->kind->takes_errors)
        return -1;
    if (news->status >= 300 && news->should_retry >= 0)
        failure->remedy = news->should_retry ? REMEDY_WAIT : REMEDY_NONE;
    if (failure->remedy != REMEDY_WAIT)
        return -1;
    if (news->retry_after > WAIT_MAX_MS) {
        why_write(&failure->why, "%s (it asks for a wait of %lld s)", failure->why.text,
                  (long long)(news->retry_after + 999) / 1000);
        return -1;
    }
    if (job->waits == WAITS_MAX)
        return -1;
    uint32_t backoff = WAIT_FIRST_MS << job->waits++;
    return news->retry_after >= 0 ? news->retry_after : backoff - randombytes_uniform(backoff / 4);
}

static void retry_or_finish(struct model_job *job, struct failure *failure)
{
    /* A timer may fire a tick early, and a server that counts would refuse again. */
    const int64_t slack = 20;
    int64_t delay = failure->err ? next_delay(job, fetch_news(job->fetch), failure) : -1;

    drop_fetch(job);
    bool goes_on = delay >= 0 && (!job->kind->again || job->kind->again(job, failure, delay));
    if (job->over)
        return;
    if (goes_on)
        timer_start(job->timer, delay ? delay + slack : 0);
    else
        finish(job, failure);
}

/* Comments, pings and empty chunks keep a connection from looking silent for ever. */
static bool only_keeps_alive(struct model_job *job, const struct fetch_news *news)
{
    size_t written = job->tally.written;

    if (job->is_chat)
        tally_feed(&job->tally, buf_span(&news->body), news->finished);
    if (job->is_chat ? job->tally.written > written : text_trim(buf_span(&news->body)).len > 0)
        job->progress_at = clock_now();
    return !news->finished && clock_now() - job->progress_at > job->endpoint.first_byte_ms;
}

/* True when the attempt has ended, well or badly. */
static bool read_news(struct model_job *job, struct failure *failure)
{
    struct fetch_news *news = fetch_news(job->fetch);

    if (!news->status) {
        *failure = news->failure;
        return news->finished;
    }
    if (news->status >= 300) {
        if (!news->finished && news->body.len < ERROR_BODY_MAX)
            return false;
        news->body.len = MIN(news->body.len, ERROR_BODY_MAX);
        if (!job->kind->takes_errors) {
            failure_from_answer(failure, &job->endpoint, job->name, news->status,
                                buf_span(&news->body));
            return true;
        }
    }
    job->received += news->body.len;
    if (job->received > JOB_ANSWER_MAX) {
        failure_set(failure, &job->endpoint, ERR_LIMIT, REMEDY_NONE,
                    "sent more than %d MiB; check the base URL", JOB_ANSWER_MAX >> 20);
        return true;
    }
    if (news->status < 300 && only_keeps_alive(job, news)) {
        failure_set(failure, &job->endpoint, ERR_OFFLINE, REMEDY_NONE,
                    "timed out: it sent only keep-alives for %d s; try a smaller model, or raise "
                    "--model-timeout",
                    job->endpoint.first_byte_ms / 1000);
        return true;
    }
    if (job->kind->read)
        return job->kind->read(job, news, failure);
    buf_put_span(&job->answer, buf_span(&news->body));
    news->body.len = 0;
    *failure = news->failure;
    return news->finished;
}

static void on_news(void *context)
{
    struct model_job *job = context;
    struct failure failure = {0};

    job->busy = true;
    if (read_news(job, &failure) && !job->over)
        retry_or_finish(job, &failure);
    job->busy = false;
    if (job->over)
        free_unless_busy(job);
}

struct model_job *model_job_send(struct model_job *job, const char *path)
{
    struct model *model = job->model;
    struct fetch_order order = {&job->endpoint, path, job->body, job->endpoint.first_byte_ms};

    tally_clear(&job->tally);
    job->tally.framer.is_sse = job->is_sse;
    job->progress_at = clock_now();
    if ((job->verdict.err = open_charge(job, &job->verdict.why))) {
        job->has_verdict = true;
        timer_start(job->timer, 0);
        return job;
    }
    if (job->kind->quick && order.first_byte_ms == FIRST_BYTE_MS)
        order.first_byte_ms = QUICK_MS;
    if (!model->pool)
        model->pool = fetch_pool_new(model->base);
    job->path = path;
    job->received = job->answer.len = 0;
    job->fetch = fetch_start(model->pool, &order, on_news, job);
    return job;
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct model_job *job = context;

    if (!job->has_verdict) {
        model_job_send(job, job->path);
        return;
    }
    finish(job, &job->verdict);
    free_unless_busy(job);
}

void *model_job_new(struct model *model, const struct model_job_kind *kind, size_t size,
                    const char *name, void *context)
{
    struct model_job *job = xcalloc(1, size);

    *job = (struct model_job){
        .kind = kind,
        .model = model,
        .name = name ? json_text_repair(span_text(name)) : NULL,
        .context = context,
        .is_sse = dialect_of(model->endpoint.provider)->is_sse,
        .next = model->jobs,
        .timer = evtimer_new(model->base, on_timer, job),
    };
    endpoint_copy(&job->endpoint, &model->endpoint);
    model->jobs = job;
    return job;
}

void model_job_set_body(struct model_job *job, json_t *body)
{
    free(job->body);
    job->body = body ? json_text_dump(body) : NULL;
    json_decref(body);
}

struct model_job *model_job_end_soon(struct model_job *job, enum err err, const char *text)
{
    failure_set(&job->verdict, &job->endpoint, err, REMEDY_NONE, "%s", text);
    job->has_verdict = true;
    timer_start(job->timer, 0);
    return job;
}
