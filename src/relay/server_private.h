/* server_private.h: what server.c (admission), request.c (HTTP) and peer.c (WebSocket) share. */
#pragma once
#include <sys/queue.h>

#include "net/websocket.h"
#include "relay/server.h"
#include "relay/table.h"
#include "room/allowance.h"

enum stage {
    STAGE_UNWANTED, /* past a limit on connections, and kept only to be told so */
    STAGE_ARRIVING,
    STAGE_ADMITTED,
    STAGE_COUNT,
};

struct inlet {
    struct server *server;
    struct listener *listener;
    const struct tls_server *tls;
    uint64_t connections;
};

/* One connection, from accept to close. */
struct peer {
    struct server *server;
    TAILQ_ENTRY(peer) link; /* in the list of its stage */
    enum stage stage;
    enum limit unwanted_for;
    struct address address;
    struct tally *tally; /* of its address; NULL if it is not counted */
    struct inlet *inlet; /* that it came through, and is counted against; or NULL */
    int64_t arrived;
    bool needs_tls;

    struct conn *conn;
    struct websocket *socket; /* once it is upgraded, which then owns `conn` */
    struct event *timer;      /* the handshake's deadline; later, the end of a pause */
    bool closing;             /* a response or a close frame is on its way */
    size_t queued_at_last_look;

    const struct peer_events *events; /* NULL once its owner has let go, or been told */
    void *context;
    uint64_t queued_since_perishable;
    int64_t allowance, allowance_time;

    uint64_t given, taken; /* of all that was queued for it */
    int64_t last_took;
    struct allowance posts, directs; /* what it may still add to a queue that is nearly full */
};

struct route {
    const char *method, *pattern;
    route_handler *handler;
    void *context;
};

struct server {
    struct event_base *base;
    struct server_options options;
    struct listener *listener;
    struct inlet inlets[2]; /* without TLS, and with */
    char proof[33];
    struct url url;
    struct route *routes;
    size_t route_count;

    TAILQ_HEAD(, peer) peers[STAGE_COUNT]; /* oldest first */
    size_t peer_count[STAGE_COUNT];
    struct table tallies;
    struct conn_meter meter;

    uint64_t accepted, out_of_descriptors, limit_hits[LIMIT_COUNT];
    int64_t limit_quiet_until[LIMIT_COUNT], descriptors_quiet_until;

    struct event *drain_timer;
    void (*drained)(void *context);
    void *drained_ctx;
};

/* server.c */
bool server_trusts(const struct server *server, const struct address *address);
/* Counts the peer against its address, or marks it unwanted. */
void server_count_address(struct peer *peer);
void server_set_stage(struct peer *peer, enum stage stage);
/* Frees the peer, with no callback. */
void server_forget(struct peer *peer);

/* request.c */
extern const struct conn_events request_conn_events;
void request_time_out(struct peer *peer);
void request_answer_health(void *context, struct request *request);
void request_answer_proof(void *server, struct request *request);

/* peer.c */
void peer_start_websocket(struct peer *peer, const struct peer_events *events, void *context);
void peer_on_timer(int fd, short what, void *context);
/* Closes a WebSocket. Its owner is told from the loop. */
void peer_dismiss(struct peer *peer, int code, const char *reason);
/* The same for one that went past `limit`, which also loses what is queued for it. */
void peer_cut_off(struct peer *peer, enum limit limit);
/* Tells its owner now, and frees it. */
void peer_drop(struct peer *peer);
