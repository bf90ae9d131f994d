/* hackhouse relay: a sealed relay in a process of its own. */
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/relay_flags.h"
#include "cli/subcommands.h"
#include "relay/privilege.h"
#include "relay/relay.h"
#include "wire/sealed/door.h"

#define DEFAULT_LISTEN ":8443"
#define TOKEN_VARIABLE "HACKHOUSE_RELAY_TOKEN"
#define TOKEN_FILE_MAX 4096
#define NAMES_MAX 16
#define METRICS_CONNECTIONS 16
/* Standard streams, the loop, two listeners and their spares, a certificate being read. */
#define OWN_DESCRIPTORS (16 + METRICS_CONNECTIONS + 2 * SERVER_UNWANTED_MAX)

static const int caught_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    struct event_base *base;
    struct server_options options;
    struct server *server, *metrics_server;
    struct relay *relay;
    struct event *signals[COUNT(caught_signals)];
    bool draining;
};

static const struct flag flags[] = {
    {"listen", "ADDR:PORT", "where to listen; port 0 picks a free one (" DEFAULT_LISTEN ")"},
    {"cert", "FILE", "a PEM certificate chain, read again on SIGHUP (a new self-signed one)"},
    {"key", "FILE", "its private key"},
    {"no-tls", NULL, "speak plain HTTP, behind a proxy that does TLS"},
    {"token-file", "FILE", "opening a room takes this token ($" TOKEN_VARIABLE ")"},
    {"public-name", "HOST:PORT", "refuse members who were given any other name; may be repeated"},
    {"metrics", "ADDR:PORT", "serve Prometheus metrics there, as /metrics"},
    {"user", "NAME", "become this user once the ports are open"},
    {0},
};

/* A line is dropped if nobody is reading the log, since every room would wait for it. */
static void write_log(void *ctx UNUSED, const char *line)
{
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) == 1)
        fprintf(stderr, "hackhouse relay: %s\n", line);
}

static enum err choose_tls(const struct args *args, struct tls_server **out, struct why *why)
{
    const char *cert = args_text(args, "cert", NULL), *key = args_text(args, "key", NULL);

    if (args_has(args, "no-tls") && (cert || key))
        return fail_with(why, ERR_USAGE, "give --cert and --key, or --no-tls, but not both");
    if (!cert != !key)
        return fail_with(why, ERR_USAGE, "--cert and --key go together; they may name one file");
    if (args_has(args, "no-tls"))
        return ERR_OK;
    return cert ? tls_server_load(cert, key, out, why) : tls_server_generate(NULL, out, why);
}

/* Leaves `token` empty if there is none. */
static enum err read_token(const struct args *args, struct buf *token, struct why *why)
{
    const char *path = args_text(args, "token-file", NULL), *variable = getenv(TOKEN_VARIABLE);
    struct buf raw = {0};
    enum err err = path ? file_read(path, TOKEN_FILE_MAX, &raw, why) : ERR_OK;

    if (!path && variable)
        buf_put_text(&raw, variable);
    struct span text = text_trim(text_skip_bom(buf_span(&raw)));

    if (!err && (path || variable) &&
        (!text.len || text.len > DOOR_TOKEN_MAX || !utf8_is_valid(text) ||
         memchr(text.data, '\n', text.len) || memchr(text.data, '\0', text.len)))
        err = fail_with(why, ERR_USAGE,
                        "%s must hold one line of UTF-8, of 1 to %d bytes; make a token with "
                        "'openssl rand -hex 16'",
                        path ? path : "$" TOKEN_VARIABLE, DOOR_TOKEN_MAX);
    buf_reserve(token, text.len + 1);
    buf_put_span(token, text);
    buf_free_wiped(&raw);
    return err;
}

static enum err read_names(const struct args *args, struct url names[NAMES_MAX], size_t *count,
                           struct why *why)
{
    const char *text;

    for (*count = 0; (text = args_nth(args, "public-name", (int)*count)); ++*count) {
        if (*count == NAMES_MAX)
            return fail_with(why, ERR_USAGE, "give --public-name at most %d times", NAMES_MAX);
        struct url *name = &names[*count];

        *name = (struct url){.port = 443};
        if (url_parse_authority(span_text(text), name, NULL) || !name->host[0])
            return fail_with(why, ERR_USAGE, "--public-name takes HOST or HOST:PORT, not '%s'",
                             text);
    }
    return ERR_OK;
}

static enum err start_relay(struct daemon *daemon, const struct args *args, struct why *why)
{
    struct url names[NAMES_MAX];
    struct relay_options options = {.names = names};
    struct buf token = {0};
    enum err err = read_token(args, &token, why);

    if (!err)
        err = read_names(args, names, &options.name_count, why);
    if (!err) {
        options.token = token.len ? buf_text(&token) : NULL;
        daemon->server = server_new(daemon->base, &daemon->options);
        daemon->relay = relay_new(daemon->base, daemon->server, &options);
        err = server_listen(daemon->server, args_text(args, "listen", DEFAULT_LISTEN), why);
    }
    buf_free_wiped(&token);
    return err;
}

static void answer_metrics(void *ctx, struct request *request)
{
    const struct daemon *daemon = ctx;
    struct buf text = {0};

    server_write_metrics(daemon->server, &text);
    relay_write_metrics(daemon->relay, &text);
    request_respond(request, &(struct response){200, "text/plain; version=0.0.4; charset=utf-8",
                                                .body = buf_span(&text)});
    buf_free(&text);
}

static enum err start_metrics(struct daemon *daemon, const char *where, struct why *why)
{
    struct server_options options = {limits_public()};

    options.limits.of[LIMIT_CONNECTIONS] = METRICS_CONNECTIONS;
    daemon->metrics_server = server_new(daemon->base, &options);
    server_route(daemon->metrics_server, "GET", "/metrics", answer_metrics, daemon);
    return server_listen(daemon->metrics_server, where, why);
}

static void print_url(const struct server *server, const char *format)
{
    struct url url = server_url(server);
    char *text = url_format(&url);

    printf(format, text);
    fflush(stdout);
    free(text);
}

static void reload(struct daemon *daemon)
{
    struct tls_server *tls = daemon->options.tls;
    struct why why;

    if (!tls)
        server_log(daemon->server, "there is no certificate to read again");
    else if (tls_server_reload(tls, &why))
        server_log(daemon->server, "keeping the old certificate: %s", why.text);
    else
        server_log(daemon->server, "the certificate's SHA-256 is now %s",
                   tls_server_fingerprint(tls));
}

static void stop(void *ctx)
{
    struct daemon *daemon = ctx;

    event_base_loopbreak(daemon->base);
}

static void on_signal(evutil_socket_t number, short what UNUSED, void *arg)
{
    struct daemon *daemon = arg;

    if (number == SIGHUP) {
        reload(daemon);
    } else if (daemon->draining) {
        stop(daemon);
    } else {
        daemon->draining = true;
        server_log(daemon->server, "draining, then stopping");
        relay_shut_down(daemon->relay, RELAY_RESTARTING, stop, daemon);
    }
}

/* A relay that meets its own limit can say so; one that meets the system's hardly can. Returns
 * whether it had to lower the limit. */
static bool fit_descriptors(struct limits *limits)
{
    uint64_t *connections = &limits->of[LIMIT_CONNECTIONS];
    uint64_t descriptors = privilege_raise_descriptors(*connections + OWN_DESCRIPTORS);

    if (descriptors >= *connections + OWN_DESCRIPTORS)
        return false;
    *connections = MIN(*connections, descriptors - MIN(OWN_DESCRIPTORS, descriptors / 2));
    return true;
}

static void warn(struct daemon *daemon, const struct args *args, bool lowered_connections)
{
    const char *key = args_text(args, "key", NULL);

    if (lowered_connections)
        server_log(daemon->server,
                   "there are descriptors for %ju connections only; raise 'ulimit -Hn' for more",
                   (uintmax_t)daemon->options.limits.of[LIMIT_CONNECTIONS]);
    if (geteuid() == 0)
        server_log(daemon->server, "running as root; --user NAME gives that up");
    if (key && access(key, R_OK) != 0)
        server_log(daemon->server, "SIGHUP will not work: this user cannot read %s", key);
}

static enum err start(struct daemon *daemon, const struct args *args, struct why *why)
{
    const char *metrics = args_text(args, "metrics", NULL);
    enum err err = relay_flags_read(args, &daemon->options, why);
    bool lowered_connections = !err && fit_descriptors(&daemon->options.limits);

    if (!err)
        err = choose_tls(args, &daemon->options.tls, why);
    if (!err)
        err = start_relay(daemon, args, why);
    if (!err && metrics)
        err = start_metrics(daemon, metrics, why);
    if (!err)
        err = privilege_drop(args_text(args, "user", NULL), why);
    if (err)
        return err;
    for (size_t i = 0; i < COUNT(caught_signals); i++) {
        daemon->signals[i] = evsignal_new(daemon->base, caught_signals[i], on_signal, daemon);
        event_add(daemon->signals[i], NULL);
    }
    print_url(daemon->server, "listening on %s\n");
    if (metrics)
        print_url(daemon->metrics_server, "metrics on %s/metrics\n");
    warn(daemon, args, lowered_connections);
    return ERR_OK;
}

static int run(const struct args *args)
{
    struct daemon daemon = {
        .base = event_base_new(),
        .options = {limits_public(), .log = write_log},
    };
    struct why why;
    enum err err = start(&daemon, args, &why);

    if (!err)
        event_base_dispatch(daemon.base);
    for (size_t i = 0; i < COUNT(daemon.signals) && daemon.signals[i]; i++)
        event_free(daemon.signals[i]);
    server_free(daemon.metrics_server);
    server_free(daemon.server);
    relay_free(daemon.relay);
    tls_server_free(daemon.options.tls);
    free((void *)daemon.options.trusted_proxies);
    event_base_free(daemon.base);
    return err ? subcommand_fail(err, &why) : EXIT_DONE;
}

const struct subcommand relay_subcommand = {
    .name = "relay",
    .operands = "",
    .summary = "serve sealed rooms",
    .flags = {flags, relay_server_flags},
    .run = run,
};
