#include "tunnel/forward.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "tunnel/services.h"

#define READ_MAX (4 * STREAM_CHUNK)
#define CLOSE_CHECK_MS 1000
/* Longer than it takes to find closed connections, which makes room. */
#define QUIET_WAIT_MS (3 * CLOSE_CHECK_MS)
/* So much fits in the buffers of the server's socket, even if the server does not read. */
#define SURELY_DELIVERED_MAX 65536

struct call {
    TAILQ_ENTRY(call) link;
    struct forward *forward;
    int fd;
    struct event *readable, *writable, *timer;
    struct evbuffer *output;
    struct stream *stream;
    uint64_t sent, answered; /* bytes to the server: all, and those from before it last spoke */
    bool is_waiting;         /* for a stream */
    bool has_answer, output_is_over;
};

struct forward {
    struct event_base *base;
    struct room *room;
    unsigned service;
    struct listener *listener;
    TAILQ_HEAD(, call) calls; /* oldest first */
    size_t call_count;
    struct why last_failure; /* a browser tries many times, and the member is told once */
    bool has_told_of_wait;
};

static void free_call(struct call *call)
{
    TAILQ_REMOVE(&call->forward->calls, call, link);
    call->forward->call_count--;
    stream_reset(call->stream, "the connection has closed");
    event_free(call->readable);
    event_free(call->writable);
    event_free(call->timer);
    evbuffer_free(call->output);
    close(call->fd);
    free(call);
}

/* So that half an answer, or none, is not taken for a whole one. */
static void reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

static void drop(struct call *call)
{
    reset_on_close(call->fd);
    free_call(call);
}

static void complain(struct forward *forward, const char *reason)
{
    if (!strcmp(reason, forward->last_failure.text))
        return;
    why_write(&forward->last_failure, "%s", reason);
    room_error(forward->room, "a connection to port %u failed: %s", forward->service, reason);
}

static void read_on(void *context)
{
    struct call *call = context;

    if (stream_space(call->stream))
        event_add(call->readable, NULL);
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct call *call = context;
    uint8_t bytes[READ_MAX];
    ssize_t got = recv(fd, bytes, sizeof bytes, 0);

    if (got < 0 && errno != EAGAIN && errno != EINTR) {
        free_call(call);
    } else if (got == 0) {
        stream_end(call->stream);
        timer_start(call->timer, CLOSE_CHECK_MS);
    } else {
        call->sent += (size_t)MAX(got, 0);
        stream_write(call->stream, span_of(bytes, (size_t)MAX(got, 0)));
        read_on(call);
    }
}

static void on_writable(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct call *call = context;
    int wrote = evbuffer_get_length(call->output) ? evbuffer_write(call->output, fd) : 0;

    if (wrote < 0 && errno != EAGAIN && errno != EINTR) {
        free_call(call);
        return;
    }
    if (wrote > 0 && call->stream)
        stream_consumed(call->stream, (size_t)wrote);
    if (evbuffer_get_length(call->output))
        event_add(call->writable, NULL);
    else if (!call->stream)
        free_call(call);
    else if (call->output_is_over)
        shutdown(fd, SHUT_WR);
}

static void on_data(void *context, struct span bytes)
{
    struct call *call = context;

    if (!call->has_answer)
        *call->forward->last_failure.text = '\0';
    call->has_answer = true;
    call->answered = call->sent;
    evbuffer_add(call->output, bytes.data, bytes.len);
    event_active(call->writable, EV_WRITE, 0);
}

static void on_end(void *context)
{
    struct call *call = context;

    call->output_is_over = true;
    event_active(call->writable, EV_WRITE, 0);
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct call *call = context;

    call->stream = NULL;
    if (!err) {
        event_active(call->writable, EV_WRITE, 0);
        return;
    }
    if (!call->has_answer)
        complain(call->forward, reason);
    drop(call);
}

/* A server that neither reads nor writes never learns that its client has gone, and would keep the
 * stream for ever. A reset drops what is on its way, so an upload is left to the server to end. */
static void check_for_close(struct call *call)
{
    if (call->sent - call->answered <= SURELY_DELIVERED_MAX &&
        call->sent - stream_delivered(call->stream) < STREAM_CHUNK &&
        platform_peer_has_closed(call->fd))
        free_call(call);
    else
        timer_start(call->timer, CLOSE_CHECK_MS);
}

static void tell_of_wait(struct forward *forward)
{
    if (!forward->has_told_of_wait)
        room_notice(forward->room,
                    "warning: connections to port %u are waiting, as %d to the sandbox are open "
                    "and that is the limit; close some",
                    forward->service, STREAMS_PER_MEMBER);
    forward->has_told_of_wait = true;
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct call *call = context;

    if (call->is_waiting)
        tell_of_wait(call->forward);
    else if (call->stream)
        check_for_close(call);
}

static void connect_waiting(void *context)
{
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = read_on, .end = on_end, .closed = on_closed};
    struct forward *forward = context;
    struct why why;

    for (struct call *call = TAILQ_FIRST(&forward->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (!call->is_waiting)
            continue;
        enum err err =
            service_connect(forward->room, forward->service, &hooks, call, &call->stream, &why);
        if (err == ERR_LIMIT)
            return;
        call->is_waiting = false;
        evtimer_del(call->timer);
        if (err)
            on_closed(call, err, why.text);
        else
            read_on(call);
    }
    forward->has_told_of_wait = false;
}

static void on_accepted(void *context, int fd, const struct address *from UNUSED,
                        bool last_descriptor)
{
    struct forward *forward = context;

    if (last_descriptor || forward->call_count == FORWARD_CONNECTIONS_MAX) {
        struct why why = {
            "this process can open no more files; close some connections, or raise ulimit -n"};
        if (!last_descriptor)
            why_write(&why, "%d are open or waiting, which is the limit; close some",
                      FORWARD_CONNECTIONS_MAX);
        reset_on_close(fd);
        close(fd);
        complain(forward, why.text);
        return;
    }
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){
        .forward = forward,
        .fd = fd,
        .readable = event_new(forward->base, fd, EV_READ, on_readable, call),
        .writable = event_new(forward->base, fd, EV_WRITE, on_writable, call),
        .timer = evtimer_new(forward->base, on_timer, call),
        .output = evbuffer_new(),
        .is_waiting = true,
    };
    TAILQ_INSERT_TAIL(&forward->calls, call, link);
    forward->call_count++;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    timer_start(call->timer, QUIET_WAIT_MS);
    connect_waiting(forward);
}

/* The room ticks whenever a stream has closed. */
static const struct room_hooks room_hooks = {.tick = connect_waiting};

enum err forward_open(struct event_base *base, struct room *room, unsigned service,
                      struct loopback_port port, struct forward **out, struct why *why)
{
    struct forward *forward = xmalloc(sizeof *forward);

    *forward = (struct forward){base, room, service};
    TAILQ_INIT(&forward->calls);
    room_attach(room, &room_hooks, forward);
    enum err err = loopback_listen(base, port, on_accepted, forward, &forward->listener, why);
    *out = err ? NULL : forward;
    if (err)
        forward_free(forward);
    return err;
}

void forward_free(struct forward *forward)
{
    if (!forward)
        return;
    for (struct call *call = TAILQ_FIRST(&forward->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        drop(call);
    }
    room_detach(forward->room, &room_hooks, forward);
    listener_free(forward->listener);
    free(forward);
}

unsigned forward_port(const struct forward *forward)
{
    return listener_port(forward->listener);
}
