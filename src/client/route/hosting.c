#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/route/private.h"
#include "relay/server.h"
#include "room/door.h"
#include "route/route.h"

#define GUARD_OFFER ". Anyone who gets the invite can enter; /lock makes them wait for you"

struct open_route {
    struct hosting *hosting;
    struct route_table *table; /* as it was when this was asked for */
    const struct route_row *row;
    struct route *route;
    bool is_auto, is_up;
    struct url url; /* the last that worked; its port is 0 while it is opening */
};

struct hosting {
    struct client *client;
    struct room *room;
    struct open_route *routes[ROUTES_MAX]; /* the invite prefers the first */
    size_t count;
    struct url direct; /* in the invite when there is no route */
    bool has_announced;
    struct event *start; /* for --via, once a front end is there to be told */
};

static bool is_opening(const struct open_route *open)
{
    return !open->url.port;
}

bool hosting_is_opening(const struct hosting *hosting)
{
    for (size_t i = 0; i < hosting->count; i++) {
        if (is_opening(hosting->routes[i]))
            return true;
    }
    return false;
}

/* One that is down may well come back at the same address. */
static const struct open_route *route_for_invite(const struct hosting *hosting)
{
    const struct open_route *best = NULL;

    for (size_t i = 0; i < hosting->count; i++) {
        const struct open_route *open = hosting->routes[i];

        if (!is_opening(open) && (!best || (open->is_up && !best->is_up)))
            best = open;
    }
    return best;
}

const struct route_row *hosting_invite_row(const struct hosting *hosting)
{
    const struct open_route *open = route_for_invite(hosting);

    return open ? open->row : NULL;
}

static void announce(struct hosting *hosting)
{
    struct url urls[ROUTES_MAX];
    size_t count = 0;

    for (size_t i = 0; i < hosting->count; i++) {
        if (!is_opening(hosting->routes[i]))
            urls[count++] = hosting->routes[i]->url;
    }
    hosting->has_announced |= count > 0;
    if (hosting->has_announced && room_is_connected(hosting->room))
        following_announce(hosting->room, urls, count);
}

static void take_change(struct hosting *hosting)
{
    const struct open_route *open = route_for_invite(hosting);

    connection_set_address(client_connection(hosting->client),
                           open ? &open->url : &hosting->direct);
    announce(hosting);
}

static void show_invite(struct hosting *hosting)
{
    struct why why;

    if (client_run(hosting->client, "/invite", &why))
        room_error(hosting->room, "%s", why.text);
}

static void drop(struct open_route *open)
{
    struct hosting *hosting = open->hosting;
    size_t kept = 0;

    for (size_t i = 0; i < hosting->count; i++) {
        if (hosting->routes[i] != open)
            hosting->routes[kept++] = hosting->routes[i];
    }
    hosting->count = kept;
    if (is_opening(open))
        client_hold_lines(hosting->client, false);
    route_free(open->route);
    route_table_free(open->table);
    free(open);
}

static void drop_all(struct hosting *hosting)
{
    for (size_t left = hosting->count; left; left--)
        drop(hosting->routes[left - 1]);
}

static void tell_of_opening(struct open_route *open)
{
    struct hosting *hosting = open->hosting;

    client_hold_lines(hosting->client, false);
    room_notice(hosting->room, "the route %s is open%s", open->row->name,
                door_is_guarded(hosting->room) ? "" : GUARD_OFFER);
    if (room_self(hosting->room))
        show_invite(hosting);
    else if (!hosting_is_opening(hosting))
        connection_retry(client_connection(hosting->client));
}

static void on_up(void *context, const struct url *url)
{
    struct open_route *open = context;
    struct hosting *hosting = open->hosting;
    bool is_first = is_opening(open), is_same = url_equal(&open->url, url);

    open->url = *url;
    open->is_up = true;
    take_change(hosting);
    if (is_first) {
        tell_of_opening(open);
    } else if (is_same) {
        room_notice(hosting->room, "the route %s is back, at the same address", open->row->name);
    } else {
        room_notice(hosting->room,
                    "the route %s has a new address, and invites with the old one are dead. Send "
                    "the new /invite to anyone who is not back by themselves",
                    open->row->name);
        /* On the full screen it would open a sheet under someone who is typing. */
        if (room_self(hosting->room) && !client_front_end(hosting->client)->command)
            show_invite(hosting);
    }
}

static void on_down(void *context, enum err err, const struct why *why);

static enum err start(struct open_route *open, const struct route_row *row, struct why *why)
{
    struct client *client = open->hosting->client;
    const struct endpoint *endpoint = &client_options(client)->endpoint;
    struct route_options options = {.row = row,
                                    .proof_path = SERVER_PROOF_PATH,
                                    .ca_file = endpoint->ca_file,
                                    .former_port = client_options(client)->former_port,
                                    .context = open,
                                    .up = on_up,
                                    .down = on_down};
    enum err err = server_open_inlet(endpoint->server, !row->ends_tls, &options.relay, why);

    if (err)
        return err;
    options.proof = server_proof(endpoint->server);
    char *disclosure = route_row_disclosure(row);
    room_notice(client_room(client), "opening the route %s. %s", row->name, disclosure);
    free(disclosure);
    route_free(open->route);
    open->row = row;
    open->route = route_open(client_base(client), &options);
    return ERR_OK;
}

static void on_down(void *context, enum err err, const struct why *why)
{
    struct open_route *open = context;
    struct hosting *hosting = open->hosting;
    struct why failure;

    if (!is_opening(open)) {
        open->is_up = false;
        take_change(hosting);
        room_notice(hosting->room, "the route %s is down, and is being restarted: %s",
                    open->row->name, why->text);
        return;
    }
    why_write(&failure, "the route %s failed: %s", open->row->name, why->text);
    const struct route_row *next =
        open->is_auto ? route_table_next_auto(open->table, open->row) : NULL;
    if (next) {
        room_notice(hosting->room, "%s", failure.text);
        if (!(err = start(open, next, &failure)))
            return;
    }
    drop(open);
    if (room_self(hosting->room))
        room_error(hosting->room, "%s", failure.text);
    else
        connection_fail(client_connection(hosting->client), err, &failure);
}

static struct open_route *find(const struct hosting *hosting, const char *name)
{
    for (size_t i = 0; i < hosting->count; i++) {
        struct open_route *open = hosting->routes[i];

        if (strcasecmp(open->row->name, name) == 0 ||
            (open->is_auto && strcasecmp(name, "auto") == 0))
            return open;
    }
    return NULL;
}

enum err hosting_open(struct hosting *hosting, const char *name, struct why *why)
{
    struct open_route *open = xcalloc(1, sizeof *open);
    const struct route_row *row = NULL;
    enum err err = route_table_load(&open->table, why);

    open->hosting = hosting;
    open->is_auto = strcasecmp(name, "auto") == 0;
    if (!err && open->is_auto && !(row = route_table_next_auto(open->table, NULL)))
        err = fail_with(why, ERR_MISSING, "no program for auto is installed; name a route");
    if (!err && !row)
        err = route_table_find(open->table, name, &row, why);
    if (!err && (find(hosting, name) || find(hosting, row->name)))
        err = fail_with(why, ERR_USAGE, "the route %s is open already", name);
    if (!err && hosting->count == ROUTES_MAX)
        err = fail_with(why, ERR_LIMIT, "a room has at most %d routes; /via off ROUTE closes one",
                        ROUTES_MAX);
    if (err || (err = start(open, row, why))) {
        route_table_free(open->table);
        free(open);
        return err;
    }
    /* The invite is to hold the first of --via's routes, or the latest of /via's. */
    size_t at = hosting->count++;
    for (; at && room_self(hosting->room); at--)
        hosting->routes[at] = hosting->routes[at - 1];
    hosting->routes[at] = open;
    client_hold_lines(hosting->client, true);
    return ERR_OK;
}

enum err hosting_close(struct hosting *hosting, const char *name, struct why *why)
{
    struct open_route *open = name ? find(hosting, name) : NULL;

    if (name ? !open : !hosting->count)
        return fail_with(why, ERR_MISSING, "no such route is open; /via lists them");
    if (open)
        drop(open);
    else
        drop_all(hosting);
    take_change(hosting);
    room_notice(hosting->room, "closed %s; /invite shows the invite that works now",
                name ? name : "every route");
    return ERR_OK;
}

enum err hosting_list(struct hosting *hosting, struct why *why)
{
    struct route_table *table;
    struct buf text = {0};
    enum err err = route_table_load(&table, why);

    if (err)
        return err;
    for (size_t i = 0; i < hosting->count; i++) {
        const struct open_route *open = hosting->routes[i];
        char *authority = url_authority(open->url.host, open->url.port);

        if (is_opening(open))
            buf_printf(&text, "%s: opening\n", open->row->name);
        else
            buf_printf(&text, "%s: %s at %s\n", open->row->name, open->is_up ? "up" : "down",
                       authority);
        free(authority);
    }
    char *names = route_table_names(table);
    room_notice(hosting->room, "%s/via opens one of: %s",
                hosting->count ? buf_text(&text) : "no route is open. ", names);
    free(names);
    buf_free(&text);
    route_table_free(table);
    return ERR_OK;
}

static void on_start(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct hosting *hosting = context;
    struct span rest = span_text(client_options(hosting->client)->via);
    struct why why;
    enum err err;

    do {
        struct span item = text_trim(span_take(&rest, ','));
        char *name = xstrndup(item.len ? (const char *)item.data : "", item.len);

        err = hosting_open(hosting, name, &why);
        free(name);
    } while (!err && rest.len);
    if (!err)
        return;
    drop_all(hosting);
    connection_fail(client_connection(hosting->client), err, &why);
}

static void on_arrived(void *hosting, const struct member *member UNUSED)
{
    announce(hosting);
}

static void on_connection(void *hosting, bool up)
{
    if (up)
        announce(hosting);
}

/* The full screen puts the warning beside the invite. */
static void on_report(void *context, const struct report *report)
{
    struct hosting *hosting = context;

    if (report->kind != REPORT_READY || client_front_end(hosting->client)->command)
        return;
    char *warning = route_reach_warning(hosting->client);
    if (warning)
        room_notice(hosting->room, "%s", warning);
    free(warning);
}

static const struct room_hooks hooks = {
    .arrived = on_arrived, .connection = on_connection, .report = on_report};

struct hosting *hosting_new(struct client *client)
{
    struct hosting *hosting = xmalloc(sizeof *hosting);
    const struct client_options *options = client_options(client);

    *hosting = (struct hosting){
        .client = client,
        .room = client_room(client),
        .direct = options->own_address,
        .start = evtimer_new(client_base(client), on_start, hosting),
    };
    room_attach(hosting->room, &hooks, hosting);
    connection_set_address(client_connection(client), &hosting->direct);
    if (options->via) {
        connection_hold(client_connection(client));
        timer_start(hosting->start, 0);
    }
    return hosting;
}

void hosting_free(struct hosting *hosting)
{
    if (!hosting)
        return;
    drop_all(hosting);
    room_detach(hosting->room, &hooks, hosting);
    event_free(hosting->start);
    free(hosting);
}
