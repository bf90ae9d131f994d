/* exchange.h: dials, sends one HTTP request and reads its answer, within a time limit. The errors
 * are those of ws_client.h; any status is ERR_OK. */
#pragma once
#include "net/conn.h"
#include "net/http.h"

#define EXCHANGE_BODY_MAX (1U << 20)

struct exchange;

struct exchange_request {
    const char *method;
    const char *path;    /* put after the URL's prefix */
    const char *headers; /* lines that each end in \r\n */
    struct span body;
};

/* Borrowed until the callback returns. */
struct exchange_answer {
    const struct http_head *head;
    struct span body;
    struct conn *upgraded; /* after a 101: the callback's to hand over or free */
};

/* Called once, from the event loop; it may free the exchange. `answer` is NULL on an error. */
typedef void exchange_done(void *context, enum err err, const struct exchange_answer *answer,
                           const struct why *why);

struct exchange *exchange_start(struct event_base *base, const struct endpoint *endpoint,
                                const struct exchange_request *request, exchange_done *done,
                                void *context);
/* POSTs `json`, which it copies, and takes no upgrade. */
struct exchange *exchange_post(struct event_base *base, const struct endpoint *endpoint,
                               const char *path, struct span json, exchange_done *done,
                               void *context);
void exchange_free(struct exchange *exchange);

/* The milliseconds that an environment variable gives, or `usual`. */
int64_t exchange_setting(const char *variable, int64_t usual);
/* The milliseconds that one exchange with this relay may take. */
int64_t exchange_patience(const struct url *url);
