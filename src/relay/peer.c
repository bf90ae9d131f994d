/* A connection once it is a WebSocket: the limits on what it sends and on what waits for it. */
#include <event2/event.h>

#include "base/clock.h"
#include "relay/server_private.h"

#define MESSAGE_BEFORE_ENTRY_MAX 4096
#define MESSAGE_SURCHARGE 256 /* so that a flood of tiny messages counts for the work it makes */
#define TRICKLE_BYTES_PER_MS 16
#define TRICKLE_BURST_MS 4000
#define STALLED_MS 5000

static uint64_t limit_of(const struct peer *peer, enum limit limit)
{
    return peer->server->options.limits.of[limit];
}

static void tell_owner(struct peer *peer)
{
    const struct peer_events *events = peer->events;

    peer->events = NULL;
    if (events)
        events->closed(peer->context);
}

void peer_drop(struct peer *peer)
{
    tell_owner(peer);
    server_forget(peer);
}

void peer_dismiss(struct peer *peer, int code, const char *reason)
{
    peer->closing = true;
    websocket_close(peer->socket, code, reason);
    timer_start(peer->timer, 0);
}

void peer_close(struct peer *peer, int code, const char *reason)
{
    peer->events = NULL;
    peer_dismiss(peer, code, reason);
}

void peer_cut_off(struct peer *peer, enum limit limit)
{
    struct why why;

    server_note_limit(peer->server, limit, &peer->address, &why);
    conn_drop_queue(peer->conn);
    peer_dismiss(peer, limit == LIMIT_FRAME ? WS_CLOSE_TOO_BIG : WS_CLOSE_TRY_LATER, why.text);
}

void peer_on_timer(int fd UNUSED, short what UNUSED, void *context)
{
    struct peer *peer = context;

    if (!peer->socket)
        request_time_out(peer);
    else if (peer->closing)
        tell_owner(peer);
    else if (peer->stage != STAGE_ADMITTED)
        peer_cut_off(peer, LIMIT_HANDSHAKE);
    else
        conn_pause_reading(peer->conn, false);
}

/* A bucket that holds one second's worth. A sender in debt is not read until it has paid, and TCP
 * passes the wait back to it. */
static void charge(struct peer *peer, size_t len)
{
    int64_t rate = (int64_t)limit_of(peer, LIMIT_RATE);
    int64_t cost = (int64_t)len + MESSAGE_SURCHARGE;

    if (!rate || peer->stage != STAGE_ADMITTED)
        return;
    int64_t now = conn_last_heard(peer->conn);
    int64_t elapsed = MIN(now - peer->allowance_time, INT64_MAX / 2 / rate);

    peer->allowance = MIN(peer->allowance + elapsed * rate / 1000, rate) - cost;
    peer->allowance_time = now;
    if (peer->allowance >= 0)
        return;
    server_note_limit(peer->server, LIMIT_RATE, &peer->address, NULL);
    conn_pause_reading(peer->conn, true);
    timer_start(peer->timer, -peer->allowance * 1000 / rate + 1);
}

static void on_message(void *context, struct span message, bool is_text)
{
    struct peer *peer = context;

    charge(peer, message.len);
    peer->events->message(peer->context, message, is_text);
}

static void on_too_big(void *context)
{
    struct peer *peer = context;

    if (peer->stage == STAGE_ADMITTED)
        peer_cut_off(peer, LIMIT_FRAME);
    else
        peer_dismiss(peer, WS_CLOSE_TOO_BIG, "a message was too long for one who has not entered");
}

static void on_closed(void *context, enum err err UNUSED, int code UNUSED,
                      const char *reason UNUSED)
{
    peer_drop(context);
}

static const struct websocket_events socket_events = {
    .message = on_message,
    .too_big = on_too_big,
    .closed = on_closed,
};

void peer_start_websocket(struct peer *peer, const struct peer_events *events, void *context)
{
    const struct websocket_options options = {
        .is_server = true,
        .message_max = MESSAGE_BEFORE_ENTRY_MAX,
        .ping_ms = (int64_t)limit_of(peer, LIMIT_PING),
    };

    peer->socket = websocket_new(peer->conn, &options, &socket_events, peer);
    peer->events = events;
    peer->context = context;
}

void peer_admit(struct peer *peer)
{
    server_set_stage(peer, STAGE_ADMITTED);
    websocket_set_message_max(peer->socket, limit_of(peer, LIMIT_FRAME));
    peer->allowance = (int64_t)limit_of(peer, LIMIT_RATE);
    peer->allowance_time = conn_last_heard(peer->conn);
    if (!peer->closing)
        event_del(peer->timer);
}

static void note_progress(struct peer *peer)
{
    uint64_t taken = peer->given - MIN(peer->given, peer_backlog(peer));

    if (taken > peer->taken)
        peer->last_took = clock_now();
    peer->taken = taken;
}

static bool is_nearly_full(const struct peer *peer)
{
    return !peer->closing && peer_backlog(peer) > limit_of(peer, LIMIT_QUEUE) / 4 * 3;
}

bool peer_is_struggling(struct peer *peer)
{
    if (!is_nearly_full(peer))
        return false;
    note_progress(peer);
    return clock_now() - peer->last_took < STALLED_MS;
}

void peer_slow_down(struct peer *peer, size_t len)
{
    int64_t now = clock_now();

    peer->posts.whole_at = MAX(peer->posts.whole_at, now) + (int64_t)len / TRICKLE_BYTES_PER_MS;
    if (peer->closing || peer->posts.whole_at - now <= TRICKLE_BURST_MS)
        return;
    conn_pause_reading(peer->conn, true);
    timer_start(peer->timer, peer->posts.whole_at - now - TRICKLE_BURST_MS);
}

bool peer_send_direct(struct peer *peer, struct packet *frame, struct peer *sender)
{
    if (is_nearly_full(peer) &&
        !allowance_spend(&sender->directs, clock_now(),
                         1 + (int64_t)frame->len / TRICKLE_BYTES_PER_MS, 1, TRICKLE_BURST_MS))
        return false;
    peer_send(peer, frame);
    return true;
}

void peer_send(struct peer *peer, struct packet *frame)
{
    if (peer->closing)
        return;
    if (peer_backlog(peer) > limit_of(peer, LIMIT_QUEUE))
        peer_cut_off(peer, LIMIT_QUEUE);
    else
        websocket_send_frame(peer->socket, frame);
    peer->queued_since_perishable += frame->len;
    peer->given += frame->len;
}

bool peer_send_perishable(struct peer *peer, struct packet *frame)
{
    if (peer_backlog(peer) > peer->queued_since_perishable)
        return false;
    peer_send(peer, frame);
    peer->queued_since_perishable = 0;
    return true;
}

size_t peer_backlog(const struct peer *peer)
{
    return conn_is_blocked(peer->conn) ? conn_queued(peer->conn) : 0;
}

void peer_pause(struct peer *peer, bool paused)
{
    /* A sender in debt stays paused until its timer says that it has paid. */
    if (!peer->closing && (paused || !evtimer_pending(peer->timer, NULL)))
        conn_pause_reading(peer->conn, paused);
}

const struct address *peer_address(const struct peer *peer)
{
    return &peer->address;
}
