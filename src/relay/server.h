/* server.h: what every relay shares: listening, TLS, HTTP routes, WebSocket peers and limits.
 * Each HTTP connection carries one request. */
#pragma once
#include "net/address.h"
#include "net/tls.h"
#include "net/ws.h"
#include "relay/limits.h"

/* Connections past a limit that are kept for a moment, to be told so. */
#define SERVER_UNWANTED_MAX 64
#define SERVER_BODY_MAX 16384
#define SERVER_PROOF_PATH "/route-proof"

struct conn;
struct event_base;
struct server;
struct request;
struct peer;

struct server_options {
    struct limits limits;
    struct tls_server *tls; /* borrowed until server_free; NULL for plain HTTP */
    /* X-Forwarded-For is believed from these alone. Copied. */
    const struct address_range *trusted_proxies;
    size_t trusted_proxy_count;
    /* One printable line with no secret in it. May be NULL. */
    void (*log)(void *context, const char *line);
    void *log_ctx;
};

/* It answers GET /healthz by itself. */
struct server *server_new(struct event_base *base, const struct server_options *options);
/* Drops every connection, with no callback. Not from inside one of the server's callbacks. */
void server_free(struct server *server);

/* Once for each server. `where` is ADDR:PORT, [V6]:PORT, or :PORT or PORT for every interface of
 * both families; port 0 picks a free one. */
enum err server_listen(struct server *server, const char *where, struct why *why);
/* For an endpoint's `connect_directly`: the host's own member needs no TLS to reach itself. */
void server_connect_directly(void *server, struct conn *near);
/* Where others reach it: its address, or this machine's best if it listens on all; its port; and
 * the pin of a self-signed certificate, or the name in any other. */
struct url server_url(const struct server *server);

/* A port on 127.0.0.1 for routes (route/route.h) to lead to, with the server's TLS or with none.
 * Its callers count as one address, apart from any other. When they reach that limit, the oldest
 * who has not been let in makes way, so that idle strangers cannot keep guests out. */
enum err server_open_inlet(struct server *server, bool tls, struct url *out, struct why *why);
/* The one message that a WebSocket to SERVER_PROOF_PATH gets, once an inlet is open. */
const char *server_proof(const struct server *server);

/* Stops listening, closes every peer with `code` after what is queued for it, and calls `done`
 * from the loop once all have gone or `patience` milliseconds have passed. The peers' `closed`
 * callbacks come as usual. `done` may free the server. */
void server_drain(struct server *server, int code, const char *reason, int64_t patience,
                  void (*done)(void *context), void *context);

const struct limits *server_limits(const struct server *server);
PRINTF(2, 3) void server_log(struct server *server, const char *format, ...);
/* Counts and logs that `address` went past a limit, and writes the line that tells it so. */
void server_note_limit(struct server *server, enum limit limit, const struct address *address,
                       struct why *why);
/* Appends the server's figures in Prometheus's text format. */
void server_write_metrics(const struct server *server, struct buf *out);

/* Routes. A pattern matches the END of the path, so that it works under any prefix; a star as its
 * last segment stands for any one segment. The longest pattern that matches wins. "/" matches any
 * path that ends in a slash. GET routes answer HEAD too. The strings must outlive the server.
 * A handler answers before it returns, by one of request_respond, _refuse and _upgrade. */
typedef void route_handler(void *context, struct request *request);
void server_route(struct server *server, const char *method, const char *pattern,
                  route_handler *handler, void *context);

/* What these return is borrowed until the handler returns. */
struct span request_last_segment(const struct request *request); /* what the star matched */
struct span request_header(const struct request *request, const char *name); /* empty if absent */
struct span request_body(const struct request *request);
const struct address *request_address(const struct request *request);
/* A query parameter, unescaped, for the caller to free. NULL if absent. */
char *request_query(const struct request *request, const char *name);

struct response {
    int status;
    const char *type;    /* Content-Type; may be NULL */
    const char *headers; /* more lines, each ending in \r\n; may be NULL */
    struct span body;
    bool body_is_static; /* it outlives the server, so it is sent without a copy */
};

void request_respond(struct request *request, const struct response *response);
/* One line of plain text, which our client shows to its user. */
PRINTF(3, 4) void request_refuse(struct request *request, int status, const char *format, ...);

/* Callbacks come from the event loop, never from inside a peer_ call. */
struct peer_events {
    /* `message` is borrowed until the callback returns. */
    void (*message)(void *context, struct span message, bool is_text);
    /* The peer left, died or was cut off, and must not be used again. */
    void (*closed)(void *context);
};

/* NULL if the request is no WebSocket handshake, which it then refuses. The server owns the peer.
 * `events` must outlive it. Until peer_admit, the handshake's time limit goes on running and
 * messages are held to a few kilobytes. */
struct peer *request_upgrade(struct request *request, const struct peer_events *events,
                             void *context);
void peer_admit(struct peer *peer);

/* Queues a frame from ws_encode by reference. A peer past the queue limit is cut off. */
void peer_send(struct peer *peer, struct packet *frame);
/* The same, unless the last such frame is still stuck in the peer's backlog: then it returns false.
 * A slow viewer is thus at most one paint behind, and a download does not cost it its paint. */
bool peer_send_perishable(struct peer *peer, struct packet *frame);
/* The same for a message from `sender` to it alone. To a peer that is nearly at the queue limit,
 * each sender may add only a trickle, and the rest is dropped. To slow the sender instead would let
 * one slow reader hold up whoever answers it. */
bool peer_send_direct(struct peer *peer, struct packet *frame, struct peer *sender);
/* Whether it is nearly at the queue limit, and still reading. */
bool peer_is_struggling(struct peer *peer);
/* Holds it to the same trickle, for `len` bytes that had to go to a struggling peer. */
void peer_slow_down(struct peer *peer, size_t len);
/* Bytes queued for it that the kernel has refused so far; zero for a peer that keeps up. */
size_t peer_backlog(const struct peer *peer);
/* Stops or resumes reading from it; TCP passes the wait back to the sender. */
void peer_pause(struct peer *peer, bool paused);
const struct address *peer_address(const struct peer *peer);
/* Sends what is queued, then a close frame. The peer must not be used again, and no callback
 * follows. */
void peer_close(struct peer *peer, int code, const char *reason);
