#include "tunnel/desktop.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/websocket.h"
#include "tunnel/novnc.h"
#include "tunnel/page_access.h"
#include "tunnel/services.h"

#define MESSAGE_MAX (4 * 1024 * 1024) /* a paste may come as one */

struct visitor {
    TAILQ_ENTRY(visitor) link;
    struct desktop *desktop;
    struct conn *conn;
    bool has_token;
    struct websocket *socket; /* once it is upgraded, which then owns `conn` */
    struct stream *stream;
};

struct desktop {
    struct event_base *base;
    struct room *room;
    struct listener *listener;
    struct id_text token;
    TAILQ_HEAD(, visitor) visitors; /* oldest first */
};

static void free_visitor(struct visitor *visitor)
{
    TAILQ_REMOVE(&visitor->desktop->visitors, visitor, link);
    stream_reset(visitor->stream, "the page has closed");
    if (visitor->socket)
        websocket_free(visitor->socket);
    else
        conn_free(visitor->conn);
    free(visitor);
}

/* The page shows the reason. */
static void dismiss(struct visitor *visitor, const char *reason)
{
    stream_reset(visitor->stream, reason);
    visitor->stream = NULL;
    websocket_close(visitor->socket, WS_CLOSE_GOING_AWAY, reason);
}

static void on_message(void *context, struct span message, bool is_text UNUSED)
{
    struct visitor *visitor = context;

    stream_write(visitor->stream, message);
    conn_pause_reading(visitor->conn, !stream_space(visitor->stream));
}

static void on_drained(void *context)
{
    stream_consumed_all(((struct visitor *)context)->stream);
}

static void on_too_big(void *context)
{
    dismiss(context, "a message from the page was too long");
}

static void on_socket_closed(void *context, enum err err UNUSED, int code UNUSED,
                             const char *reason UNUSED)
{
    free_visitor(context);
}

static void on_data(void *context, struct span bytes)
{
    struct visitor *visitor = context;

    websocket_send(visitor->socket, WS_BINARY, bytes);
}

static void on_writable(void *context)
{
    struct visitor *visitor = context;

    conn_pause_reading(visitor->conn, false);
}

static void on_end(void *context)
{
    dismiss(context, "its VNC server hung up");
}

static void on_stream_closed(void *context, enum err err UNUSED, const char *reason)
{
    struct visitor *visitor = context;

    visitor->stream = NULL;
    dismiss(visitor, reason);
}

static void start_viewing(struct visitor *visitor)
{
    static const struct websocket_options options = {true, MESSAGE_MAX, WEBSOCKET_PING_MS};
    static const struct websocket_events events = {.message = on_message,
                                                   .drained = on_drained,
                                                   .too_big = on_too_big,
                                                   .closed = on_socket_closed};
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = on_writable, .end = on_end, .closed = on_stream_closed};
    struct why why;

    visitor->socket = websocket_new(visitor->conn, &options, &events, visitor);
    if (service_connect(visitor->desktop->room, SERVICE_DESKTOP, &hooks, visitor, &visitor->stream,
                        &why))
        dismiss(visitor, why.text);
}

static void refuse(struct visitor *visitor, int status, const char *reason)
{
    struct buf answer = {0};

    http_put_response_head(&answer, status, "text/plain; charset=utf-8", strlen(reason) + 1,
                           status == 405 ? "Allow: GET\r\n" : NULL);
    buf_printf(&answer, "%s\n", reason);
    conn_send_copy(visitor->conn, buf_span(&answer));
    conn_finish(visitor->conn);
    buf_free(&answer);
}

static void answer(struct visitor *visitor, const struct http_head *head)
{
    const char *token = visitor->desktop->token.text;
    struct span file;
    struct why why;
    int status = page_access_check(head, token, &file, &why);

    visitor->has_token = status == 200;
    if (!visitor->has_token)
        refuse(visitor, status, why.text);
    else if (span_equal(file, span_text(NOVNC_SOCKET)) && websocket_accept(visitor->conn, head))
        start_viewing(visitor);
    else if (novnc_serve(visitor->conn, token, file))
        conn_finish(visitor->conn);
    else
        refuse(visitor, 404, "the page has no such file");
}

static size_t on_request(void *context, uint8_t *data, size_t len)
{
    struct http_head head;
    enum err err = http_parse_request(span_of(data, len), &head);

    if (err == ERR_INCOMPLETE)
        return 0;
    if (err == ERR_LIMIT)
        refuse(context, 431, "the request is too long; clear the cookies of 127.0.0.1");
    else if (err)
        refuse(context, 400, "this port is for a browser; open the URL that /desktop shows");
    else
        answer(context, &head);
    return err ? len : head.size;
}

static void on_conn_closed(void *context, int error UNUSED, struct span unread UNUSED)
{
    free_visitor(context);
}

static void make_room_for_caller(struct desktop *desktop)
{
    struct visitor *visitor, *oldest = NULL;
    size_t count = 0;

    TAILQ_FOREACH (visitor, &desktop->visitors, link) {
        if (!visitor->has_token && !count++)
            oldest = visitor;
    }
    if (count >= DESKTOP_TOKENLESS_MAX)
        free_visitor(oldest);
}

static void on_accepted(void *context, int fd, const struct address *from UNUSED,
                        bool last_descriptor)
{
    static const struct conn_events events = {.received = on_request, .closed = on_conn_closed};
    struct desktop *desktop = context;

    if (last_descriptor) {
        close(fd);
        return;
    }
    make_room_for_caller(desktop);
    struct visitor *visitor = xcalloc(1, sizeof *visitor);
    visitor->desktop = desktop;
    visitor->conn = conn_new(desktop->base, fd, NULL, &events, visitor);
    TAILQ_INSERT_TAIL(&desktop->visitors, visitor, link);
}

enum err desktop_open(struct event_base *base, struct room *room, struct loopback_port port,
                      struct desktop **out, struct why *why)
{
    struct desktop *desktop = xmalloc(sizeof *desktop);
    enum err err = novnc_check(why);

    *desktop = (struct desktop){base, room, .token = id_hex(id_random())};
    TAILQ_INIT(&desktop->visitors);
    if (!err)
        err = loopback_listen(base, port, on_accepted, desktop, &desktop->listener, why);
    *out = err ? NULL : desktop;
    if (err)
        free(desktop);
    return err;
}

void desktop_free(struct desktop *desktop, const char *reason)
{
    if (!desktop)
        return;
    for (struct visitor *visitor = TAILQ_FIRST(&desktop->visitors), *next; visitor;
         visitor = next) {
        next = TAILQ_NEXT(visitor, link);
        if (visitor->socket) {
            dismiss(visitor, reason);
            conn_flush(visitor->conn);
        }
        free_visitor(visitor);
    }
    listener_free(desktop->listener);
    free_wiped(desktop, sizeof *desktop);
}

unsigned desktop_port(const struct desktop *desktop)
{
    return listener_port(desktop->listener);
}

const char *desktop_token(const struct desktop *desktop)
{
    return desktop->token.text;
}
