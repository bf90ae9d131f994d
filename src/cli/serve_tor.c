#include "cli/serve_tor.h"

#include <stdlib.h>

#include "cli/classic_args.h"

#define USUAL_CONTROL "127.0.0.1:9051"

const struct flag serve_tor_flags[] = {
    {"tor", NULL, "also be an onion service, with a new address each time"},
    {"tor-control-socket", "PATH", "Tor's control socket, or ADDR:PORT (" USUAL_CONTROL ")"},
    {"tor-allow-public-bind", NULL, "allow --tor with a HOST that is not loopback"},
    {0},
};

enum err serve_tor_check(const struct args *args, const struct url *url, struct why *why)
{
    bool may_be_public = args_has(args, "tor-allow-public-bind");
    struct address address;

    if (!args_has(args, "tor"))
        return may_be_public || args_has(args, "tor-control-socket")
                   ? fail_with(why, ERR_USAGE, "the --tor-… flags need --tor")
                   : ERR_OK;
    if (may_be_public || strcmp(url->host, "localhost") == 0 ||
        (address_parse(url->host, &address) && address_is_loopback(&address)))
        return ERR_OK;
    return fail_with(why, ERR_USAGE,
                     "on %s the room could be reached without Tor too; use 127.0.0.1, or add "
                     "--tor-allow-public-bind",
                     url->host);
}

static void on_up(void *context, const struct url *url)
{
    struct serve_tor *tor = context;
    char *command = classic_args_command(url, true);

    tor->has_worked = true;
    printf("[tor] ephemeral onion service: %s:%u\n", url->host, url->port);
    printf("to enter through Tor: %s\n", command);
    fflush(stdout);
    free(command);
}

static void on_down(void *context, enum err err, const struct why *why)
{
    struct serve_tor *tor = context;

    if (tor->has_worked) {
        server_log(tor->daemon->server, "the onion service is down: %s", why->text);
        return;
    }
    tor->err = fail_with(&tor->why, err, "--tor: %s", why->text);
    daemon_stop(tor->daemon);
}

enum err serve_tor_open(struct serve_tor *tor, struct daemon *daemon, const struct args *args,
                        struct why *why)
{
    struct route_options options = {.row = &tor->row,
                                    .proof_path = SERVER_PROOF_PATH,
                                    .context = tor,
                                    .up = on_up,
                                    .down = on_down};

    if (!args_has(args, "tor"))
        return ERR_OK;
    enum err err = server_open_inlet(daemon->server, true, &options.relay, why);
    if (err)
        return err;
    tor->daemon = daemon;
    tor->row = (struct route_row){.name = "tor",
                                  .kind = ROUTE_ONION,
                                  .server = args_text(args, "tor-control-socket", USUAL_CONTROL),
                                  .port = server_url(daemon->server).port,
                                  .patience = ROUTE_TOR_PATIENCE};
    options.proof = server_proof(daemon->server);
    tor->route = route_open(daemon->base, &options);
    return ERR_OK;
}

void serve_tor_close(struct serve_tor *tor)
{
    route_free(tor->route);
}
