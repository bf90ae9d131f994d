/* conn.h: one TCP connection, with or without TLS, and its send queue. An idle one holds no buffer.
 *
 * Callbacks come from the event loop, never from inside these calls, and may call any of them,
 * conn_free included. */
#pragma once
#include "net/packet.h"
#include "net/tls.h"

#define CONN_NO_SOCKET (-1)

struct event;
struct event_base;
struct conn;

struct conn_events {
    /* Returns how many bytes it took, and is called again with the rest; 0 waits for more. */
    size_t (*received)(void *context, uint8_t *data, size_t len);
    /* The last call. `error` is 0 at the end of input, EPROTO for a TLS failure, or an errno.
     * `unread` is what `received` left. */
    void (*closed)(void *context, int error, struct span unread);
    void (*drained)(void *context); /* may be NULL */
    void (*secured)(void *context); /* the TLS handshake is done; may be NULL */
};

/* Totals over the connections that share it. */
struct conn_meter {
    size_t held; /* bytes in memory now; a shared packet counts once for each queue */
    uint64_t received, sent;
    size_t held_max;
    struct event *excess; /* a timer, started whenever `held` is past `held_max` */
};

/* Takes over a connected, non-blocking socket. `meter` may be NULL. */
struct conn *conn_new(struct event_base *base, int fd, struct conn_meter *meter,
                      const struct conn_events *events, void *context);
/* Joins two that were made with CONN_NO_SOCKET on one loop. Bytes then pass with no system call. */
void conn_pair(struct conn *one, struct conn *other);
bool conn_is_paired(const struct conn *conn);
void conn_free(struct conn *conn);
struct event_base *conn_base(const struct conn *conn);
/* Bytes not yet taken go to the new `received`. */
void conn_hand_over(struct conn *conn, const struct conn_events *events, void *context);

/* As a client. Takes over the session. */
void conn_start_tls(struct conn *conn, struct ssl_st *session);
/* As a server. If the first byte is not TLS, the connection stays plain, so that the client can
 * be told of its mistake. */
void conn_offer_tls(struct conn *conn, const struct tls_server *server);
/* NULL on a plain connection. */
const struct ssl_st *conn_session(const struct conn *conn);

/* Queues a reference. All that is queued in one turn of the loop goes out together at its end. */
void conn_send(struct conn *conn, struct packet *packet);
void conn_send_copy(struct conn *conn, struct span bytes);
/* Last words, just before conn_free: writes what the kernel takes now. It may call `drained`. */
void conn_flush(struct conn *conn);
size_t conn_queued(const struct conn *conn);
/* Whether the kernel has refused some of what is queued. */
bool conn_is_blocked(const struct conn *conn);
/* Drops the queued packets that no write has begun on. */
void conn_drop_queue(struct conn *conn);
/* Sends what is queued, then the end of output; ignores input until `closed`. Closing with input
 * unread would reset the connection, and the other side might never see our last words. */
void conn_finish(struct conn *conn);

void conn_pause_reading(struct conn *conn, bool paused);

/* Whether this machine has given up the address that the connection is from. */
bool conn_lost_its_address(const struct conn *conn);

/* Bytes in memory, with what the layer above says that it keeps for this connection. */
size_t conn_held(const struct conn *conn);
void conn_set_held_above(struct conn *conn, size_t bytes);

/* When the other side last sent something, or made room for a blocked queue; see clock_now.
 * While reading is paused it is now, as the silence is of our own making. */
int64_t conn_last_heard(const struct conn *conn);
