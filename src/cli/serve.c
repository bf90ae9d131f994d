/* hackhouse serve: a classic relay, in place of hack-house's. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "cli/classic_args.h"
#include "cli/daemon.h"
#include "cli/relay_flags.h"
#include "cli/serve_tor.h"
#include "relay/classic/classic_relay.h"
#include "wire/classic/fields.h"

#define MEMBERS_VARIABLE "CMD_CHAT_MAX_USERS"
#define USUAL_MEMBERS 4
#define USUAL_LOGIN_RATE 10
#define USUAL_LOGIN_MS 60000
#define ONION_LOGIN_RATE_EACH 4
#define LOGIN_RATE_MAX 65535
#define LOGIN_MS_MAX 3600000
#define TOKEN_CHARS_MAX 1000000
#define DRAIN_MS 3000

static const struct flag flags[] = {
    PASSWORD_FLAG,
    {"max-members", "N", "members in the room ($" MEMBERS_VARIABLE ", or 4)"},
    {"max-logins", "N", "login requests a minute from one address, two a login; 0: any (10)"},
    {"login-ms", "MS", "time for each step of a login (60000)"},
    {"max-token", "N", "characters in one message; a longer one is refused (262144)"},
    {0},
};

static enum err read_members(const struct args *args, struct limits *limits, struct why *why)
{
    const char *text = getenv(MEMBERS_VARIABLE);
    const struct limit_info *info = limit_info(LIMIT_MEMBERS);

    limits->of[LIMIT_MEMBERS] = USUAL_MEMBERS;
    if (text && *text && !args_has(args, info->flag) &&
        limits_set(limits, LIMIT_MEMBERS, text, NULL))
        return fail_with(why, ERR_USAGE, MEMBERS_VARIABLE " takes a number from %s to %s, not '%s'",
                         info->least, info->most, text);
    return ERR_OK;
}

/* hack-house's switch believes X-Forwarded-For from anyone. --trust-proxy replaces it. */
static void read_trust(const struct args *args, struct server_options *options)
{
    const char *text = getenv("TRUST_PROXY");

    if (!text || args_has(args, "trust-proxy") ||
        (strcmp(text, "1") != 0 && strcasecmp(text, "true") != 0 && strcasecmp(text, "yes") != 0))
        return;
    options->trusted_proxies = xcalloc(1, sizeof(struct address_range));
    options->trusted_proxy_count = 1;
}

static enum err read_options(const struct args *args, struct classic_relay_options *options,
                             struct why *why)
{
    enum err err = args_number(args, "max-logins", 0, LOGIN_RATE_MAX, &options->login_rate, why);

    if (!err)
        err = args_number(args, "login-ms", 1, LOGIN_MS_MAX, &options->login_ms, why);
    if (!err)
        err = args_number(args, "max-token", 1, TOKEN_CHARS_MAX, &options->token_max, why);
    return err;
}

static enum err start(struct daemon *daemon, const struct args *args, struct why *why)
{
    struct classic_relay_options options = {NULL, USUAL_LOGIN_RATE, USUAL_LOGIN_MS,
                                            CLASSIC_TOKEN_MAX};
    struct url url;
    char *password;
    enum err err;

    read_trust(args, &daemon->options);
    if ((err = classic_args_address(args, true, &url, why)) ||
        (err = serve_tor_check(args, &url, why)) || (err = read_options(args, &options, why)) ||
        (err = read_members(args, &daemon->options.limits, why)) ||
        (err = daemon_begin(daemon, args, 0, why)) ||
        (err = classic_args_password(args, true, &password, why)))
        return err;
    if (!*password)
        server_log(daemon->server, "the password is empty, so anyone can enter");
    /* All who come through Tor share one address, and a full room may arrive at once. */
    if (args_has(args, "tor") && !args_has(args, "max-logins"))
        options.login_rate += ONION_LOGIN_RATE_EACH * daemon->options.limits.of[LIMIT_MEMBERS];
    options.password = password;
    daemon->context = classic_relay_new(daemon->base, daemon->server, &options);
    free_wiped(password, strlen(password));

    char *where = url_authority(url.host, url.port);
    err = server_listen(daemon->server, where, why);
    free(where);
    return err ? err : daemon_settle(daemon, args, why);
}

static void print_how_to_reach(const struct daemon *daemon)
{
    struct url url = server_url(daemon->server);
    char *authority = url_authority(url.host, url.port);
    char *command = classic_args_command(&url, url.has_pin);

    printf("listening on http%s://%s\n", url.tls ? "s" : "", authority);
    printf("admin token: %s\n", classic_relay_admin_token(daemon->context));
    printf("to enter: %s\n", command);
    fflush(stdout);
    free(authority);
    free(command);
}

static void drain(struct daemon *daemon)
{
    server_drain(daemon->server, WS_CLOSE_GOING_AWAY, "it is shutting down", DRAIN_MS, daemon_stop,
                 daemon);
}

static int run(const struct args *args)
{
    struct daemon daemon = {{limits_public()}, drain};
    struct serve_tor tor = {0};
    struct why why;
    enum err err = start(&daemon, args, &why);

    if (!err && !(err = serve_tor_open(&tor, &daemon, args, &why))) {
        print_how_to_reach(&daemon);
        daemon_run(&daemon, args);
        err = tor.err;
        why = tor.why;
    }
    serve_tor_close(&tor);
    daemon_close(&daemon);
    classic_relay_free(daemon.context);
    return daemon_end(&daemon, err, &why);
}

const struct subcommand serve_subcommand = {
    .name = "serve",
    .operands = "HOST PORT",
    .summary = "serve a classic room, for hack-house's programs and ours",
    .min_operands = 2,
    .max_operands = 2,
    .flags = {flags, serve_tor_flags, daemon_flags, relay_server_flags},
    .run = run,
};
