#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "client/route/private.h"

/* A member has one of the two. */
struct routes {
    struct hosting *hosting;
    struct following *following;
};

static void *attach(struct client *client)
{
    struct routes *routes = xcalloc(1, sizeof *routes);

    if (client_options(client)->endpoint.server)
        routes->hosting = hosting_new(client);
    else
        routes->following = following_new(client);
    return routes;
}

static bool is_busy(void *context)
{
    const struct routes *routes = context;

    return routes->hosting && hosting_is_opening(routes->hosting);
}

static void free_routes(void *context)
{
    struct routes *routes = context;

    hosting_free(routes->hosting);
    following_free(routes->following);
    free(routes);
}

struct hosting *client_hosting(const struct client *client)
{
    const struct routes *routes = client_feature(client, &route_feature);

    return routes->hosting;
}

static enum err via(struct client *client, const struct operands *args, struct why *why)
{
    struct hosting *hosting = client_hosting(client);
    const char *name = args->words[0], *other = args->words[1];

    if (!hosting)
        return fail_with(why, ERR_UNSUPPORTED,
                         "/via is for the host of a room on the built-in relay");
    if (!name)
        return hosting_list(hosting, why);
    if (strcasecmp(name, "off") == 0)
        return hosting_close(hosting, other, why);
    if (other)
        return fail_with(why, ERR_USAGE, "/via opens one route at a time");
    return hosting_open(hosting, name, why);
}

const struct feature route_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"via", "[ROUTE|off] [ROUTE]", "make the room reachable from far away", .run = via,
             .operands = {OPERAND_WORD, OPERAND_WORD},
             .details = "ROUTE is auto, ssh://[USER@]HOST[:PORT], cloudflare, localhost.run, "
                        "pinggy, tailscale, tor, or one from routes.toml. Alone, it lists the open "
                        "routes. off closes them all, or the one that you name."},
            {0},
        },
    .attach = attach,
    .is_busy = is_busy,
    .free = free_routes,
};
