#include "route/route.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/backoff.h"
#include "net/exchange.h"
#include "net/ws_client.h"
#include "route/opener.h"

#define CANDIDATES_MAX 8
#define CHECK_MS 60000
/* A port that sshd has opened works at once, or not at all. */
#define SSH_PORT_PATIENCE_MS 2000
#define RESTART_FIRST_MS 250
#define RESTART_CAP_MS 60000
/* After this long up, the next restart is a quick one again. */
#define STEADY_MS 30000

/* An address that the opener has found. Anyone may have put it in a banner or a log, so it is
 * tried only while no other works. */
struct candidate {
    struct route *route;
    struct endpoint endpoint;
    char *tor_socks;
    struct ws_client *probe;
    struct event *timer;
    struct backoff backoff;
    int64_t found_at;
};

struct route {
    struct route_options options;
    const struct opener_ops *ops;
    struct opener_setup setup;
    struct opener_memory memory;
    void *opener; /* NULL between starts */

    struct candidate *candidates[CANDIDATES_MAX]; /* oldest first */
    size_t count;
    struct candidate *working; /* the one that guests have been given */
    bool is_seeking;           /* none is known to work, and `timer` is the deadline */

    struct event *timer;
    int64_t restart_delay, up_since;
    enum err err;         /* why `timer` is about to stop it; ERR_OK if only time has run out */
    struct why why, told; /* the latest failure, and the last that `down` was given */
};

static void candidate_free(struct candidate *candidate)
{
    ws_client_free(candidate->probe);
    event_free(candidate->timer);
    free(candidate->tor_socks);
    free(candidate);
}

static void drop_candidates_but(struct route *route, struct candidate *kept)
{
    while (route->count) {
        if (route->candidates[--route->count] != kept)
            candidate_free(route->candidates[route->count]);
    }
    if (kept)
        route->candidates[route->count++] = kept;
    route->working = kept;
}

static void stop(struct route *route)
{
    drop_candidates_but(route, NULL);
    if (route->opener)
        route->ops->free(route->opener);
    route->opener = NULL;
}

static void on_ended(void *context, enum err err, const struct why *why)
{
    struct route *route = context;

    drop_candidates_but(route, NULL);
    route->err = err;
    route->why = *why;
    timer_start(route->timer, 0);
}

static void schedule(struct candidate *candidate)
{
    int64_t delay = (int64_t)candidate->route->options.row->delay * 1000;

    timer_start(candidate->timer, candidate->found_at + delay - clock_now());
}

static void seek(struct route *route)
{
    route->is_seeking = true;
    timer_start(route->timer, (int64_t)route->options.row->patience * 1000);
    for (size_t i = 0; i < route->count; i++)
        schedule(route->candidates[i]);
}

static void accept_candidate(struct candidate *candidate)
{
    struct route *route = candidate->route;
    bool is_news = candidate != route->working;

    if (route->is_seeking)
        drop_candidates_but(route, candidate);
    route->is_seeking = route->memory.is_port_a_wish = false;
    candidate->backoff = (struct backoff){0};
    evtimer_del(route->timer);
    timer_start(candidate->timer, exchange_setting("HACKHOUSE_ROUTE_CHECK_MS", CHECK_MS));
    if (!is_news)
        return;
    route->up_since = clock_now();
    route->told = (struct why){0};
    route->options.up(route->options.context, &candidate->endpoint.url);
}

static void reject_candidate(struct candidate *candidate, const char *cause)
{
    struct route *route = candidate->route;
    struct why why;

    if (!route->is_seeking)
        seek(route);
    timer_start(candidate->timer, backoff_next(&candidate->backoff));
    /* A banner's other links come before the address that it is there to give. */
    if (candidate == route->candidates[route->count - 1])
        why_write(&route->why, "no address that it gave leads back to this room (%s)", cause);
    if (route->options.row->kind != ROUTE_SSH_OWN || route->working ||
        clock_now() - candidate->found_at < SSH_PORT_PATIENCE_MS)
        return;
    why_write(&why,
              "it opened port %u, but not to the outside; put 'GatewayPorts clientspecified' in "
              "its sshd_config, and if it has a firewall, name an open port in routes.toml",
              candidate->endpoint.url.port);
    /* sshd is content with a port that is free on only one of IPv4 and IPv6. */
    if (route->memory.is_port_a_wish)
        route->memory.port = 0;
    on_ended(route, ERR_OFFLINE, &why);
}

static void end_probe(struct candidate *candidate)
{
    ws_client_free(candidate->probe);
    candidate->probe = NULL;
}

static void on_probe_opened(void *context)
{
    struct candidate *candidate = context;

    timer_start(candidate->timer, exchange_patience(&candidate->endpoint.url));
}

static void on_probe_message(void *context, struct span message, bool is_text UNUSED)
{
    struct candidate *candidate = context;
    bool is_ours = span_equal(message, span_text(candidate->route->options.proof));

    end_probe(candidate);
    if (is_ours)
        accept_candidate(candidate);
    else
        reject_candidate(candidate, "another room answered");
}

static void on_probe_closed(void *context, enum err err, int code UNUSED, const struct why *why)
{
    struct candidate *candidate = context;
    struct why cause;

    /* The advice after the cause is meant for a guest. */
    why_write(&cause, "%.*s", (int)strcspn(why->text, ";"), why->text);
    end_probe(candidate);
    /* A service that turns callers away because the room is busy would lose them all by a restart.
     */
    if (err == ERR_LIMIT && candidate == candidate->route->working)
        accept_candidate(candidate);
    else if (err == ERR_LIMIT)
        reject_candidate(candidate, "the service's rate limit has been reached");
    else
        reject_candidate(candidate, err ? cause.text : "it hung up");
}

static void on_candidate_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    static const struct ws_client_events events = {
        .opened = on_probe_opened, .message = on_probe_message, .closed = on_probe_closed};
    struct candidate *candidate = context;
    const struct route *route = candidate->route;

    if (candidate->probe) {
        end_probe(candidate);
        reject_candidate(candidate, "it stayed silent");
        return;
    }
    candidate->probe = ws_client_open(route->setup.base, &candidate->endpoint,
                                      route->options.proof_path, &events, candidate);
}

static void make_room_for_candidate(struct route *route)
{
    size_t oldest = route->candidates[0] == route->working;

    candidate_free(route->candidates[oldest]);
    for (route->count--; oldest < route->count; oldest++)
        route->candidates[oldest] = route->candidates[oldest + 1];
}

static void on_found(void *context, const struct url *found, const char *tor_socks)
{
    struct route *route = context;
    struct url url = route->options.row->ends_tls ? *found : route->options.relay;

    url.port = found->port;
    memcpy(url.host, found->host, sizeof url.host);
    for (size_t i = 0; i < route->count; i++) {
        if (url_equal(&route->candidates[i]->endpoint.url, &url))
            return;
    }
    if (route->err)
        return;
    if (route->count == CANDIDATES_MAX)
        make_room_for_candidate(route);

    struct candidate *candidate = route->candidates[route->count++] = xmalloc(sizeof *candidate);
    char *socks = tor_socks ? xstrdup(tor_socks) : NULL;
    *candidate = (struct candidate){
        .route = route,
        .endpoint = {.url = url, .ca_file = route->options.ca_file, .tor_socks = socks},
        .tor_socks = socks,
        .timer = evtimer_new(route->setup.base, on_candidate_timer, candidate),
        .found_at = clock_now(),
    };
    if (route->is_seeking)
        schedule(candidate);
    else if (!route->working->probe) /* the service may have renamed it */
        timer_start(route->working->timer, 0);
}

static void start(struct route *route)
{
    struct why why;

    route->why = (struct why){0};
    seek(route);
    enum err err = route->ops->start(&route->setup, &route->opener, &why);
    if (err)
        on_ended(route, err, &why);
}

static void fail(struct route *route)
{
    const char *failure = *route->why.text ? route->why.text : "no address that it gave answers";
    enum err err = route->err;
    struct why why = route->why;

    if (!err)
        err = route->ops->explain_wait(route->opener, route->count ? failure : NULL, &why);
    stop(route);
    route->err = ERR_OK;
    if (route->memory.is_port_a_wish && !route->memory.port) {
        route->memory.is_port_a_wish = false;
        timer_start(route->timer, 0);
        return;
    }
    if (route->up_since && clock_now() - route->up_since > STEADY_MS)
        route->restart_delay = RESTART_FIRST_MS;
    timer_start(route->timer, err == ERR_LIMIT ? RESTART_CAP_MS : route->restart_delay);
    route->restart_delay = MIN(route->restart_delay * 2, RESTART_CAP_MS);
    route->up_since = 0;
    if (strcmp(why.text, route->told.text) == 0)
        return;
    route->told = why;
    route->options.down(route->options.context, err, &why);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct route *route = context;

    if (route->opener)
        fail(route);
    else
        start(route);
}

struct route *route_open(struct event_base *base, const struct route_options *options)
{
    struct route *route = xmalloc(sizeof *route);

    *route = (struct route){
        .options = *options,
        .ops = options->row->kind == ROUTE_ONION ? &onion_opener : &program_opener,
        .setup = {.base = base,
                  .row = options->row,
                  .relay_port = options->relay.port,
                  .memory = &route->memory,
                  .context = route,
                  .found = on_found,
                  .ended = on_ended},
        .timer = evtimer_new(base, on_timer, route),
        .restart_delay = RESTART_FIRST_MS,
    };
    if (options->former_port && !options->row->port)
        route->memory = (struct opener_memory){options->former_port, .is_port_a_wish = true};
    timer_start(route->timer, 0);
    return route;
}

void route_free(struct route *route)
{
    if (!route)
        return;
    stop(route);
    event_free(route->timer);
    free_wiped(route, sizeof *route);
}
