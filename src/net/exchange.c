#include "net/exchange.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "net/dial.h"

#define CONNECT_MS 15000
#define ONION_CONNECT_MS 90000
#define SETTING_MAX_MS 3600000
#define TLS_ALERT_BYTE 0x15

struct exchange {
    struct dial *dial;
    struct conn *conn;
    struct event *deadline;
    struct buf request;
    char *authority;
    bool tls, may_upgrade;
    exchange_done *done;
    void *context;
};

int64_t exchange_setting(const char *variable, int64_t usual)
{
    const char *text = getenv(variable);
    uint64_t value;

    return text && text_to_number(text, 10, SETTING_MAX_MS, &value) ? (int64_t)value : usual;
}

int64_t exchange_patience(const struct url *url)
{
    return exchange_setting("HACKHOUSE_CONNECT_MS",
                            url_is_onion(url) ? ONION_CONNECT_MS : CONNECT_MS);
}

static void finish(struct exchange *exchange, enum err err, const struct exchange_answer *answer,
                   const struct why *why)
{
    dial_free(exchange->dial);
    conn_free(exchange->conn);
    exchange->dial = NULL;
    exchange->conn = NULL;
    event_del(exchange->deadline);
    exchange->done(exchange->context, err, answer, why);
}

static enum err explain_no_answer(const struct exchange *exchange, enum err err, struct span in,
                                  struct why *why)
{
    if (!exchange->tls && in.len && in.data[0] == TLS_ALERT_BYTE)
        return fail_with(why, ERR_UNSUPPORTED, "%s speaks TLS; use https://, or leave out --no-tls",
                         exchange->authority);
    if (err == ERR_INCOMPLETE)
        return fail_with(why, ERR_OFFLINE,
                         "%s hung up without an answer; check that it is a relay%s",
                         exchange->authority, exchange->tls ? "" : ", and whether it needs TLS");
    return fail_with(why, ERR_UNSUPPORTED,
                     "%s is not a hackhouse relay (its answer is %s); check the address and port",
                     exchange->authority, err == ERR_LIMIT ? "too long" : "not HTTP");
}

/* Returns the bytes used, which is 0 until the exchange is over. */
static size_t read_answer(struct exchange *exchange, struct span in, bool ended)
{
    struct http_head head;
    struct buf body = {0};
    struct why why;
    enum err err = http_parse_response(in, &head);

    if (!err && head.status == 101) {
        struct exchange_answer answer = {.head = &head};

        if (exchange->may_upgrade) {
            answer.upgraded = exchange->conn;
            exchange->conn = NULL;
        }
        finish(exchange, ERR_OK, &answer, NULL);
        return head.size;
    }
    if (!err)
        err = http_response_body(&head, span_skip(in, head.size), ended, &body);
    if (err == ERR_INCOMPLETE && in.len > HTTP_HEAD_MAX + EXCHANGE_BODY_MAX)
        err = ERR_LIMIT;
    bool waiting = err == ERR_INCOMPLETE && !ended;

    if (!err)
        finish(exchange, ERR_OK, &(struct exchange_answer){&head, buf_span(&body)}, NULL);
    else if (!waiting)
        finish(exchange, explain_no_answer(exchange, err, in, &why), NULL, &why);
    buf_free(&body);
    return waiting ? 0 : in.len;
}

static size_t on_received(void *context, uint8_t *data, size_t len)
{
    return read_answer(context, span_of(data, len), false);
}

static void on_closed(void *context, int error UNUSED, struct span unread)
{
    read_answer(context, unread, true);
}

static const struct conn_events conn_events = {.received = on_received, .closed = on_closed};

static void on_dialled(void *context, enum err err, struct conn *conn, const struct why *why)
{
    struct exchange *exchange = context;

    if (err) {
        finish(exchange, err, NULL, why);
        return;
    }
    exchange->conn = conn;
    conn_hand_over(conn, &conn_events, exchange);
    conn_send_copy(conn, buf_span(&exchange->request));
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct exchange *exchange = context;
    struct why why;

    if (exchange->conn)
        why_write(&why, "%s timed out without an answer; check that it is a relay",
                  exchange->authority);
    else
        dial_explain_wait(exchange->dial, &why);
    finish(exchange, ERR_OFFLINE, NULL, &why);
}

struct exchange *exchange_start(struct event_base *base, const struct endpoint *endpoint,
                                const struct exchange_request *request, exchange_done *done,
                                void *context)
{
    struct exchange *exchange = xmalloc(sizeof *exchange);
    int64_t patience = exchange_patience(&endpoint->url);

    *exchange = (struct exchange){
        .dial = dial_start(base, endpoint, patience, on_dialled, exchange),
        .deadline = evtimer_new(base, on_deadline, exchange),
        .authority = url_authority(endpoint->url.host, endpoint->url.port),
        .tls = endpoint->url.tls,
        .may_upgrade = strcmp(request->method, "GET") == 0,
        .done = done,
        .context = context,
    };
    /* A tunnel service finds the tunnel by this name, spelt as a browser would. */
    size_t host_len = strlen(exchange->authority) -
                      (endpoint->url.tls && endpoint->url.port == 443 ? strlen(":443") : 0);
    buf_printf(&exchange->request,
               "%s %s%s HTTP/1.1\r\nHost: %.*s\r\nUser-Agent: hackhouse/%s\r\n%s", request->method,
               endpoint->url.prefix, request->path, (int)host_len, exchange->authority,
               HACKHOUSE_VERSION, request->headers);
    if (strcmp(request->method, "GET") != 0)
        buf_printf(&exchange->request, "Content-Length: %zu\r\n", request->body.len);
    buf_put_text(&exchange->request, "\r\n");
    buf_put_span(&exchange->request, request->body);
    timer_start(exchange->deadline, patience);
    return exchange;
}

struct exchange *exchange_post(struct event_base *base, const struct endpoint *endpoint,
                               const char *path, struct span json, exchange_done *done,
                               void *context)
{
    const struct exchange_request request = {
        "POST", path, "Content-Type: application/json\r\nConnection: close\r\n", json};

    return exchange_start(base, endpoint, &request, done, context);
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    conn_free(exchange->conn);
    dial_free(exchange->dial);
    event_free(exchange->deadline);
    buf_free_wiped(&exchange->request);
    free(exchange->authority);
    free(exchange);
}
