/* http_client.h: one HTTP request to a relay, by the same route as its WebSocket. */
#pragma once
#include "net/url.h"

#define HTTP_CLIENT_BODY_MAX (1U << 20)

struct event_base;
struct http_client;

/* Called once, from the event loop; it may free the client. Any status is ERR_OK, with the `body`
 * borrowed until it returns. The errors are those of ws_client.h. */
typedef void http_client_done(void *context, enum err err, int status, struct span body,
                              const struct why *why);

/* POSTs `json`, which it copies, to `path` under the URL's prefix. */
struct http_client *http_client_post(struct event_base *base, const struct endpoint *endpoint,
                                     const char *path, struct span json, http_client_done *done,
                                     void *context);
/* Cancels the request if it is under way. */
void http_client_free(struct http_client *client);
