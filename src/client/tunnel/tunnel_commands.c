#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/commands.h"
#include "client/tunnel/tunnel_ends.h"
#include "room/custody.h"

/* A script's line can outrun the grant or the list that it counts on. */
#define NEWS_PATIENCE_MS 1000

struct tunnels {
    struct publisher *publisher;
    struct tunnel_ends *ends;
    int64_t waiting_since; /* 0 unless a line waits for such news */
};

static struct tunnels *tunnels_of(const struct client *client)
{
    return client_feature(client, &tunnel_feature);
}

static enum err list(struct client *client, const struct operands *args, struct why *why)
{
    const struct tunnel_ends *ends = tunnels_of(client)->ends;
    char *what = xasprintf("/%s", args->command->name);
    enum err err = client_need_sandbox(client, what, why);
    struct buf text = {0};

    free(what);
    if (err)
        return err;
    const struct services *services = tunnel_ends_services(ends);
    for (size_t i = 0; i < services->count; i++) {
        unsigned service = services->list[i];
        struct service_name name = service_name(service);
        const char *url = tunnel_ends_url(ends, service);
        if (url)
            buf_printf(&text, "\n%s: %s", name.text, url);
        else
            buf_printf(&text, "\n%s: /%s%s opens it", name.text,
                       service == SERVICE_DESKTOP ? "" : "forward ", name.text);
        if (services->is_for_all[i])
            buf_put_text(&text, " (for everybody)");
    }
    room_notice(client_room(client), "%s%s",
                text.len ? "published:" : "nothing is published; the owner can /publish PORT",
                buf_text(&text));
    buf_free(&text);
    return ERR_OK;
}

static enum err run_publish(struct client *client, const struct operands *args, struct why *why)
{
    unsigned port = args->ports[0];
    bool is_for_all = operands_have(args, "all");
    enum err err = publisher_add(tunnels_of(client)->publisher, port, is_for_all, why);

    if (!err)
        room_announce(client_room(client),
                      "port %u is published%s /forward %u brings it to your machine", port,
                      is_for_all ? " to everybody;" : "; with drive,", port);
    return err;
}

static enum err run_unpublish(struct client *client, const struct operands *args, struct why *why)
{
    struct tunnels *tunnels = tunnels_of(client);
    unsigned port = args->ports[0];
    enum err err = publisher_remove(tunnels->publisher, port, why);

    if (err)
        return err;
    tunnel_ends_close(tunnels->ends, port);
    room_announce(client_room(client), "port %u is no longer published", port);
    return ERR_OK;
}

static enum err check_access(const struct client *client, unsigned service, struct why *why)
{
    const struct room *room = client_room(client);
    const struct member *self = room_self(room);
    const char *owner = room_name(room, custody_sandbox(room)->owner);
    const struct services *services = tunnel_ends_services(tunnels_of(client)->ends);

    if (self->agent && !custody_is_ours(room))
        return fail_with(why, ERR_DENIED, "an agent reaches the sandbox only within a task");
    if (!custody_grant(room, self->id).drive && !services_is_for_all(services, service))
        return fail_with(why, ERR_DENIED, "that needs drive; ask %s to /grant %s", owner,
                         self->name);
    if (services_has(services, service))
        return ERR_OK;
    if (service == SERVICE_DESKTOP)
        return fail_with(why, ERR_MISSING,
                         "this sandbox has no desktop; one from /sbx podman gui does");
    return fail_with(why, ERR_MISSING, "port %u is not published; %s can /publish %u", service,
                     custody_is_ours(room) ? "you" : owner, service);
}

static enum err await_access(struct client *client, unsigned service, struct why *why)
{
    struct tunnels *tunnels = tunnels_of(client);
    enum err err = check_access(client, service, why);

    if (!tunnels->waiting_since)
        tunnels->waiting_since = clock_now();
    if (err && !custody_is_ours(client_room(client)) &&
        clock_now() - tunnels->waiting_since < NEWS_PATIENCE_MS)
        return ERR_INCOMPLETE;
    tunnels->waiting_since = 0;
    return err;
}

/* A local `port` of 0 is any. */
static enum err open_tunnel(struct client *client, unsigned service, unsigned port, struct why *why)
{
    const char *what = service == SERVICE_DESKTOP ? "/desktop" : "/forward";
    /* The owner's own tunnel passes through no relay. */
    enum err err = command_need(
        client, NEEDS_SANDBOX | (custody_is_ours(client_room(client)) ? 0 : NEEDS_PRIVACY), what,
        why);

    if (err || (err = await_access(client, service, why)))
        return err;
    return tunnel_ends_open(tunnels_of(client)->ends, service, port ? &port : NULL, why);
}

static enum err run_desktop(struct client *client, const struct operands *args, struct why *why)
{
    return open_tunnel(client, SERVICE_DESKTOP, args->ports[0], why);
}

static enum err run_forward(struct client *client, const struct operands *args, struct why *why)
{
    return open_tunnel(client, args->ports[0], args->ports[1], why);
}

static enum err run_unforward(struct client *client, const struct operands *args, struct why *why)
{
    const char *name = args->words[0];
    unsigned service;

    if (!service_parse(name, &service))
        return command_misused(args, why);
    if (!tunnel_ends_close(tunnels_of(client)->ends, service))
        return fail_with(why, ERR_MISSING, "you have no tunnel to %s; /forward lists them", name);
    room_notice(client_room(client), "the tunnel to %s %s is closed",
                service == SERVICE_DESKTOP ? "the" : "port", name);
    return ERR_OK;
}

static void *attach(struct client *client)
{
    struct tunnels *tunnels = xcalloc(1, sizeof *tunnels);

    tunnels->publisher = publisher_new(client);
    tunnels->ends = tunnel_ends_new(client, tunnels->publisher);
    return tunnels;
}

static void free_tunnels(void *context)
{
    struct tunnels *tunnels = context;

    tunnel_ends_free(tunnels->ends);
    publisher_free(tunnels->publisher);
    free(tunnels);
}

const struct feature tunnel_feature = {
    .area = "sandbox",
    .commands =
        (const struct command[]){
            {"desktop", "[LOCAL_PORT]", "get a URL that shows the sandbox's desktop",
             .run = run_desktop, .operands = {OPERAND_PORT},
             .details = "It needs drive, and a sandbox started with gui. The URL works on this "
                        "machine alone; keep it to yourself."},
            {"publish", "PORT [all]", "let drivers reach a port in your sandbox",
             .run = run_publish, .operands = {OPERAND_PORT, OPERAND_CHOICE}, .run_alone = list,
             .needs = NEEDS_PRIVACY | NEEDS_MACHINE,
             .details =
                 "With all, people need no drive for it. Alone, it lists what is published."},
            {"unpublish", "PORT", "withdraw a port, and end its connections", .run = run_unpublish,
             .operands = {OPERAND_PORT}, .needs = NEEDS_MACHINE},
            {"forward", "PORT [LOCAL_PORT]", "bring a published port to this machine",
             .run = run_forward, .operands = {OPERAND_PORT, OPERAND_PORT}, .run_alone = list,
             .details = "It needs drive, unless the port is published to all, and listens on "
                        "127.0.0.1. Alone, it lists the tunnels."},
            {"unforward", "PORT|desktop", "close a tunnel of yours", .run = run_unforward,
             .operands = {OPERAND_WORD}},
            {0},
        },
    .attach = attach,
    .free = free_tunnels,
};
