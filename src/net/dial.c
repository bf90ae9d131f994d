#include "net/dial.h"

#include <errno.h>
#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "net/http.h"
#include "net/proxy.h"
#include "net/tcp_connect.h"

struct dial {
    struct endpoint endpoint;
    char *authority;
    struct proxy proxy;
    char *first_hop; /* the relay or the proxy, in words */

    SSL *session; /* until the connection takes it */
    struct tcp_connect *attempt;
    struct conn *conn;

    struct event *at_once; /* carries an outcome found at the start to the loop */
    enum err err;
    struct why why;
    dial_done *done;
    void *context;
};

/* `dial->why` holds the line. */
static void fail(struct dial *dial, enum err err)
{
    struct why why = dial->why;

    conn_free(dial->conn);
    dial->conn = NULL;
    dial->done(dial->context, err, NULL, &why);
}

static void succeed(void *context)
{
    struct dial *dial = context;
    struct conn *conn = dial->conn;

    dial->conn = NULL;
    dial->done(dial->context, ERR_OK, conn, NULL);
}

static void reach_relay(struct dial *dial)
{
    if (!dial->session) {
        succeed(dial);
        return;
    }
    conn_start_tls(dial->conn, dial->session);
    dial->session = NULL;
}

static enum err judge_proxy_answer(struct dial *dial, enum err err, const struct http_head *head)
{
    if (err)
        return fail_with(&dial->why, ERR_UNSUPPORTED, "%s does not speak HTTP; check $%s",
                         dial->first_hop, dial->proxy.variable);
    if (head->status == 407)
        return fail_with(&dial->why, ERR_DENIED,
                         "%s refused the login (407); set %s=http://USER:PASSWORD@HOST:PORT",
                         dial->first_hop, dial->proxy.variable);
    if (head->status / 100 != 2)
        return fail_with(&dial->why, head->status >= 500 ? ERR_OFFLINE : ERR_DENIED,
                         "%s refused to connect to %s (%d %.*s); ask whoever runs it, or list the "
                         "relay in no_proxy",
                         dial->first_hop, dial->authority, head->status,
                         (int)MIN(head->reason.len, 80),
                         head->reason.len ? (const char *)head->reason.data : "");
    return ERR_OK;
}

static size_t on_proxy_answer(void *context, uint8_t *data, size_t len)
{
    struct dial *dial = context;
    struct http_head head;
    enum err err = http_parse_response(span_of(data, len), &head);

    if (err == ERR_INCOMPLETE)
        return 0;
    err = judge_proxy_answer(dial, err, &head);
    if (err) {
        fail(dial, err);
        return len;
    }
    /* Whatever else came ahead of TLS is not the relay's, and must not pass for it. */
    size_t used = dial->session ? len : head.size;

    reach_relay(dial);
    return used;
}

static void on_closed(void *context, int error UNUSED, struct span unread UNUSED)
{
    struct dial *dial = context;
    const SSL *session = conn_session(dial->conn);

    if (session)
        fail(dial, tls_client_explain(session, dial->authority, &dial->why));
    else
        fail(dial, fail_with(&dial->why, ERR_OFFLINE, "%s hung up without an answer; check $%s",
                             dial->first_hop, dial->proxy.variable));
}

static const struct conn_events conn_events = {
    .received = on_proxy_answer,
    .closed = on_closed,
    .secured = succeed,
};

static void ask_proxy(struct dial *dial)
{
    struct buf request = {0};

    buf_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", dial->authority, dial->authority);
    if (dial->proxy.credentials)
        buf_printf(&request, "Proxy-Authorization: Basic %s\r\n", dial->proxy.credentials);
    buf_put_text(&request, "\r\n");
    conn_send_copy(dial->conn, buf_span(&request));
    buf_free_wiped(&request);
}

static void explain_unreachable(const struct dial *dial, bool no_address, const char *cause,
                                struct why *why)
{
    if (dial->proxy.variable)
        why_write(why, "cannot reach %s (%s); check $%s", dial->first_hop, cause,
                  dial->proxy.variable);
    else if (no_address)
        why_write(why, "cannot find %s (%s); check its spelling, and your network",
                  dial->endpoint.url.host, cause);
    else
        why_write(why,
                  "cannot reach %s (%s); check that it is running, and that no firewall is in the "
                  "way",
                  dial->first_hop, cause);
}

static void on_connected(void *context, int fd, bool no_address, const char *cause)
{
    struct dial *dial = context;

    if (fd < 0) {
        explain_unreachable(dial, no_address, cause, &dial->why);
        fail(dial, ERR_OFFLINE);
        return;
    }
    dial->conn = conn_new(event_get_base(dial->at_once), fd, NULL, &conn_events, dial);
    if (dial->proxy.variable)
        ask_proxy(dial);
    else
        reach_relay(dial);
}

static void on_at_once(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct dial *dial = context;

    if (dial->err)
        fail(dial, dial->err);
    else
        succeed(dial);
}

static void connect_directly(struct dial *dial, struct event_base *base)
{
    int fd = dial->endpoint.connect_directly(dial->endpoint.server);

    if (fd < 0)
        dial->err = fail_with(&dial->why, ERR_OFFLINE, "cannot reach the built-in relay (%s)",
                              strerror(errno));
    else
        dial->conn = conn_new(base, fd, NULL, &conn_events, dial);
    event_active(dial->at_once, EV_TIMEOUT, 0);
}

struct dial *dial_start(struct event_base *base, const struct endpoint *endpoint, dial_done *done,
                        void *context)
{
    struct dial *dial = xmalloc(sizeof *dial);

    *dial = (struct dial){
        .endpoint = *endpoint,
        .authority = url_authority(endpoint->url.host, endpoint->url.port),
        .at_once = evtimer_new(base, on_at_once, dial),
        .done = done,
        .context = context,
    };
    if (endpoint->connect_directly) {
        connect_directly(dial, base);
        return dial;
    }
    dial->err = proxy_choose(&endpoint->url, &dial->proxy, &dial->why);
    if (!dial->err && endpoint->url.tls)
        dial->err = tls_client_session(&dial->endpoint, &dial->session, &dial->why);

    const struct url *hop = dial->proxy.variable ? &dial->proxy.url : &endpoint->url;
    char *authority = url_authority(hop->host, hop->port);

    dial->first_hop =
        xasprintf("the %s at %s", dial->proxy.variable ? "proxy" : "relay", authority);
    free(authority);
    if (dial->err)
        event_active(dial->at_once, EV_TIMEOUT, 0);
    else
        dial->attempt = tcp_connect_start(base, hop->host, hop->port, on_connected, dial);
    return dial;
}

void dial_explain_wait(const struct dial *dial, struct why *why)
{
    if (dial->conn && conn_session(dial->conn))
        why_write(why, "%s timed out in the TLS handshake; check that it is a relay with TLS",
                  dial->authority);
    else
        explain_unreachable(dial, false, "timed out", why);
}

void dial_free(struct dial *dial)
{
    if (!dial)
        return;
    tcp_connect_free(dial->attempt);
    conn_free(dial->conn);
    SSL_free(dial->session);
    event_free(dial->at_once);
    proxy_clear(&dial->proxy);
    free(dial->authority);
    free(dial->first_hop);
    free(dial);
}
