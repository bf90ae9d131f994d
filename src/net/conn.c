#include "net/conn.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/address.h"
#include "net/send_queue.h"

#define TLS_RECORD 16384
#define TLS_HANDSHAKE_BYTE 0x16
/* OpenSSL sets aside what a hello says that it needs, and takes up to 128 KiB and a third more. */
#define TLS_HELLO_HELD (176U << 10)
#define BATCH 65536          /* the most for one read or one plain write */
#define TURN_MAX (4 * BATCH) /* the most written to one connection before the others get a turn */
#define KERNEL_UNSENT_MAX 16384

struct conn {
    int fd; /* CONN_NO_SOCKET for one of a pair */
    struct conn *twin;
    struct buf inbound; /* from the twin */
    SSL *session;
    const struct tls_server *offered_tls;
    struct event *readable, *writable;
    const struct conn_events *events;
    void *context;

    struct send_queue queue;
    struct buf unread;
    struct conn_meter *meter;
    size_t held, held_above;
    int64_t last_heard;

    bool handshaking, long_hello, flush_due, blocked, paused, finishing;
    bool input_over, output_over, closed;
    bool in_callback, freed;
};

static void update_meter(struct conn *conn)
{
    struct conn_meter *meter = conn->meter;
    size_t held = send_queue_weight(&conn->queue) + conn->unread.cap + conn->held_above +
                  (conn->long_hello ? TLS_HELLO_HELD : 0);

    if (!meter)
        return;
    meter->held += held - conn->held;
    conn->held = held;
    if (meter->held > meter->held_max && !evtimer_pending(meter->excess, NULL))
        timer_start(meter->excess, 0);
}

/* Bulk waits for the loop's next turn, so that sockets are heard in between. */
static void receive_soon(struct conn *conn)
{
    if (conn->paused || conn->closed)
        return;
    if (conn->inbound.len < TLS_RECORD)
        event_active(conn->readable, EV_TIMEOUT, 0);
    else
        timer_start(conn->readable, 0);
}

static void end_twins_input(struct conn *conn)
{
    if (!conn->twin)
        return;
    conn->twin->input_over = true;
    receive_soon(conn->twin);
}

void conn_free(struct conn *conn)
{
    if (!conn)
        return;
    if (!conn->freed) {
        conn->freed = conn->closed = true;
        if (conn->meter)
            conn->meter->held -= conn->held;
        conn->meter = NULL;
    }
    if (conn->in_callback)
        return;
    event_free(conn->readable);
    event_free(conn->writable);
    SSL_free(conn->session);
    if (!conn_is_paired(conn))
        close(conn->fd);
    end_twins_input(conn);
    if (conn->twin)
        conn->twin->twin = NULL;
    buf_free(&conn->inbound);
    send_queue_clear(&conn->queue);
    buf_free(&conn->unread);
    free(conn);
}

static void report_closed(struct conn *conn, int error)
{
    if (conn->closed)
        return;
    conn->closed = true;
    event_del(conn->readable);
    event_del(conn->writable);
    conn->events->closed(conn->context, error, buf_span(&conn->unread));
}

/* EAGAIN, 0 at the end of input, or what went wrong. */
static int session_error(const struct conn *conn, int result)
{
    int system_error = errno;

    switch (SSL_get_error(conn->session, result)) {
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        return EAGAIN;
    case SSL_ERROR_ZERO_RETURN:
        return 0;
    case SSL_ERROR_SYSCALL:
        return system_error == EAGAIN ? 0 : system_error;
    default:
        return EPROTO;
    }
}

static void set_blocked(struct conn *conn, bool blocked)
{
    if (blocked && !conn->blocked)
        event_add(conn->writable, NULL);
    else if (!blocked && conn->blocked)
        event_del(conn->writable);
    conn->blocked = blocked;
}

static void flush_soon(struct conn *conn)
{
    if (conn->flush_due || conn->blocked || conn->handshaking || conn->closed)
        return;
    conn->flush_due = true;
    event_active(conn->writable, EV_TIMEOUT, 0);
}

static void shake_hands(struct conn *conn)
{
    ERR_clear_error();
    int result = SSL_do_handshake(conn->session);
    int error = result == 1 ? 0 : session_error(conn, result);

    set_blocked(conn, error == EAGAIN && SSL_want_write(conn->session));
    conn->long_hello = result != 1 && (SSL_get_state(conn->session) == TLS_ST_SR_CLNT_HELLO ||
                                       BIO_number_read(SSL_get_rbio(conn->session)) > TLS_RECORD);
    if (result == 1) {
        conn->handshaking = false;
        flush_soon(conn);
        if (conn->events->secured)
            conn->events->secured(conn->context);
    } else if (error != EAGAIN) {
        report_closed(conn, error);
    }
}

static ssize_t write_to_twin(struct conn *twin, struct span bytes)
{
    if (!twin)
        return -1;
    bytes = span_head(bytes, TURN_MAX - twin->inbound.len);
    buf_put_span(&twin->inbound, bytes);
    receive_soon(twin);
    return (ssize_t)bytes.len;
}

/* Bytes written; 0 if the kernel has no room; below 0 if it never will. */
static ssize_t write_some(struct conn *conn, struct span bytes)
{
    if (conn_is_paired(conn))
        return write_to_twin(conn->twin, bytes);
    if (!conn->session) {
        ssize_t written = send(conn->fd, bytes.data, bytes.len, MSG_NOSIGNAL);

        return written < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : written;
    }
    int written = SSL_write(conn->session, bytes.data, (int)bytes.len);

    return written > 0 ? written : session_error(conn, written) == EAGAIN ? 0 : -1;
}

static void end_output(struct conn *conn)
{
    if (conn->session)
        SSL_shutdown(conn->session);
    if (!conn_is_paired(conn))
        shutdown(conn->fd, SHUT_WR);
    end_twins_input(conn);
    conn->output_over = true;
}

/* Each TLS record is a write of its own. Corked, a run of them leaves in fewer, larger packets. */
static void set_corked(const struct conn *conn UNUSED, bool corked UNUSED)
{
#ifdef TCP_CORK
    setsockopt(conn->fd, IPPROTO_TCP, TCP_CORK, &(int){corked}, sizeof(int));
#endif
}

static void flush(struct conn *conn)
{
    uint8_t scratch[BATCH];
    size_t total = 0;
    bool is_run = conn->session && conn->queue.bytes > TLS_RECORD;

    if (conn->session)
        ERR_clear_error();
    if (is_run)
        set_corked(conn, true);
    while (conn->queue.bytes && total < TURN_MAX) {
        size_t most = conn->session ? TLS_RECORD : BATCH;
        ssize_t written = write_some(conn, send_queue_peek(&conn->queue, scratch, most));

        /* Reading reports the failure, after any last words of the other side. */
        if (written < 0) {
            conn->output_over = true;
            send_queue_clear(&conn->queue);
            set_blocked(conn, false);
            return;
        }
        if (written == 0)
            break;
        send_queue_advance(&conn->queue, (size_t)written);
        total += (size_t)written;
    }
    if (is_run)
        set_corked(conn, false);
    if (conn->meter)
        conn->meter->sent += total;
    set_blocked(conn, conn->queue.bytes > 0);
    if (conn->blocked)
        return;
    if (conn->finishing && !conn->output_over)
        end_output(conn);
    if (total && conn->events->drained)
        conn->events->drained(conn->context);
}

/* Returns how much was taken. */
static size_t deliver(struct conn *conn, uint8_t *data, size_t len)
{
    size_t at = 0, taken = 1;

    while (at < len && taken && !conn->paused && !conn->finishing && !conn->closed) {
        taken = conn->events->received(conn->context, data + at, len - at);
        at += taken;
    }
    return conn->finishing ? len : at;
}

static void deliver_unread(struct conn *conn)
{
    buf_consume(&conn->unread, deliver(conn, conn->unread.data, conn->unread.len));
    if (!conn->unread.len)
        buf_free(&conn->unread);
}

static void take_input(struct conn *conn, uint8_t *data, size_t len)
{
    if (conn->unread.len) {
        buf_put(&conn->unread, data, len);
        deliver_unread(conn);
    } else {
        buf_put_span(&conn->unread, span_skip(span_of(data, len), deliver(conn, data, len)));
    }
}

/* Sets *error to EAGAIN while the connection lasts. */
static size_t read_some(struct conn *conn, uint8_t data[BATCH], int *error)
{
    size_t len = 0;

    *error = EAGAIN;
    if (!conn->session) {
        ssize_t got = recv(conn->fd, data, BATCH, 0);

        if (got == 0 || (got < 0 && errno != EINTR))
            *error = got ? errno : 0;
        return got > 0 ? (size_t)got : 0;
    }
    /* With room for a whole record each time, nothing waits unseen inside OpenSSL. */
    ERR_clear_error();
    while (BATCH - len >= TLS_RECORD) {
        int got = SSL_read(conn->session, data + len, TLS_RECORD);

        if (got <= 0) {
            *error = session_error(conn, got);
            break;
        }
        len += (size_t)got;
    }
    return len;
}

static void receive(struct conn *conn)
{
    uint8_t data[BATCH];
    int error;
    /* The rest of a long message is read straight into its place. */
    bool continues = conn->unread.len && conn->unread.cap - conn->unread.len >= BATCH;
    size_t len = read_some(conn, continues ? conn->unread.data + conn->unread.len : data, &error);

    if (conn->meter)
        conn->meter->received += len;
    if (len && continues) {
        conn->unread.len += len;
        deliver_unread(conn);
    } else if (len) {
        take_input(conn, data, len);
    }
    if (error != EAGAIN && !conn->paused)
        report_closed(conn, error);
}

static void receive_from_twin(struct conn *conn)
{
    struct buf got = conn->inbound;

    conn->inbound = (struct buf){0};
    if (conn->twin && conn->twin->blocked && !conn->twin->closed)
        event_active(conn->twin->writable, EV_WRITE, 0);
    if (conn->meter)
        conn->meter->received += got.len;
    if (got.len)
        conn->last_heard = clock_now();
    take_input(conn, got.data, got.len);
    got.len = 0;
    if (conn->inbound.data)
        buf_free(&got);
    else
        conn->inbound = got;
    if (conn->input_over && !conn->inbound.len && !conn->paused)
        report_closed(conn, 0);
}

static void adopt_session(struct conn *conn, SSL *session)
{
    conn->session = session;
    conn->handshaking = true;
    SSL_set_fd(session, conn->fd);
}

/* The session is made only now, so a connection that says nothing costs next to nothing. */
static void answer_offer(struct conn *conn)
{
    uint8_t first;
    ssize_t got = recv(conn->fd, &first, 1, MSG_PEEK);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got == 1 && first == TLS_HANDSHAKE_BYTE) {
        SSL *session = tls_server_session(conn->offered_tls);

        if (session)
            adopt_session(conn, session);
    }
    conn->offered_tls = NULL;
}

static void leave_callback(struct conn *conn)
{
    conn->in_callback = false;
    if (conn->freed)
        conn_free(conn);
    else
        update_meter(conn);
}

/* EV_TIMEOUT marks the calls that we asked for ourselves. */
static void on_readable(evutil_socket_t fd UNUSED, short what, void *context)
{
    struct conn *conn = context;

    if (what & EV_READ)
        conn->last_heard = clock_now();
    /* The kernel keeps the input for a turn, by when the excess has been dealt with. */
    if (what == EV_READ && conn->meter && conn->meter->held > conn->meter->held_max)
        return;
    conn->in_callback = true;
    if (conn->offered_tls)
        answer_offer(conn);
    if (conn->handshaking)
        shake_hands(conn);
    else if (conn_is_paired(conn))
        receive_from_twin(conn);
    else if (what & EV_TIMEOUT)
        take_input(conn, NULL, 0);
    else if (!conn->offered_tls)
        receive(conn);
    leave_callback(conn);
}

static void on_writable(evutil_socket_t fd UNUSED, short what, void *context)
{
    struct conn *conn = context;

    conn->in_callback = true;
    conn->flush_due = false;
    if (what & EV_WRITE)
        conn->last_heard = clock_now();
    if (conn->handshaking)
        shake_hands(conn);
    else
        flush(conn);
    leave_callback(conn);
}

struct conn *conn_new(struct event_base *base, int fd, struct conn_meter *meter,
                      const struct conn_events *events, void *context)
{
    struct conn *conn = xmalloc(sizeof *conn);
    bool is_socket = fd != CONN_NO_SOCKET;

    *conn = (struct conn){
        .fd = fd,
        .readable = event_new(base, fd, is_socket ? EV_READ | EV_PERSIST : 0, on_readable, conn),
        .writable = event_new(base, fd, is_socket ? EV_WRITE | EV_PERSIST : 0, on_writable, conn),
        .events = events,
        .context = context,
        .meter = meter,
        .last_heard = clock_now(),
    };
    if (!is_socket)
        return conn;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
#ifdef TCP_NOTSENT_LOWAT
    /* A backlog must wait in our queue, where it is seen, and not in the kernel's. */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){KERNEL_UNSENT_MAX}, sizeof(int));
#endif
    event_add(conn->readable, NULL);
    return conn;
}

void conn_pair(struct conn *one, struct conn *other)
{
    one->twin = other;
    other->twin = one;
}

bool conn_is_paired(const struct conn *conn)
{
    return conn->fd == CONN_NO_SOCKET;
}

struct event_base *conn_base(const struct conn *conn)
{
    return event_get_base(conn->readable);
}

void conn_hand_over(struct conn *conn, const struct conn_events *events, void *context)
{
    conn->events = events;
    conn->context = context;
}

void conn_start_tls(struct conn *conn, SSL *session)
{
    adopt_session(conn, session);
    event_active(conn->readable, EV_TIMEOUT, 0);
}

void conn_offer_tls(struct conn *conn, const struct tls_server *server)
{
    conn->offered_tls = server;
}

const SSL *conn_session(const struct conn *conn)
{
    return conn->session;
}

void conn_send(struct conn *conn, struct packet *packet)
{
    if (conn->finishing || conn->output_over || conn->closed)
        return;
    send_queue_push(&conn->queue, packet);
    update_meter(conn);
    flush_soon(conn);
}

void conn_send_copy(struct conn *conn, struct span bytes)
{
    struct packet *packet = packet_copy(bytes);

    conn_send(conn, packet);
    packet_release(packet);
}

void conn_flush(struct conn *conn)
{
    if (!conn->handshaking && !conn->closed)
        flush(conn);
}

size_t conn_queued(const struct conn *conn)
{
    return conn->queue.bytes;
}

bool conn_is_blocked(const struct conn *conn)
{
    return conn->blocked;
}

void conn_drop_queue(struct conn *conn)
{
    /* OpenSSL must be offered again the record that it could not finish. */
    send_queue_shorten(&conn->queue, TLS_RECORD);
    update_meter(conn);
}

void conn_finish(struct conn *conn)
{
    conn->finishing = true;
    if (!conn->in_callback) {
        buf_free(&conn->unread);
        update_meter(conn);
    }
    conn_pause_reading(conn, false);
    flush_soon(conn);
}

void conn_pause_reading(struct conn *conn, bool paused)
{
    if (paused == conn->paused || conn->closed)
        return;
    conn->paused = paused;
    if (paused) {
        event_del(conn->readable);
    } else {
        conn->last_heard = clock_now();
        event_add(conn->readable, NULL);
        event_active(conn->readable, EV_TIMEOUT, 0);
    }
}

bool conn_lost_its_address(const struct conn *conn)
{
    struct sockaddr_storage own = {0};

    if (getsockname(conn->fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0 ||
        own.ss_family == AF_UNIX)
        return false;
    struct address address = address_of_socket((struct sockaddr *)&own);

    return address_is_gone(&address);
}

size_t conn_held(const struct conn *conn)
{
    return conn->held;
}

void conn_set_held_above(struct conn *conn, size_t bytes)
{
    conn->held_above = bytes;
}

int64_t conn_last_heard(const struct conn *conn)
{
    return conn->paused ? clock_now() : conn->last_heard;
}
