#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/route/private.h"
#include "net/exchange.h"

#define STRANDED_MS 30000

struct following {
    struct client *client;
    bool came_by_route; /* the invite's address is one that the host may withdraw */
    struct event *stranded;
};

void following_announce(struct room *room, const struct url *urls, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++) {
        char *text = url_format(&urls[i]);

        json_array_append_new(list, json_string(text));
        free(text);
    }
    room_post(room, (struct frame){FRAME_ADDRESSES, json_pack("{so}", "urls", list)}, NULL);
}

/* Someone who came through Tor must never be led to show their IP address, and nobody else is
 * known to have a Tor. */
static bool may_follow(const struct url *first, const struct url *url)
{
    return url->tls && url_is_onion(url) == url_is_onion(first);
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct following *following = context;
    const struct url *first = &client_options(following->client)->endpoint.url;
    struct url urls[ROUTES_MAX + 1];
    size_t count = 0;

    if (frame->kind != FRAME_ADDRESSES)
        return;
    const json_t *list = json_object_get(frame->fields, "urls");
    for (size_t i = 0; i < MIN(json_array_size(list), ROUTES_MAX); i++) {
        const char *text = json_string_value(json_array_get(list, i));

        if (text && !url_parse(text, &urls[count], NULL) && may_follow(first, &urls[count]))
            following->came_by_route |= url_equal(first, &urls[count++]);
    }
    if (!following->came_by_route)
        urls[count++] = *first;
    connection_set_choices(client_connection(following->client), urls, count);
}

static void on_connection(void *context, bool up)
{
    struct following *following = context;

    if (up)
        evtimer_del(following->stranded);
    else if (following->came_by_route)
        timer_start(following->stranded, exchange_setting("HACKHOUSE_ROUTE_CHECK_MS", STRANDED_MS));
}

static void on_stranded(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    const struct following *following = context;

    room_notice(client_room(following->client),
                "the host's route is still down; if it has a new address, you need a new invite");
}

static const struct room_hooks hooks = {.frame = on_frame, .connection = on_connection};

struct following *following_new(struct client *client)
{
    struct following *following = xcalloc(1, sizeof *following);

    following->client = client;
    following->stranded = evtimer_new(client_base(client), on_stranded, following);
    room_attach(client_room(client), &hooks, following);
    return following;
}

void following_free(struct following *following)
{
    if (!following)
        return;
    room_detach(client_room(following->client), &hooks, following);
    event_free(following->stranded);
    free(following);
}
