/* Who may connect, and the server's life from listening to draining. */
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/listener.h"
#include "relay/metrics.h"
#include "relay/server_private.h"

#define LOG_PAUSE_MS 1000 /* between two lines about one limit, so that no flood fills a disk */
#define DAWDLING_SHARE 5  /* a handshake that has used a fifth of its time may lose its place */

struct tally {
    struct table_entry entry;
    uint64_t connections;
};

void server_log(struct server *server, const char *format, ...)
{
    struct why line;

    if (!server->options.log)
        return;
    char *text = FORMAT_ARGUMENTS(format);
    why_write(&line, "%s", text);
    server->options.log(server->options.log_ctx, line.text);
    free(text);
}

static bool may_log(int64_t *quiet_until)
{
    if (clock_now() < *quiet_until)
        return false;
    *quiet_until = clock_now() + LOG_PAUSE_MS;
    return true;
}

void server_note_limit(struct server *server, enum limit limit, const struct address *address,
                       struct why *why)
{
    const struct limit_info *info = limit_info(limit);
    uintmax_t value = server->options.limits.of[limit];
    char text[ADDRESS_TEXT_SIZE];

    server->limit_hits[limit]++;
    why_write(why, "%s (the relay's --%s is %ju)", info->refusal, info->flag, value);
    if (may_log(&server->limit_quiet_until[limit]))
        server_log(server, "%s is past --%s %ju (%ju times in all)", address_format(address, text),
                   info->flag, value, (uintmax_t)server->limit_hits[limit]);
}

bool server_trusts(const struct server *server, const struct address *address)
{
    for (size_t i = 0; i < server->options.trusted_proxy_count; i++) {
        if (address_range_holds(&server->options.trusted_proxies[i], address))
            return true;
    }
    return false;
}

static void enlist(struct peer *peer, enum stage stage)
{
    peer->stage = stage;
    TAILQ_INSERT_TAIL(&peer->server->peers[stage], peer, link);
    peer->server->peer_count[stage]++;
}

static void delist(struct peer *peer)
{
    TAILQ_REMOVE(&peer->server->peers[peer->stage], peer, link);
    peer->server->peer_count[peer->stage]--;
}

void server_set_stage(struct peer *peer, enum stage stage)
{
    delist(peer);
    enlist(peer, stage);
}

static size_t count_wanted(const struct server *server)
{
    return server->peer_count[STAGE_ARRIVING] + server->peer_count[STAGE_ADMITTED];
}

static void mark_unwanted(struct peer *peer, enum limit limit)
{
    struct server *server = peer->server;

    if (server->peer_count[STAGE_UNWANTED] == SERVER_UNWANTED_MAX)
        server_forget(TAILQ_FIRST(&server->peers[STAGE_UNWANTED]));
    peer->unwanted_for = limit;
    server_set_stage(peer, STAGE_UNWANTED);
}

void server_count_address(struct peer *peer)
{
    struct server *server = peer->server;
    struct table_entry entry = {0};

    memcpy(entry.key, address_network(&peer->address).bytes, sizeof entry.key);
    struct tally *tally = (struct tally *)table_find(&server->tallies, entry.key);

    if (!tally) {
        tally = xmemdup(&(struct tally){entry}, sizeof *tally);
        table_add(&server->tallies, &tally->entry);
    } else if (tally->connections >= server->options.limits.of[LIMIT_PER_ADDRESS]) {
        mark_unwanted(peer, LIMIT_PER_ADDRESS);
        return;
    }
    tally->connections++;
    peer->tally = tally;
}

static void check_drained(struct server *server)
{
    if (server->drained && !count_wanted(server))
        timer_start(server->drain_timer, 0);
}

void server_forget(struct peer *peer)
{
    struct server *server = peer->server;

    if (peer->tally && --peer->tally->connections == 0) {
        table_remove(&server->tallies, &peer->tally->entry);
        free(peer->tally);
    }
    if (peer->inlet)
        peer->inlet->connections--;
    delist(peer);
    if (peer->socket)
        websocket_free(peer->socket);
    else
        conn_free(peer->conn);
    event_free(peer->timer);
    free(peer);
    check_drained(server);
}

/* Connections that never finish their handshake must not be able to keep a full relay shut. */
static bool evict_dawdler(struct server *server)
{
    struct peer *oldest = TAILQ_FIRST(&server->peers[STAGE_ARRIVING]);
    int64_t patience = (int64_t)server->options.limits.of[LIMIT_HANDSHAKE] / DAWDLING_SHARE;

    if (clock_now() - oldest->arrived <= patience)
        return false;
    peer_drop(oldest);
    return true;
}

static void refuse_without_descriptors(struct server *server, int fd)
{
    static const char answer[] = "HTTP/1.1 503 Service Unavailable\r\nContent-Type: text/plain\r\n"
                                 "Content-Length: 41\r\nConnection: close\r\n\r\n"
                                 "out of file descriptors; try again later\n";

    if (!server->options.tls)
        send(fd, answer, sizeof answer - 1, MSG_NOSIGNAL);
    close(fd);
    server->out_of_descriptors++;
    if (may_log(&server->descriptors_quiet_until))
        server_log(server, "out of file descriptors; raise the limit, or lower --max-connections");
}

static struct peer *add_peer(struct server *server, int fd, const struct address *from,
                             const struct tls_server *tls)
{
    struct peer *peer = xmalloc(sizeof *peer);

    *peer = (struct peer){
        .server = server,
        .address = *from,
        .arrived = clock_now(),
        .needs_tls = tls != NULL,
        .conn = conn_new(server->base, fd, &server->meter, &request_conn_events, peer),
        .timer = evtimer_new(server->base, peer_on_timer, peer),
    };
    conn_offer_tls(peer->conn, tls);
    timer_start(peer->timer, (int64_t)server->options.limits.of[LIMIT_HANDSHAKE]);
    server->accepted++;
    enlist(peer, STAGE_ARRIVING);
    return peer;
}

void server_connect_directly(void *server, struct conn *near)
{
    struct address loopback;

    address_parse("127.0.0.1", &loopback);
    conn_pair(near, add_peer(server, CONN_NO_SOCKET, &loopback, NULL)->conn);
}

static void count_against_inlet(struct peer *peer, struct inlet *inlet)
{
    struct server *server = peer->server;

    if (inlet->connections >= server->options.limits.of[LIMIT_PER_ADDRESS]) {
        struct peer *oldest = TAILQ_FIRST(&server->peers[STAGE_ARRIVING]);

        while (oldest && oldest->inlet != inlet)
            oldest = TAILQ_NEXT(oldest, link);
        if (!oldest) {
            mark_unwanted(peer, LIMIT_PER_ADDRESS);
            return;
        }
        peer_drop(oldest);
    }
    inlet->connections++;
    peer->inlet = inlet;
}

/* `inlet` is NULL for the server's own port. */
static void take_caller(struct server *server, struct inlet *inlet, int fd,
                        const struct address *from, bool last_descriptor)
{
    const uint64_t *limit = server->options.limits.of;

    if (last_descriptor) {
        refuse_without_descriptors(server, fd);
        return;
    }
    struct peer *peer = add_peer(server, fd, from, inlet ? inlet->tls : server->options.tls);

    if (inlet)
        count_against_inlet(peer, inlet);
    else if (!server_trusts(server, from))
        server_count_address(peer);
    if (peer->stage != STAGE_UNWANTED && count_wanted(server) > limit[LIMIT_CONNECTIONS] &&
        !evict_dawdler(server))
        mark_unwanted(peer, LIMIT_CONNECTIONS);
}

static void on_accepted(void *server, int fd, const struct address *from, bool last_descriptor)
{
    take_caller(server, NULL, fd, from, last_descriptor);
}

static void on_inlet_accepted(void *context, int fd, const struct address *from,
                              bool last_descriptor)
{
    struct inlet *inlet = context;

    take_caller(inlet->server, inlet, fd, from, last_descriptor);
}

static void stop_listening(struct server *server)
{
    listener_free(server->listener);
    server->listener = NULL;
    for (size_t i = 0; i < COUNT(server->inlets); i++) {
        listener_free(server->inlets[i].listener);
        server->inlets[i].listener = NULL;
    }
}

static struct peer *find_largest_holder(const struct server *server)
{
    struct peer *largest = NULL, *peer;

    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        TAILQ_FOREACH (peer, &server->peers[stage], link) {
            if (!largest || conn_held(peer->conn) > conn_held(largest->conn))
                largest = peer;
        }
    }
    return largest;
}

/* It frees a little more than it must, so that the search is not repeated for every byte. */
static void on_excess(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct server *server = context;
    struct conn_meter *meter = &server->meter;
    struct peer *peer;

    if (meter->held <= meter->held_max)
        return;
    while (meter->held > meter->held_max / 8 * 7 && (peer = find_largest_holder(server))) {
        if (peer->socket && !peer->closing)
            peer_cut_off(peer, LIMIT_BUFFERS);
        else
            peer_drop(peer);
    }
}

static void on_drain_over(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct server *server = context;
    void (*done)(void *) = server->drained;

    server->drained = NULL;
    done(server->drained_ctx);
}

struct server *server_new(struct event_base *base, const struct server_options *options)
{
    struct server *server = xcalloc(1, sizeof *server);

    server->base = base;
    server->options = *options;
    server->options.trusted_proxies =
        options->trusted_proxy_count
            ? xmemdup(options->trusted_proxies,
                      options->trusted_proxy_count * sizeof *options->trusted_proxies)
            : NULL;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        TAILQ_INIT(&server->peers[stage]);
    server->meter.held_max = (size_t)MIN(options->limits.of[LIMIT_BUFFERS], SIZE_MAX);
    server->meter.excess = evtimer_new(base, on_excess, server);
    server->drain_timer = evtimer_new(base, on_drain_over, server);
    server_route(server, "GET", "/healthz", request_answer_health, NULL);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    stop_listening(server);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        for (struct peer *peer = TAILQ_FIRST(&server->peers[stage]), *next; peer; peer = next) {
            next = TAILQ_NEXT(peer, link);
            server_forget(peer);
        }
    }
    table_clear(&server->tallies);
    event_free(server->meter.excess);
    event_free(server->drain_timer);
    free((void *)server->options.trusted_proxies);
    free(server->routes);
    free(server);
}

enum err server_listen(struct server *server, const char *where, struct why *why)
{
    enum err err = listener_open(server->base, where, on_accepted, server, &server->listener, why);

    if (err)
        return err;
    struct address address = listener_address(server->listener);

    if (address_is_wildcard(&address))
        address = address_best_local(!address_is_ipv4(&address));
    address_format(&address, server->url.host);
    server->url.port = listener_port(server->listener);
    return ERR_OK;
}

struct url server_url(const struct server *server)
{
    const struct tls_server *tls = server->options.tls;
    struct url url = server->url;

    url.tls = tls != NULL;
    url.has_pin = tls && tls_server_is_self_signed(tls);
    if (url.has_pin)
        memcpy(url.pin, tls_server_pin(tls), sizeof url.pin);
    else if (tls)
        tls_server_name_host(tls, &url);
    return url;
}

enum err server_open_inlet(struct server *server, bool tls, struct url *out, struct why *why)
{
    struct inlet *inlet = &server->inlets[tls];

    if (!*server->proof) {
        uint8_t bytes[sizeof server->proof / 2];

        randombytes_buf(bytes, sizeof bytes);
        sodium_bin2hex(server->proof, sizeof server->proof, bytes, sizeof bytes);
        server_route(server, "GET", SERVER_PROOF_PATH, request_answer_proof, server);
    }
    inlet->server = server;
    inlet->tls = tls ? server->options.tls : NULL;
    enum err err = inlet->listener ? ERR_OK
                                   : listener_open(server->base, "127.0.0.1:0", on_inlet_accepted,
                                                   inlet, &inlet->listener, why);
    if (err)
        return err;
    *out = (struct url){.host = "127.0.0.1", .port = listener_port(inlet->listener)};
    out->tls = out->has_pin = inlet->tls != NULL;
    if (inlet->tls)
        memcpy(out->pin, tls_server_pin(inlet->tls), sizeof out->pin);
    return ERR_OK;
}

const char *server_proof(const struct server *server)
{
    return server->proof;
}

void server_drain(struct server *server, int code, const char *reason, int64_t patience,
                  void (*done)(void *context), void *context)
{
    stop_listening(server);
    server->drained = done;
    server->drained_ctx = context;
    timer_start(server->drain_timer, patience);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        for (struct peer *peer = TAILQ_FIRST(&server->peers[stage]), *next; peer; peer = next) {
            next = TAILQ_NEXT(peer, link);
            if (peer->socket)
                peer_dismiss(peer, code, reason);
            else if (!peer->closing)
                server_forget(peer);
        }
    }
    check_drained(server);
}

const struct limits *server_limits(const struct server *server)
{
    return &server->options.limits;
}

void server_route(struct server *server, const char *method, const char *pattern,
                  route_handler *handler, void *context)
{
    server->routes = xreallocarray(server->routes, server->route_count + 1, sizeof *server->routes);
    server->routes[server->route_count++] = (struct route){method, pattern, handler, context};
}

void server_write_metrics(const struct server *server, struct buf *out)
{
    metrics_put(out, "connections", "Open connections.", count_wanted(server));
    metrics_put(out, "buffered_bytes", "Data waiting in all connections.", server->meter.held);
    metrics_put(out, "connections_total", "Connections accepted.", server->accepted);
    metrics_put(out, "received_bytes_total", "Data read, without TLS.", server->meter.received);
    metrics_put(out, "sent_bytes_total", "Data written, without TLS.", server->meter.sent);
    metrics_put(out, "out_of_descriptors_total", "Connections refused for lack of a descriptor.",
                server->out_of_descriptors);
    metrics_describe(out, "limit_hits_total", "Times that someone went past a limit.");
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        if (*limit_info(limit)->refusal)
            buf_printf(out, "hackhouse_limit_hits_total{limit=\"%s\"} %ju\n",
                       limit_info(limit)->flag, (uintmax_t)server->limit_hits[limit]);
    }
}
