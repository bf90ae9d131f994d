#include "net/http_client.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "net/exchange.h"

struct http_client {
    struct exchange *exchange;
    http_client_done *done;
    void *context;
};

static void on_answer(void *context, enum err err, const struct exchange_answer *answer,
                      const struct why *why)
{
    struct http_client *client = context;

    if (err) {
        client->done(client->context, err, 0, SPAN_EMPTY, why);
        return;
    }
    conn_free(answer->upgraded);
    client->done(client->context, ERR_OK, answer->head->status, answer->body, &(struct why){""});
}

struct http_client *http_client_post(struct event_base *base, const struct endpoint *endpoint,
                                     const char *path, struct span json, http_client_done *done,
                                     void *context)
{
    const struct exchange_request request = {
        "POST", path, "Content-Type: application/json\r\nConnection: close\r\n", json};
    struct http_client *client = xmalloc(sizeof *client);

    *client = (struct http_client){exchange_start(base, endpoint, &request, on_answer, client),
                                   done, context};
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client)
        exchange_free(client->exchange);
    free(client);
}
