/* fetch.h: HTTP requests by libcurl, on the event loop. The owner is woken from the loop and
 * never from inside libcurl, so it may then free the fetch, or the pool. */
#pragma once
#include "base/buf.h"
#include "model/failure.h"

struct event_base;
struct fetch_pool;
struct fetch;

struct fetch_order {
    const struct model_endpoint *endpoint; /* must outlast the fetch */
    const char *path;
    const char *body; /* JSON to POST, which must outlast the fetch; NULL for a GET */
    int first_byte_ms;
};

/* What has come so far. The owner takes bytes out of `body`. */
struct fetch_news {
    int status;            /* 0 until the head is in */
    char content_type[96]; /* printable ASCII */
    int64_t retry_after;   /* in milliseconds, or -1 */
    int should_retry;      /* the server's own verdict: 1, 0, or -1 for none */
    struct buf body;
    bool finished;
    struct failure failure; /* if it finished before the whole answer came */
};

/* Keeps connections open between requests. Free its fetches first. */
struct fetch_pool *fetch_pool_new(struct event_base *base);
void fetch_pool_free(struct fetch_pool *pool);

/* Redirects are not followed. `wake` runs when there is news, never before this returns. */
struct fetch *fetch_start(struct fetch_pool *pool, const struct fetch_order *order,
                          void (*wake)(void *context), void *context);
void fetch_free(struct fetch *fetch);
struct fetch_news *fetch_news(struct fetch *fetch);
/* While paused it reads nothing, wakes nobody and does not time out. */
void fetch_pause(struct fetch *fetch, bool paused);
