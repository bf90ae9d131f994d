#include "cli/host.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/process/spawn.h"
#include "base/text.h"
#include "cli/keep/keep.h"
#include "cli/settings.h"
#include "cli/subcommands.h"
#include "client/project/project_commands.h"
#include "client/sshkey/verifier.h"
#include "project/packer.h"
#include "relay/relay.h"
#include "room/door.h"
#include "sandbox/engine/engine.h"
#include "sandbox/engine/names.h"

const struct flag host_flags[] = {
    {"listen", "ADDR:PORT", "where the built-in relay listens (every interface, a free port)"},
    {"address", "HOST[:PORT]", "the address to put in the invite, as behind a NAT"},
    {"via", "ROUTE", "be reachable from far away: auto, ssh://HOST, tor… or off"},
    {"relay", "URL", "use this relay in place of the built-in one"},
    {"admit", NULL, "make each guest wait until you let them in"},
    {"allow", "FILE|github:USER",
     "let in these ssh keys; also gitlab:, codeberg:; may be repeated"},
    {"keep", NULL, "store the room under its --room name, or open it again"},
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

/* A stored room is where it was, unless any of these flags is given anew. */
static const char *whereabouts(const struct visit *visit, const char *flag, const char *fallback)
{
    const struct args *args = visit->args;
    bool is_anew = args_has(args, "listen") || args_has(args, "address") || args_has(args, "via") ||
                   args_has(args, "relay");
    const char *stored = is_anew ? NULL : keep_text(visit->keep, flag);

    return args_text(args, flag, stored ? stored : fallback);
}

static const char *port_in(const char *listen)
{
    const char *colon = strrchr(listen, ':');

    return colon ? colon + 1 : listen;
}

/* For the caller to free. */
static char *with_port(const char *listen, const char *port)
{
    return xasprintf("%.*s%s", (int)(port_in(listen) - listen), listen, port);
}

/* For a stored room, any free port means the one that its invite names. */
static enum err listen_as_before(struct visit *visit, struct server *server, const char *listen,
                                 struct why *why)
{
    const char *stored = keep_text(visit->keep, "listen");
    bool takes_any = strcmp(port_in(listen), "0") == 0;
    char *where = with_port(listen, port_in(stored && takes_any ? stored : listen));
    enum err err = server_listen(server, where, why);
    char port[8];

    if (err && stored && (takes_any || !args_has(visit->args, "listen")))
        why_write(why,
                  "the stored room's invite needs its old port; with another in --listen, "
                  "guests need a new invite: %s",
                  why->text);
    free(where);
    if (err)
        return err;
    snprintf(port, sizeof port, "%u", (unsigned)server_url(server).port);
    where = with_port(listen, port);
    keep_set_text(visit->keep, "listen", where);
    free(where);
    return ERR_OK;
}

/* The port in the stored invite, if an ssh host may have chosen it. */
static uint16_t former_port(const struct visit *visit, const struct url *public)
{
    const char *stored = keep_text(visit->keep, "invite");
    struct invite invite;
    uint64_t port;

    if (!stored || invite_parse(stored, &invite, NULL))
        return 0;
    bool is_high = text_to_number(port_in(invite.relay), IPPORT_RESERVED, UINT16_MAX, &port);
    sodium_memzero(&invite, sizeof invite);
    return is_high && port != public->port ? (uint16_t)port : 0;
}

static enum err open_embedded(struct visit *visit, struct embedded *embedded, struct why *why)
{
    const char *stored = keep_text(visit->keep, "listen");
    const char *listen = args_text(visit->args, "listen", stored ? stored : ":0");
    const char *address = whereabouts(visit, "address", NULL);
    const char *via = whereabouts(visit, "via", config_text(visit->config, &general_config, "via"));
    enum err err = visit->keep ? keep_certificate(visit->keep, &embedded->tls, why)
                               : tls_server_generate(NULL, &embedded->tls, why);

    if (err)
        return err;
    embedded->server = server_new(
        visit->base, &(struct server_options){.limits = limits_embedded(), .tls = embedded->tls});
    if ((err = listen_as_before(visit, embedded->server, listen, why)))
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
    visit->options.former_port = former_port(visit, &public);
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
    bool was_embedded = whereabouts(visit, "listen", NULL);
    const char *relay =
        whereabouts(visit, "relay", wants_embedded || was_embedded ? NULL : configured);
    struct url url;

    visit->guarded = args_has(visit->args, "admit") || args_has(visit->args, "allow");
    keep_set_text(visit->keep, "relay", relay);
    keep_set_text(visit->keep, "address", whereabouts(visit, "address", NULL));
    keep_set_text(visit->keep, "via", whereabouts(visit, "via", NULL));
    if (!relay)
        return open_embedded(visit, embedded, why);
    if (wants_embedded)
        return fail_with(why, ERR_USAGE, "%s for the built-in relay; drop %s, or drop --relay",
                         args_has(visit->args, "via") ? "--via is" : "--listen and --address are",
                         args_has(visit->args, "via") ? "it" : "them");
    keep_set_text(visit->keep, "listen", NULL);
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

static enum err read_allowed(const struct args *args, struct allow_list *list, struct why *why)
{
    enum err err = ERR_OK;
    const char *name;

    if (args_has(args, "allow") && !spawn_is_found("ssh-keygen"))
        return fail_with(why, ERR_MISSING, "--allow needs ssh-keygen; install OpenSSH's client");
    for (int i = 0; !err && (name = args_nth(args, "allow", i)); i++)
        err = allow_list_add(list, name, why);
    if (err || !list->count || allow_list_key_count(list) || args_has(args, "admit"))
        return err;
    for (size_t i = 0; i < list->complaints.count; i++) {
        why_write(why, "%s", list->complaints.items[i]);
        subcommand_fail(ERR_MISSING, why);
    }
    return fail_with(why, ERR_MISSING,
                     "--allow has no key that could come in, so no room was opened");
}

static enum err open_store(struct visit *visit, struct why *why)
{
    if (!args_has(visit->args, "keep"))
        return ERR_OK;
    if (!visit->room_name)
        return fail_with(why, ERR_USAGE, "--keep needs --room NAME, by which to find it again");
    visit->options.kept_as = visit->room_name->text;
    return keep_open(visit->room_name->text, &visit->keep, why);
}

static enum err enter(struct visit *visit, struct embedded *embedded, struct why *why)
{
    struct envelope *envelope = visit->envelope;

    visit_enter(visit);
    room_attach(client_room(visit->client), &embedded_hooks, embedded);
    if (!visit->keep && visit->room_name && room_name_is_stored(visit->room_name->text))
        fprintf(stderr, "hackhouse: this is a new room; --keep would open the stored '%s'\n",
                visit->room_name->text);
    if (!visit->keep)
        return ERR_OK;
    keep_set_text(visit->keep, "name", visit->self.name);
    enum err err = keep_follow(visit->keep, visit->client, envelope, why);
    if (!err && visit->guarded && !door_is_guarded(client_room(visit->client)))
        return fail_with(why, ERR_USAGE,
                         "the stored room lets in anyone with its invite; open it as it is, and "
                         "then type /lock");
    return err;
}

/* Stored files hold the project already. */
static void ask_for_sandbox(struct visit *visit, const char *sbx, const char *checkout,
                            bool may_load)
{
    char *load = may_load ? keep_sandbox(visit->keep, sbx) : NULL;

    if (load || sbx) {
        char *line = xasprintf("/sbx %s", load ? load : sbx);
        client_line(visit->client, span_text(line));
        free(line);
    }
    if (checkout && !load)
        project_bring_when_ready(visit->client, checkout);
    free(load);
}

int host_run(const struct args *args, const struct host_hooks *hooks, void *context)
{
    const char *sbx = hooks ? NULL : args_text(args, "sbx", NULL),
               *project = args_text(args, "project", NULL);
    char *checkout = NULL;
    struct allow_list allowed = {0};
    struct embedded embedded = {0};
    struct visit visit = {0};
    struct why why;
    enum err err;

    if ((sbx && (err = check_sbx(sbx, &why))) ||
        (project && (err = packer_find_checkout(project, &checkout, &why))) ||
        (err = visit_begin(&visit, args, &why)) || (err = read_allowed(args, &allowed, &why)) ||
        (err = open_store(&visit, &why)) ||
        (err = visit_name(&visit, keep_text(visit.keep, "name"), false, &why)) ||
        (err = visit_go_to_background(&visit, &why)) ||
        (err = open_room(&visit, &embedded, &why)) || (err = enter(&visit, &embedded, &why)))
        goto out;
    visit.verifier = verifier_new(visit.client, &allowed);
    ask_for_sandbox(&visit, sbx, checkout, !hooks);
    if (hooks)
        hooks->begin(context, &visit);
    err = visit_run(&visit, &why);
    if (hooks)
        hooks->end(context);
out:
    free(checkout);
    err = keep_close(visit.keep, err, &why);
    close_embedded(&visit, &embedded);
    int status = visit_end(&visit, err, &why);
    allow_list_free(&allowed);
    return status;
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
