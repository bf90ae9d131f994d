#include "client/connection.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/backoff.h"
#include "net/exchange.h"
#include "net/ws_client.h"

#define CLOSE_NORMAL 1000
#define ENTERING_SILENCE_MS 15000
/* A relay that limits logins is not helped by more of them. */
#define RATE_LIMITED_WAIT_MS 13000

enum stage {
    WAITING,  /* for the timer, to try again */
    ENTERING, /* the timer runs out if the relay stays silent */
    INSIDE,
    REFUSED, /* from inside the room's own call; the timer deals with it */
    MOVING,  /* closing, to enter the next room */
    LEAVING,
    OVER,
};

struct connection {
    struct event_base *base;
    struct endpoint endpoint;
    struct connection_events events;
    struct room *room;
    struct envelope *envelope; /* the room's */
    struct url *choices;
    size_t choice_count, choice;
    struct ws_client *socket;
    struct exchange *login;
    struct event *timer, *tick;
    struct backoff backoff;
    enum stage stage;
    size_t longest_sent; /* since the socket opened */
    bool refusal_is_final;
    struct why reason; /* for the last refusal or loss */
    struct connection *porches, *next_porch;
};

static void hang_up(struct connection *c)
{
    ws_client_free(c->socket);
    exchange_free(c->login);
    c->socket = NULL;
    c->login = NULL;
    evtimer_del(c->timer);
}

static void end(struct connection *c, enum err err, const struct why *why)
{
    hang_up(c);
    c->stage = OVER;
    room_disconnected(c->room, NULL);
    if (c->events.ended)
        c->events.ended(c->events.context, err, why);
}

static void lose(struct connection *c, enum err err, const struct why *why)
{
    bool was_inside = c->stage == INSIDE;

    if (!room_is_worth_retrying(c->room)) {
        end(c, err == ERR_USAGE ? err : ERR_OFFLINE, why);
        return;
    }
    hang_up(c);
    c->stage = WAITING;
    if (!was_inside && c->choice_count > 1) {
        c->choice = (c->choice + 1) % c->choice_count;
        connection_set_address(c, &c->choices[c->choice]);
    }
    timer_start(c->timer,
                err == ERR_LIMIT && !was_inside ? RATE_LIMITED_WAIT_MS : backoff_next(&c->backoff));
    /* Being unreachable is plain from "down"; any other cause needs telling, once. */
    if (!was_inside && err != ERR_OFFLINE && strcmp(why->text, c->reason.text) != 0)
        room_notice(c->room, "still trying to reconnect: %s", why->text);
    if (was_inside || err != ERR_OFFLINE)
        c->reason = *why;
    room_disconnected(c->room, why->text);
}

static void log_in(struct connection *c, const struct login_reply *reply);

static void on_opened(void *context)
{
    struct connection *c = context;

    c->longest_sent = 0;
    timer_start(c->timer, ENTERING_SILENCE_MS);
}

static void on_message(void *context, struct span message, bool is_text UNUSED)
{
    struct connection *c = context;

    if (c->stage == ENTERING)
        timer_start(c->timer, ENTERING_SILENCE_MS);
    if (c->stage == ENTERING || c->stage == INSIDE)
        room_receive(c->room, message);
    if (c->stage == ENTERING && room_is_on_relay(c->room)) {
        c->stage = INSIDE;
        c->backoff = (struct backoff){0};
        evtimer_del(c->timer);
        /* The relay is back, and whoever was away must find a porch without a long wait. */
        for (struct connection *porch = c->porches; porch; porch = porch->next_porch) {
            if (porch->stage == WAITING)
                connection_retry(porch);
        }
    }
}

static void on_drained(void *context)
{
    struct connection *c = context;

    if (c->stage == INSIDE)
        room_drained(c->room);
}

static void on_closed(void *context, enum err err, int code, const struct why *why)
{
    struct connection *c = context;
    struct why closed;

    why_write(&closed, "the relay closed the connection%s%s", *why->text ? ": " : "", why->text);
    /* No envelope doubles a long line, so a shorter one is not to blame. */
    if (!err && code == WS_CLOSE_TOO_BIG)
        room_give_up_longest(c->room, c->longest_sent / 2, *why->text ? why->text : "too long");
    if (c->stage == LEAVING)
        end(c, ERR_OK, NULL);
    else if (c->stage == MOVING)
        connection_retry(c);
    else if (c->stage != REFUSED)
        lose(c, err ? err : ERR_OFFLINE, err ? why : &closed);
}

static void on_login_reply(void *context, enum err err, const struct exchange_answer *answer,
                           const struct why *why)
{
    if (err)
        lose(context, err, why);
    else
        log_in(context, &(struct login_reply){answer->head->status, answer->body});
}

static void log_in(struct connection *c, const struct login_reply *reply)
{
    static const struct ws_client_events events = {
        .opened = on_opened, .message = on_message, .drained = on_drained, .closed = on_closed};
    struct login_request next = {0};
    struct why why;
    enum err err = room_login(c->room, reply, &next, &why);

    hang_up(c);
    c->stage = ENTERING;
    if (err == ERR_OFFLINE || err == ERR_LIMIT)
        lose(c, err, &why);
    else if (err)
        end(c, err, &why);
    else if (next.body)
        c->login = exchange_post(c->base, &c->endpoint, next.path, span_text(next.body),
                                 on_login_reply, c);
    else
        c->socket = ws_client_open(c->base, &c->endpoint, next.path, &events, c);
    free(next.path);
    free(next.body);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct connection *c = context;
    struct why why = c->reason;

    if (c->stage == WAITING) {
        log_in(c, NULL);
    } else if (c->stage == LEAVING) {
        end(c, ERR_OK, NULL);
    } else if (c->stage == REFUSED && c->refusal_is_final) {
        end(c, ERR_DENIED, &why);
    } else if (c->stage == REFUSED) {
        lose(c, ERR_OFFLINE, &why);
    } else {
        why_write(&why, "the relay took the connection but never let us in; check its address");
        lose(c, ERR_OFFLINE, &why);
    }
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct connection *c = context;

    room_tick(c->room);
}

static int64_t now(void *context UNUSED)
{
    return clock_now();
}

static void wake(void *context, int64_t when)
{
    struct connection *c = context;

    if (when <= clock_now())
        event_active(c->tick, EV_TIMEOUT, 0);
    else
        timer_start(c->tick, when - clock_now());
}

static void transmit(void *context, struct span message, bool is_text)
{
    struct connection *c = context;

    c->longest_sent = MAX(c->longest_sent, message.len);
    if (c->socket)
        (is_text ? ws_client_send_text : ws_client_send)(c->socket, message);
}

static size_t backlog(void *context)
{
    const struct connection *c = context;

    return c->socket ? ws_client_backlog(c->socket) : 0;
}

static void refused(void *context, bool final, const char *reason)
{
    struct connection *c = context;

    if (c->stage != ENTERING && c->stage != INSIDE)
        return;
    c->stage = REFUSED;
    c->refusal_is_final = final;
    why_write(&c->reason, "%s", reason);
    timer_start(c->timer, 0);
}

static void reenter(void *context)
{
    struct connection *c = context;

    if (c->stage != INSIDE)
        return;
    c->stage = MOVING;
    ws_client_close(c->socket, CLOSE_NORMAL, "moving");
}

static struct room *open_porch(void *context, struct envelope *envelope)
{
    struct connection *c = context;
    struct connection *porch =
        connection_new(c->base, envelope, &c->endpoint, &(struct connection_events){0});

    porch->next_porch = c->porches;
    c->porches = porch;
    return porch->room;
}

static void close_porch(void *context, struct room *room)
{
    struct connection **at = &((struct connection *)context)->porches;

    while ((*at)->room != room)
        at = &(*at)->next_porch;
    struct connection *porch = *at;
    *at = porch->next_porch;
    connection_free(porch);
}

struct connection *connection_new(struct event_base *base, struct envelope *envelope,
                                  const struct endpoint *endpoint,
                                  const struct connection_events *events)
{
    struct connection *c = xcalloc(1, sizeof *c);
    struct room_host host = {
        .context = c,
        .now = now,
        .wake = wake,
        .transmit = transmit,
        .backlog = backlog,
        .refused = refused,
        .reenter = reenter,
        .open_porch = open_porch,
        .close_porch = close_porch,
        .first_number = (uint64_t)clock_wall() * 1000,
        .wall = clock_wall,
    };

    c->base = base;
    c->endpoint = *endpoint;
    c->envelope = envelope;
    c->events = *events;
    c->timer = evtimer_new(base, on_timer, c);
    c->tick = evtimer_new(base, on_tick, c);
    c->room = room_new(envelope, &host);
    timer_start(c->timer, 0);
    return c;
}

void connection_free(struct connection *c)
{
    if (!c)
        return;
    hang_up(c);
    room_free(c->room);
    event_free(c->timer);
    event_free(c->tick);
    free(c->choices);
    free(c);
}

struct room *connection_room(const struct connection *c)
{
    return c->room;
}

void connection_retry(struct connection *c)
{
    if (c->stage >= LEAVING || c->stage == REFUSED)
        return;
    hang_up(c);
    room_disconnected(c->room, c->stage == INSIDE ? "reconnecting, as asked" : NULL);
    c->stage = WAITING;
    c->backoff = (struct backoff){0};
    timer_start(c->timer, 0);
}

void connection_close(struct connection *c)
{
    bool is_inside = c->stage == INSIDE;

    if (c->stage >= LEAVING)
        return;
    c->stage = LEAVING;
    if (is_inside) {
        ws_client_close(c->socket, CLOSE_NORMAL, "bye");
        return;
    }
    hang_up(c);
    timer_start(c->timer, 0);
}

void connection_hold(struct connection *c)
{
    evtimer_del(c->timer);
}

void connection_fail(struct connection *c, enum err err, const struct why *why)
{
    if (c->stage < LEAVING)
        end(c, err, why);
}

const struct url *connection_address(const struct connection *c)
{
    return &c->endpoint.url;
}

void connection_set_address(struct connection *c, const struct url *url)
{
    char *authority = url_authority(url->host, url->port);
    char *relay = xasprintf("%s%s", authority, url->prefix);

    c->endpoint.url = *url;
    c->envelope->ops->set_address(c->envelope, relay, url->tls, url->has_pin ? url->pin : NULL);
    free(relay);
    free(authority);
}

void connection_set_choices(struct connection *c, const struct url *urls, size_t count)
{
    free(c->choices);
    c->choices = count ? xmemdup(urls, count * sizeof *urls) : NULL;
    c->choice_count = count;
    c->choice = 0;
    for (size_t i = 0; i < count; i++) {
        if (url_equal(&urls[i], &c->endpoint.url))
            c->choice = i;
    }
    if (count)
        connection_set_address(c, &urls[c->choice]);
}
