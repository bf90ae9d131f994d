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
#include "tunnel/services.h"

#define READ_MAX (4 * STREAM_CHUNK)

struct call {
    TAILQ_ENTRY(call) link;
    struct forward *forward;
    int fd;
    struct event *readable, *writable;
    struct evbuffer *output;
    struct stream *stream;
    bool is_waiting; /* for a stream */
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
};

static void free_call(struct call *call)
{
    TAILQ_REMOVE(&call->forward->calls, call, link);
    call->forward->call_count--;
    stream_reset(call->stream, "the connection has closed");
    event_free(call->readable);
    event_free(call->writable);
    evbuffer_free(call->output);
    close(call->fd);
    free(call);
}

/* With a TCP reset, so that half an answer is not taken for a whole one. */
static void drop(struct call *call)
{
    setsockopt(call->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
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
    } else {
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

static void connect_waiting(void *context)
{
    static const struct stream_hooks hooks = {on_data, read_on, on_end, on_closed};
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
        if (err)
            on_closed(call, err, why.text);
        else
            read_on(call);
    }
}

static void on_accepted(void *context, int fd, const struct address *from UNUSED,
                        bool last_descriptor)
{
    struct forward *forward = context;

    if (last_descriptor || forward->call_count == FORWARD_CONNECTIONS_MAX) {
        close(fd);
        complain(forward, "too many connections are open; close some");
        return;
    }
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){
        .forward = forward,
        .fd = fd,
        .readable = event_new(forward->base, fd, EV_READ, on_readable, call),
        .writable = event_new(forward->base, fd, EV_WRITE, on_writable, call),
        .output = evbuffer_new(),
        .is_waiting = true,
    };
    TAILQ_INSERT_TAIL(&forward->calls, call, link);
    forward->call_count++;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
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
