/* websocket.h: either end of an open WebSocket: messages, pings and the closing handshake.
 *
 * Callbacks come from the event loop, never from inside these calls, and may call any of them,
 * websocket_free included. */
#pragma once
#include "net/conn.h"
#include "net/http.h"
#include "net/ws.h"

#define WEBSOCKET_PING_MS 20000

struct websocket;

struct websocket_events {
    void (*message)(void *context, struct span message, bool is_text);
    void (*drained)(void *context); /* may be NULL */
    /* A message is past the limit; the callback must close the socket. */
    void (*too_big)(void *context);
    /* The last call, which must free the socket. ERR_OK with the code and reason of whichever
     * close frame came first; ERR_OFFLINE or ERR_MALFORMED with a few words on the cause. */
    void (*closed)(void *context, enum err err, int code, const char *reason);
};

struct websocket_options {
    bool is_server;
    size_t message_max;
    int64_t ping_ms; /* silence before a ping; a quarter more is allowed for the answer */
};

/* For a server: queues the answer to a handshake. False, with nothing queued, if it is not one. */
bool websocket_accept(struct conn *conn, const struct http_head *request);
/* Takes over a connection whose HTTP handshake is done. */
struct websocket *websocket_new(struct conn *conn, const struct websocket_options *options,
                                const struct websocket_events *events, void *context);
void websocket_free(struct websocket *socket);
void websocket_set_message_max(struct websocket *socket, size_t message_max);

void websocket_send(struct websocket *socket, enum ws_opcode opcode, struct span message);
/* For a server: a frame that ws_encode made, by reference. */
void websocket_send_frame(struct websocket *socket, struct packet *frame);
/* No more messages go either way. `closed` follows once the other side has answered, or has
 * stalled for a few seconds. */
void websocket_close(struct websocket *socket, int code, const char *reason);
