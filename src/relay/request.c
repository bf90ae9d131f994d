/* A connection while it speaks HTTP: routing, responses and the upgrade. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/text.h"
#include "net/http.h"
#include "relay/server_private.h"

#define UPGRADE_HEADERS "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"

struct request {
    struct peer *peer;
    const struct http_head *head; /* NULL if it could not be read */
    struct span path, query, body;
};

/* Takes what follows the last `separator` off the end of `*rest`, and the separator too. */
static struct span split_last(struct span *rest, char separator)
{
    const uint8_t *at = rest->len ? platform_find_last(rest->data, separator, rest->len) : NULL;
    struct span last = at ? span_skip(*rest, (size_t)(at - rest->data) + 1) : *rest;

    rest->len -= last.len + (at != NULL);
    return last;
}

struct span request_last_segment(const struct request *request)
{
    struct span path = request->path;

    return split_last(&path, '/');
}

struct span request_header(const struct request *request, const char *name)
{
    return http_header(request->head, name);
}

struct span request_body(const struct request *request)
{
    return request->body;
}

const struct address *request_address(const struct request *request)
{
    return &request->peer->address;
}

char *request_query(const struct request *request, const char *name)
{
    for (struct span rest = request->query; rest.len;) {
        struct span value = span_take(&rest, '&');
        struct buf text = {0};

        if (span_equal(span_take(&value, '='), span_text(name))) {
            url_unescape(value, &text);
            return buf_take_text(&text);
        }
    }
    return NULL;
}

static bool has_method(const struct request *request, const char *method)
{
    return request->head && span_equal(request->head->method, span_text(method));
}

void request_respond(struct request *request, const struct response *response)
{
    struct peer *peer = request->peer;
    struct buf head = {0};

    http_put_response_head(&head, response->status, response->type, response->body.len,
                           response->headers);
    conn_send_copy(peer->conn, buf_span(&head));
    buf_free(&head);

    if (!has_method(request, "HEAD")) {
        struct packet *body =
            response->body_is_static ? packet_borrow(response->body) : packet_copy(response->body);

        conn_send(peer->conn, body);
        packet_release(body);
    }
    conn_finish(peer->conn);
    peer->closing = true;
    peer->queued_at_last_look = conn_queued(peer->conn);
}

static void respond_line(struct request *request, int status, const char *headers, const char *text)
{
    char *line = xasprintf("%s\n", text);

    request_respond(
        request, &(struct response){status, "text/plain; charset=utf-8", headers, span_text(line)});
    free(line);
}

void request_refuse(struct request *request, int status, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    respond_line(request, status, NULL, text);
    free(text);
}

void request_answer_health(void *context UNUSED, struct request *request)
{
    respond_line(request, 200, "Cache-Control: no-store\r\n", "ok");
}

void request_answer_proof(void *server, struct request *request)
{
    static const struct peer_events none = {0};
    struct peer *peer = request_upgrade(request, &none, NULL);

    if (!peer)
        return;
    struct packet *frame = ws_encode(WS_TEXT, span_text(server_proof(server)), SPAN_EMPTY, NULL);
    peer_send(peer, frame);
    packet_release(frame);
    peer_close(peer, WS_CLOSE_NORMAL, "");
}

struct peer *request_upgrade(struct request *request, const struct peer_events *events,
                             void *context)
{
    if (!websocket_accept(request->peer->conn, request->head)) {
        respond_line(request, 426, UPGRADE_HEADERS,
                     "this path takes a WebSocket; a proxy in front of the relay must pass on the "
                     "Upgrade and Connection headers");
        return NULL;
    }
    peer_start_websocket(request->peer, events, context);
    return request->peer;
}

static bool pattern_matches(const char *pattern, struct span path)
{
    struct span wanted = span_text(pattern);

    if (pattern[wanted.len - 1] == '*') {
        wanted.len -= 2;
        if (!split_last(&path, '/').len)
            return false;
    }
    return path.len >= wanted.len && span_equal(span_skip(path, path.len - wanted.len), wanted);
}

/* NULL if there is none; `*other` is then a route for the path under another method, or NULL. */
static const struct route *find_route(const struct request *request, const struct route **other)
{
    const struct server *server = request->peer->server;
    const struct route *best = NULL;

    *other = NULL;
    for (size_t i = 0; i < server->route_count; i++) {
        const struct route *route = &server->routes[i];

        if (!pattern_matches(route->pattern, request->path))
            continue;
        if (!has_method(request, route->method) &&
            !(has_method(request, "HEAD") && strcmp(route->method, "GET") == 0))
            *other = route;
        else if (!best || strlen(route->pattern) > strlen(best->pattern))
            best = route;
    }
    return best;
}

static bool parse_forwarded(struct span entry, struct address *out)
{
    struct url parsed = {0};

    return !url_parse_authority(text_trim(entry), &parsed, NULL) && address_parse(parsed.host, out);
}

/* Each proxy adds its caller at the end, and only what a trusted one added can be believed. */
static void learn_forwarded_address(struct peer *peer, const struct http_head *head)
{
    struct address address;

    for (size_t i = head->header_count; i-- > 0;) {
        struct span rest = head->headers[i].value;

        while (rest.len && http_equal_nocase(head->headers[i].name, "X-Forwarded-For")) {
            if (!parse_forwarded(split_last(&rest, ','), &address))
                return;
            peer->address = address;
            if (!server_trusts(peer->server, &address)) {
                server_count_address(peer);
                return;
            }
        }
    }
}

static void dispatch(struct request *request)
{
    struct peer *peer = request->peer;
    const struct route *other, *route = find_route(request, &other);
    struct why why;

    /* Behind a route, the header may be the caller's own. */
    if (peer->stage != STAGE_UNWANTED && !peer->inlet &&
        server_trusts(peer->server, &peer->address))
        learn_forwarded_address(peer, request->head);
    /* A full relay is healthy: a balancer that thought otherwise would split its rooms. */
    if (peer->stage == STAGE_UNWANTED && !(route && route->handler == request_answer_health)) {
        server_note_limit(peer->server, peer->unwanted_for, &peer->address, &why);
        request_refuse(request, peer->unwanted_for == LIMIT_PER_ADDRESS ? 429 : 503, "%s",
                       why.text);
    } else if (route) {
        route->handler(route->context, request);
    } else if (other) {
        char *allow = xasprintf("Allow: %s\r\n", other->method);

        respond_line(request, 405, allow, "this path does not take that method");
        free(allow);
    } else if (memmem(request->path.data, request->path.len, "%23", 3)) {
        request_refuse(request, 404,
                       "a mail or chat program has turned this link's # into %%23; put the # back "
                       "in the address bar. The relay was sent the room's secret with it, so tell "
                       "the host if the relay is not theirs");
    } else {
        request_refuse(request, 404,
                       "nothing is at this path; check the URL, and whether the room "
                       "is sealed or classic");
    }
}

/* False if it has refused the request. */
static bool check_head(struct request *request, enum err err, uint64_t *body_len)
{
    const struct peer *peer = request->peer;

    if (err == ERR_LIMIT)
        request_refuse(request, 431, "a request's head has at most %d bytes and %d headers",
                       HTTP_HEAD_MAX, HTTP_HEADERS_MAX);
    else if (err || http_content_length(request->head, body_len) == ERR_MALFORMED)
        request_refuse(request, 400, "this is a hackhouse relay, and that was not HTTP/1.1");
    else if (peer->needs_tls && !conn_session(peer->conn))
        request_refuse(request, 400, "this port speaks TLS; use https://, or leave out --no-tls");
    else if (http_header(request->head, "Transfer-Encoding").len)
        request_refuse(request, 411, "send the body with a Content-Length");
    else if (*body_len > SERVER_BODY_MAX)
        request_refuse(request, 413, "a request's body has at most %d bytes", SERVER_BODY_MAX);
    return !peer->closing;
}

static size_t on_received(void *context, uint8_t *data, size_t len)
{
    struct http_head head;
    enum err err = http_parse_request(span_of(data, len), &head);
    struct request request = {.peer = context, .head = err ? NULL : &head};
    uint64_t body_len = 0;

    if (err == ERR_INCOMPLETE)
        return 0;
    if (!check_head(&request, err, &body_len) || err)
        return len;
    if (len - head.size < body_len)
        return 0;
    request.query = head.target;
    request.path = span_take(&request.query, '?');
    request.body = span_of(data + head.size, body_len);
    dispatch(&request);
    return head.size + body_len;
}

static void on_closed(void *context, int error UNUSED, struct span unread UNUSED)
{
    server_forget(context);
}

const struct conn_events request_conn_events = {.received = on_received, .closed = on_closed};

void request_time_out(struct peer *peer)
{
    size_t queued = conn_queued(peer->conn);
    struct why why;

    if (!peer->closing) {
        server_note_limit(peer->server, LIMIT_HANDSHAKE, &peer->address, &why);
        /* A plain answer would make a slow TLS client conclude that we have no TLS. */
        if (!peer->needs_tls || conn_session(peer->conn))
            request_refuse(&(struct request){.peer = peer}, 408, "%s", why.text);
        peer->closing = true;
        timer_start(peer->timer, 1);
    } else if (queued && queued < peer->queued_at_last_look) {
        /* A large page on a slow link may take its time, as long as it moves. */
        peer->queued_at_last_look = queued;
        timer_start(peer->timer, (int64_t)server_limits(peer->server)->of[LIMIT_HANDSHAKE]);
    } else {
        server_forget(peer);
    }
}
