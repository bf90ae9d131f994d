#include "net/ws_client.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/exchange.h"
#include "net/websocket.h"

#define KEY_BYTES 16
#define QUOTED_MAX 240

struct ws_client {
    struct exchange *exchange;
    struct websocket *socket; /* while it is open or closing */
    struct conn *conn;        /* the socket's */
    struct event *abandoned;  /* reports a close that was asked for before it opened */
    char *authority;
    char expected_accept[WS_ACCEPT_CHARS + 1];
    size_t message_max;
    bool too_big;
    const struct ws_client_events *events;
    void *context;
};

static void on_message(void *context, struct span message, bool is_text)
{
    struct ws_client *client = context;

    client->events->message(client->context, message, is_text);
}

static void on_drained(void *context)
{
    struct ws_client *client = context;

    if (client->events->drained)
        client->events->drained(client->context);
}

static void on_too_big(void *context)
{
    struct ws_client *client = context;

    client->too_big = true;
    websocket_close(client->socket, WS_CLOSE_TOO_BIG, NULL);
}

static void on_closed(void *context, enum err err, int code, const char *reason)
{
    struct ws_client *client = context;
    struct why why;

    if (client->too_big)
        err = fail_with(&why, ERR_LIMIT,
                        "the relay at %s sent a message of more than %zu MiB; tell whoever runs it",
                        client->authority, client->message_max >> 20);
    else if (err)
        why_write(&why, "lost the relay at %s (%s)", client->authority, reason);
    else
        why_write(&why, "%s", reason);
    websocket_free(client->socket);
    client->socket = NULL;
    client->events->closed(client->context, err, err ? 0 : code, &why);
}

static const struct websocket_events socket_events = {
    .message = on_message, .drained = on_drained, .too_big = on_too_big, .closed = on_closed};

static enum err error_of_status(int status)
{
    switch (status) {
    case 401:
    case 403:
        return ERR_DENIED;
    case 404:
    case 410:
        return ERR_MISSING;
    case 413:
    case 429:
        return ERR_LIMIT;
    default:
        return status >= 500 || status == 408 ? ERR_OFFLINE : ERR_UNSUPPORTED;
    }
}

/* A relay refuses in a line of plain text; anything else is some other server's page. */
static enum err explain_refusal(const struct ws_client *client,
                                const struct exchange_answer *answer, struct why *why)
{
    int status = answer->head->status;
    bool is_text = span_starts(http_header(answer->head, "Content-Type"), "text/plain");
    char *said = text_clean_line(utf8_prefix(answer->body, QUOTED_MAX));

    if (status >= 400 && is_text && *said)
        why_write(why, "the relay at %s answered %d: %s", client->authority, status, said);
    else if (status >= 500)
        why_write(why, "the relay behind %s is not available (HTTP %d); try again later",
                  client->authority, status);
    else
        why_write(why,
                  "%s is not a hackhouse relay (it answered HTTP %d); check the URL's scheme, port "
                  "and path",
                  client->authority, status);
    free(said);
    return error_of_status(status);
}

static void on_answer(void *context, enum err err, const struct exchange_answer *answer,
                      const struct why *failure)
{
    struct ws_client *client = context;
    struct why why;

    exchange_free(client->exchange);
    client->exchange = NULL;
    if (err) {
        client->events->closed(client->context, err, 0, failure);
        return;
    }
    if (!answer->upgraded || !span_equal(http_header(answer->head, "Sec-WebSocket-Accept"),
                                         span_text(client->expected_accept))) {
        conn_free(answer->upgraded);
        err = explain_refusal(client, answer, &why);
        client->events->closed(client->context, err, answer->head->status, &why);
        return;
    }
    const struct websocket_options options = {
        .message_max = client->message_max,
        .ping_ms = exchange_setting("HACKHOUSE_PING_MS", WEBSOCKET_PING_MS),
    };
    client->conn = answer->upgraded;
    client->socket = websocket_new(client->conn, &options, &socket_events, client);
    client->events->opened(client->context);
}

static void on_abandoned(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct ws_client *client = context;

    client->events->closed(client->context, ERR_OK, WS_CLOSE_NORMAL, &(struct why){""});
}

struct ws_client *ws_client_open(struct event_base *base, const struct endpoint *endpoint,
                                 const char *path, const struct ws_client_events *events,
                                 void *context)
{
    struct ws_client *client = xmalloc(sizeof *client);
    uint8_t nonce[KEY_BYTES];
    char key[WS_KEY_CHARS + 1];

    randombytes_buf(nonce, sizeof nonce);
    sodium_bin2base64(key, sizeof key, nonce, sizeof nonce, sodium_base64_VARIANT_ORIGINAL);
    char *headers = xasprintf("Upgrade: websocket\r\nConnection: Upgrade\r\n"
                              "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n",
                              key);
    const struct exchange_request request = {"GET", path, headers};

    *client = (struct ws_client){
        .exchange = exchange_start(base, endpoint, &request, on_answer, client),
        .abandoned = evtimer_new(base, on_abandoned, client),
        .authority = url_authority(endpoint->url.host, endpoint->url.port),
        .message_max = endpoint->message_max ? endpoint->message_max : WS_CLIENT_MESSAGE_MAX,
        .events = events,
        .context = context,
    };
    ws_accept_key(span_text(key), client->expected_accept);
    free(headers);
    return client;
}

void ws_client_free(struct ws_client *client)
{
    if (!client)
        return;
    exchange_free(client->exchange);
    websocket_free(client->socket);
    event_free(client->abandoned);
    free(client->authority);
    free(client);
}

void ws_client_send(struct ws_client *client, struct span message)
{
    if (client->socket)
        websocket_send(client->socket, WS_BINARY, message);
}

void ws_client_send_text(struct ws_client *client, struct span message)
{
    if (client->socket)
        websocket_send(client->socket, WS_TEXT, message);
}

size_t ws_client_backlog(const struct ws_client *client)
{
    return client->socket ? conn_queued(client->conn) : 0;
}

void ws_client_close(struct ws_client *client, int code, const char *reason)
{
    if (client->socket) {
        websocket_close(client->socket, code, reason);
    } else if (client->exchange) {
        exchange_free(client->exchange);
        client->exchange = NULL;
        event_active(client->abandoned, EV_TIMEOUT, 0);
    }
}
