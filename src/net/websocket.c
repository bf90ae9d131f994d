#include "net/websocket.h"

#include <errno.h>
#include <event2/event.h>
#include <openssl/rand.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define CLOSE_STALL_MS 3000
#define CLOSE_PROGRESS_MIN 256 /* more than the close frame itself */
#define LAST_LOOK_MS 100
#define ADDRESS_CHECK_MS 1000
#define PONG_BACKLOG_MAX 65536 /* past this, the other side has plenty to hear from us */
#define MASK_BYTES 4
#define MASKS_AT_ONCE 16

struct websocket {
    struct conn *conn;
    struct ws_decoder decoder;
    struct event *timer;
    struct event *address_check; /* a client's */
    int64_t last_sent;
    const struct websocket_events *events;
    void *context;

    int64_t ping_ms;
    int64_t heard_before_ping; /* conn_last_heard when we pinged a silent link */
    int looks_since_ping;
    bool sent_lately;

    bool closing, close_received;
    size_t queued_at_last_look;
    enum err end_err;
    int end_code;
    char *end_reason;

    uint8_t masks[MASKS_AT_ONCE * MASK_BYTES];
    size_t masks_left;
};

static const uint8_t *next_mask(struct websocket *socket)
{
    static const uint8_t zeros[MASK_BYTES];

    if (socket->decoder.from_client)
        return NULL;
    /* Masks guard proxies, and within one process there is none. */
    if (conn_is_paired(socket->conn))
        return zeros;
    if (!socket->masks_left) {
        if (RAND_bytes(socket->masks, sizeof socket->masks) != 1)
            abort();
        socket->masks_left = MASKS_AT_ONCE;
    }
    return socket->masks + --socket->masks_left * MASK_BYTES;
}

void websocket_send_frame(struct websocket *socket, struct packet *frame)
{
    if (!socket->closing)
        conn_send(socket->conn, frame);
    socket->sent_lately = true;
}

void websocket_send(struct websocket *socket, enum ws_opcode opcode, struct span message)
{
    struct packet *frame = ws_encode(opcode, message, SPAN_EMPTY, next_mask(socket));

    websocket_send_frame(socket, frame);
    packet_release(frame);
    if (socket->address_check)
        socket->last_sent = clock_now();
    if (socket->address_check && !evtimer_pending(socket->address_check, NULL))
        timer_start(socket->address_check, ADDRESS_CHECK_MS);
}

static void begin_closing(struct websocket *socket, enum err err, int code, const char *reason)
{
    if (socket->closing)
        return;
    struct packet *frame =
        ws_encode_close(code, socket->close_received ? NULL : reason, next_mask(socket));

    websocket_send_frame(socket, frame);
    packet_release(frame);
    socket->closing = true;
    socket->end_err = err;
    socket->end_code = code;
    socket->end_reason = xstrdup(reason ? reason : "");
    socket->queued_at_last_look = conn_queued(socket->conn);
    timer_start(socket->timer, CLOSE_STALL_MS);
    /* A client leaves the TCP connection for the server to end, as proxies expect. */
    if (socket->decoder.from_client || err) {
        ws_decoder_clear(&socket->decoder);
        conn_set_held_above(socket->conn, 0);
        conn_finish(socket->conn);
    }
}

void websocket_close(struct websocket *socket, int code, const char *reason)
{
    begin_closing(socket, ERR_OK, code, reason);
}

/* `cause` is used unless a close frame has told why. */
static void report_closed(struct websocket *socket, const char *cause)
{
    char *reason = socket->end_reason;

    socket->end_reason = NULL;
    socket->closing = true;
    event_del(socket->timer);
    if (reason)
        socket->events->closed(socket->context, socket->end_err, socket->end_code, reason);
    else
        socket->events->closed(socket->context, ERR_OFFLINE, 0, cause);
    free(reason);
}

static void take_close(struct websocket *socket, const struct ws_message *message)
{
    char *reason = text_clean_line(message->payload);

    socket->close_received = true;
    if (!socket->closing)
        conn_drop_queue(socket->conn);
    begin_closing(socket, ERR_OK, message->code, reason);
    conn_finish(socket->conn);
    /* Timers run after this turn's writes, so our answer gets its chance. */
    timer_start(socket->timer, 1);
    free(reason);
}

static size_t on_received(void *context, uint8_t *data, size_t len)
{
    struct websocket *socket = context;
    struct ws_message message;
    size_t used;
    enum err err = ws_decode(&socket->decoder, data, len, &used, &message);

    if (err == ERR_INCOMPLETE)
        return 0;
    if (err) {
        struct conn *conn = socket->conn;

        if (err == ERR_LIMIT && !socket->closing)
            socket->events->too_big(socket->context);
        else
            begin_closing(socket, err, message.code, "a WebSocket frame was malformed");
        conn_finish(conn);
        return len;
    }
    conn_set_held_above(socket->conn, socket->decoder.fragments.cap);
    if (message.opcode == WS_CLOSE)
        take_close(socket, &message);
    else if (message.opcode == WS_PING && conn_queued(socket->conn) < PONG_BACKLOG_MAX)
        websocket_send(socket, WS_PONG, message.payload);
    else if ((message.opcode == WS_TEXT || message.opcode == WS_BINARY) && !socket->closing)
        socket->events->message(socket->context, message.payload, message.opcode == WS_TEXT);
    buf_free(&message.storage);
    return used;
}

static void on_closed(void *context, int error, struct span unread UNUSED)
{
    report_closed(context, error == 0        ? "it closed the connection"
                           : error == EPROTO ? "the TLS stream broke"
                                             : strerror(error));
}

static void on_drained(void *context)
{
    struct websocket *socket = context;

    if (!socket->closing && socket->events->drained)
        socket->events->drained(socket->context);
}

static void check_closing(struct websocket *socket)
{
    size_t queued = conn_queued(socket->conn);

    if (socket->close_received || socket->queued_at_last_look - queued < CLOSE_PROGRESS_MIN) {
        report_closed(socket, NULL);
        return;
    }
    socket->queued_at_last_look = queued;
    timer_start(socket->timer, CLOSE_STALL_MS);
}

/* A link is dead when a ping goes unanswered, never merely because the clock has moved: a process
 * that was stopped must first get the chance to read what came meanwhile. */
static void check_life(struct websocket *socket)
{
    int64_t heard = conn_last_heard(socket->conn);
    int64_t until_ping = heard + socket->ping_ms - clock_now();

    if (socket->looks_since_ping && heard == socket->heard_before_ping) {
        if (socket->looks_since_ping++ == 1)
            timer_start(socket->timer, LAST_LOOK_MS);
        else
            report_closed(socket, "it stopped answering");
        return;
    }
    /* A side that only listens pings too, since the talker's own ping may sit behind a backlog. */
    if (until_ping <= 0 || !socket->sent_lately)
        websocket_send(socket, WS_PING, SPAN_EMPTY);
    socket->sent_lately = false;
    socket->looks_since_ping = until_ping <= 0;
    socket->heard_before_ping = heard;
    timer_start(socket->timer, until_ping > 0 ? until_ping : socket->ping_ms + socket->ping_ms / 4);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct websocket *socket = context;

    if (socket->closing)
        check_closing(socket);
    else
        check_life(socket);
}

/* A laptop that has changed networks gets no error from TCP, and pings are slow to tell. */
static void on_address_check(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct websocket *socket = context;
    int64_t heard = conn_last_heard(socket->conn);
    bool is_quiet = clock_now() - heard > ADDRESS_CHECK_MS / 2;

    if (!is_quiet && socket->last_sent >= heard) /* too soon to tell for what was sent last */
        timer_start(socket->address_check, ADDRESS_CHECK_MS);
    else if (!socket->closing && is_quiet && conn_lost_its_address(socket->conn))
        report_closed(socket, "this machine's address has changed");
}

static const struct conn_events conn_events = {
    .received = on_received,
    .closed = on_closed,
    .drained = on_drained,
};

bool websocket_accept(struct conn *conn, const struct http_head *request)
{
    struct span key = http_header(request, "Sec-WebSocket-Key");
    char accept[WS_ACCEPT_CHARS + 1];

    if (!span_equal(request->method, span_text("GET")) ||
        !http_header_lists(request, "Upgrade", "websocket") ||
        !http_header_lists(request, "Connection", "upgrade") ||
        !http_header_lists(request, "Sec-WebSocket-Version", "13") || key.len != WS_KEY_CHARS)
        return false;
    ws_accept_key(key, accept);
    char *answer = xasprintf("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                             "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n",
                             accept);

    conn_send_copy(conn, span_text(answer));
    free(answer);
    return true;
}

struct websocket *websocket_new(struct conn *conn, const struct websocket_options *options,
                                const struct websocket_events *events, void *context)
{
    struct websocket *socket = xmalloc(sizeof *socket);

    *socket = (struct websocket){
        .conn = conn,
        .decoder = {.message_max = options->message_max, .from_client = options->is_server},
        .timer = evtimer_new(conn_base(conn), on_timer, socket),
        .events = events,
        .context = context,
        .ping_ms = options->ping_ms,
    };
    if (!options->is_server)
        socket->address_check = evtimer_new(conn_base(conn), on_address_check, socket);
    conn_hand_over(conn, &conn_events, socket);
    timer_start(socket->timer, socket->ping_ms);
    return socket;
}

void websocket_free(struct websocket *socket)
{
    if (!socket)
        return;
    conn_free(socket->conn);
    event_free(socket->timer);
    if (socket->address_check)
        event_free(socket->address_check);
    ws_decoder_clear(&socket->decoder);
    free(socket->end_reason);
    free(socket);
}

void websocket_set_message_max(struct websocket *socket, size_t message_max)
{
    socket->decoder.message_max = MAX(message_max, socket->decoder.fragments.len);
}
