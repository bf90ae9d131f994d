#include "cli/host.h"

#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/settings.h"
#include "cli/subcommands.h"
#include "client/project/project_commands.h"
#include "project/packer.h"
#include "relay/relay.h"
#include "sandbox/engine/engine.h"
#include "sandbox/engine/names.h"

const struct flag host_flags[] = {
    {"listen", "ADDR:PORT", "where the built-in relay listens (every interface, a free port)"},
    {"address", "HOST[:PORT]", "the address to put in the invite, as behind a NAT"},
    {"via", "ROUTE", "be reachable from far away: auto, ssh://HOST, tor… or off"},
    {"relay", "URL", "use this relay in place of the built-in one"},
    {"admit", NULL, "make each guest wait until you let them in"},
    {"sbx", "ENGINE", "start with a sandbox, as /sbx ENGINE; or \"load LABEL\""},
    {"project", "PATH", "bring this checkout in once the sandbox is ready, as /project PATH"},
    {0},
};

/* The relay inside this process. It serves the one room, and its porches. */
struct embedded {
    struct tls_server *tls;
    struct server *server;
    struct relay *relay;
};

static void on_uses_room(void *context, struct id room, enum room_use use)
{
    struct relay *relay = ((struct embedded *)context)->relay;

    if (relay && use == ROOM_NO_MORE)
        relay_close_room(relay, room.bytes);
    else if (relay)
        relay_allow_room(relay, room.bytes);
    if (relay && use == ROOM_AS_PORCH)
        relay_forget_chat(relay, room.bytes);
}

static const struct room_hooks embedded_hooks = {.uses_room = on_uses_room};

/* We reach our own relay by loopback unless it listens on one address alone. */
static void aim_at_own_relay(const char *listen, struct url *url)
{
    struct url where = {0};
    struct address address;
    uint64_t port;

    if (text_to_number(listen, 0, UINT16_MAX, &port) ||
        url_parse_authority(span_text(listen), &where, NULL) || !*where.host)
        snprintf(url->host, sizeof url->host, "127.0.0.1");
    else if (address_parse(where.host, &address) && address_is_wildcard(&address))
        snprintf(url->host, sizeof url->host, address_is_ipv4(&address) ? "127.0.0.1" : "::1");
}

static enum err open_embedded(struct visit *visit, struct embedded *embedded, struct why *why)
{
    const char *listen = args_text(visit->args, "listen", ":0");
    const char *address = args_text(visit->args, "address", NULL);
    const char *via =
        args_text(visit->args, "via", config_text(visit->config, &general_config, "via"));
    enum err err = tls_server_generate(NULL, &embedded->tls, why);

    if (err)
        return err;
    embedded->server = server_new(
        visit->base, &(struct server_options){.limits = limits_embedded(), .tls = embedded->tls});
    if ((err = server_listen(embedded->server, listen, why)))
        return err;

    struct url own = server_url(embedded->server), public = own;
    if (address && (err = url_parse_authority(span_text(address), &public, why)))
        return err;
    if (!*public.host || !public.port)
        return fail_with(why, ERR_USAGE, "--address takes HOST or HOST:PORT, not '%s'", address);
    if ((err = visit_new_room(visit, &public, why)))
        return err;
    aim_at_own_relay(listen, &own);
    visit->options.endpoint.url = own;
    visit->options.endpoint.connect_directly = server_connect_directly;
    visit->options.endpoint.server = embedded->server;
    visit->options.fingerprint = tls_server_fingerprint(embedded->tls);
    visit->options.own_address = public;
    visit->options.via = via && strcasecmp(via, "off") != 0 ? via : NULL;

    embedded->relay = relay_new(visit->base, embedded->server,
                                &(struct relay_options){.only_allowed_rooms = true});
    return ERR_OK;
}

static void on_shut_down(void *base)
{
    event_base_loopbreak(base);
}

static void close_embedded(struct visit *visit, struct embedded *embedded)
{
    if (embedded->relay) {
        relay_shut_down(embedded->relay, RELAY_HOST_LEFT, on_shut_down, visit->base);
        event_base_dispatch(visit->base);
    }
    server_free(embedded->server);
    relay_free(embedded->relay);
    tls_server_free(embedded->tls);
}

static enum err open_room(struct visit *visit, struct embedded *embedded, struct why *why)
{
    bool wants_embedded = args_has(visit->args, "listen") || args_has(visit->args, "address") ||
                          strcasecmp(args_text(visit->args, "via", "off"), "off") != 0;
    const char *configured = config_text(visit->config, &general_config, "relay");
    const char *relay = args_text(visit->args, "relay", wants_embedded ? NULL : configured);
    struct url url;

    visit->guarded = args_has(visit->args, "admit");
    if (!relay)
        return open_embedded(visit, embedded, why);
    if (wants_embedded)
        return fail_with(why, ERR_USAGE, "%s for the built-in relay; drop %s, or drop --relay",
                         args_has(visit->args, "via") ? "--via is" : "--listen and --address are",
                         args_has(visit->args, "via") ? "it" : "them");
    enum err err = url_parse(relay, &url, why);
    if (err && relay == configured)
        return config_complain(visit->config, &general_config, "relay", why, "%s", why->text);
    return err ? err : visit_new_room(visit, &url, why);
}

static enum err check_sbx(const char *sbx, struct why *why)
{
    char *verb = text_next_word(&sbx), *name = text_next_word(&sbx);
    const struct engine *engine;
    enum err err;

    if (verb && strcasecmp(verb, "load") == 0)
        err = name ? snapshot_label_check(name, why)
                   : fail_with(why, ERR_USAGE, "load needs the label of a snapshot");
    else if (verb && name && strcasecmp(verb, "launch") == 0)
        err = engine_choose(name, &engine, why);
    else
        err = engine_choose(verb ? verb : "", &engine, why);
    if (err)
        why_write(why, "--sbx: %s", why->text);
    free(verb);
    free(name);
    return err;
}

int host_run(const struct args *args, const struct host_hooks *hooks, void *context)
{
    const char *sbx = hooks ? NULL : args_text(args, "sbx", NULL),
               *project = args_text(args, "project", NULL);
    char *checkout = NULL;
    struct embedded embedded = {0};
    struct visit visit = {0};
    struct why why;
    enum err err;

    if ((sbx && (err = check_sbx(sbx, &why))) ||
        (project && (err = packer_find_checkout(project, &checkout, &why))) ||
        (err = visit_begin(&visit, args, &why)) || (err = visit_name(&visit, NULL, false, &why)) ||
        (err = visit_go_to_background(&visit, &why)) || (err = open_room(&visit, &embedded, &why)))
        goto out;
    visit_enter(&visit);
    room_attach(client_room(visit.client), &embedded_hooks, &embedded);
    if (sbx) {
        char *line = xasprintf("/sbx %s", sbx);
        client_line(visit.client, span_text(line));
        free(line);
    }
    if (checkout)
        project_bring_when_ready(visit.client, checkout);
    if (hooks)
        hooks->begin(context, &visit);
    err = visit_run(&visit, &why);
    if (hooks)
        hooks->end(context);
out:
    free(checkout);
    close_embedded(&visit, &embedded);
    return visit_end(&visit, err, &why);
}

static int run(const struct args *args)
{
    return host_run(args, NULL, NULL);
}

const struct subcommand host_subcommand = {
    .name = "host",
    .operands = "",
    .summary = "open a sealed room and enter it",
    .flags = {HOST_FLAG_GROUPS},
    .run = run,
};
