/* ws_client.h: one WebSocket connection to a relay, from the name look-up to the goodbye.
 *
 * Callbacks come from the event loop, never from inside these calls, and may call any of them,
 * ws_client_free included. `closed` comes exactly once, last, unless the client is freed first.
 * A silent link is pinged after 20 s and given up 25 s later; $HACKHOUSE_PING_MS sets the first
 * figure, and the second follows it. */
#pragma once
#include "net/url.h"
#include "net/ws.h"

#define WS_CLIENT_MESSAGE_MAX (16U << 20)

struct event_base;
struct ws_client;

struct ws_client_events {
    void (*opened)(void *context);
    /* `message` is borrowed until the callback returns. */
    void (*message)(void *context, struct span message, bool is_text);
    /* The backlog has fallen to zero. May be NULL. */
    void (*drained)(void *context);
    /* ERR_OK           a close frame from the relay, or the end of ws_client_close. `code` is the
     *                  frame's, and `why` holds its reason as it came, which may be empty
     * ERR_OFFLINE      unreachable, lost, or HTTP 5xx: worth trying again
     * ERR_LIMIT        HTTP 413 or 429, or a message that is too long
     * ERR_FORGED       the wrong certificate
     * ERR_DENIED       HTTP 401 or 403, or a proxy's refusal
     * ERR_MISSING      HTTP 404 or 410
     * ERR_UNSUPPORTED  not a relay; TLS spoken to a plain port, or the reverse
     * ERR_MALFORMED    the relay broke the WebSocket protocol
     * ERR_USAGE        a bad proxy variable or CA file
     * With an error, `code` is the HTTP status if there was one, and otherwise 0. */
    void (*closed)(void *context, enum err err, int code, const struct why *why);
};

/* `path` starts with a slash, may hold a query, and is put after the URL's prefix. `events` must
 * outlive the client. Never fails here: failures come through `closed`. */
struct ws_client *ws_client_open(struct event_base *base, const struct endpoint *endpoint,
                                 const char *path, const struct ws_client_events *events,
                                 void *context);
/* Drops the link at once, with no callback. */
void ws_client_free(struct ws_client *client);

/* These copy. Before `opened`, and after ws_client_close or `closed`, they do nothing. */
void ws_client_send(struct ws_client *client, struct span message);
void ws_client_send_text(struct ws_client *client, struct span message);
/* Bytes queued that the kernel has not taken. It takes little more than it can send now. */
size_t ws_client_backlog(const struct ws_client *client);

/* Sends what is queued and a close frame, then calls `closed` once the relay has answered, or has
 * taken nothing for a few seconds. No more messages are delivered. */
void ws_client_close(struct ws_client *client, int code, const char *reason);
