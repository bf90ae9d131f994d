/* hackhouse relay: a sealed relay in a process of its own. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "cli/relay_flags.h"
#include "relay/relay.h"
#include "wire/sealed/door.h"

#define DEFAULT_LISTEN ":8443"
#define TOKEN_VARIABLE "HACKHOUSE_RELAY_TOKEN"
#define KEPT_CERTIFICATE "self-signed.pem"
#define TOKEN_FILE_MAX 4096
#define NAMES_MAX 16
#define METRICS_CONNECTIONS 16

struct service {
    struct daemon daemon;
    struct server *metrics_server;
    struct relay *relay;
    struct why not_kept; /* empty unless the certificate will be lost at a restart */
};

static const struct flag flags[] = {
    {"listen", "ADDR:PORT", "where to listen; port 0 picks a free one (" DEFAULT_LISTEN ")"},
    {"state", "DIR", "where a self-signed certificate is kept (~/.local/state/hackhouse/relay)"},
    {"token-file", "FILE", "opening a room takes this token ($" TOKEN_VARIABLE ")"},
    {"public-name", "HOST:PORT", "refuse members who were given any other name; may be repeated"},
    {"metrics", "ADDR:PORT", "serve Prometheus metrics there, as /metrics"},
    {0},
};

/* Invites pin a self-signed certificate, so it has to outlive the process. Where the usual folder
 * cannot be written, as in a read-only container, the relay makes do with one in memory. */
static enum err keep_certificate(struct service *service, const struct args *args, struct why *why)
{
    const char *chosen = args_text(args, "state", NULL);

    if (args_has(args, "cert") || args_has(args, "key") || args_has(args, "no-tls"))
        return ERR_OK;
    if (chosen && !*chosen)
        return fail_with(why, ERR_USAGE, "--state takes a folder");
    char *folder = chosen ? file_expand_home(chosen) : file_state_path("relay");
    char *path = xasprintf("%s/" KEPT_CERTIFICATE, folder);
    enum err err = file_make_folders(folder, 0700, why);

    if (!err)
        err = tls_server_keep(path, &service->daemon.options.tls, why);
    if (err && access(path, F_OK) == 0) {
        why_write(why, "%s; restore it, or delete it and hand out the new URL", why->text);
    } else if (err && chosen) {
        why_write(why, "%s; give --state a folder that this user can write", why->text);
    } else if (err) {
        service->not_kept = *why;
        err = ERR_OK;
    }
    free(path);
    free(folder);
    return err;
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

static enum err start_relay(struct service *service, const struct args *args, struct why *why)
{
    struct url names[NAMES_MAX];
    struct relay_options options = {.names = names};
    struct buf token = {0};
    enum err err = read_token(args, &token, why);

    if (!err)
        err = read_names(args, names, &options.name_count, why);
    if (!err) {
        options.token = token.len ? buf_text(&token) : NULL;
        service->relay = relay_new(service->daemon.base, service->daemon.server, &options);
        err = server_listen(service->daemon.server, args_text(args, "listen", DEFAULT_LISTEN), why);
    }
    buf_free_wiped(&token);
    return err;
}

static void answer_metrics(void *context, struct request *request)
{
    const struct service *service = context;
    struct buf text = {0};

    server_write_metrics(service->daemon.server, &text);
    relay_write_metrics(service->relay, &text);
    request_respond(request, &(struct response){200, "text/plain; version=0.0.4; charset=utf-8",
                                                .body = buf_span(&text)});
    buf_free(&text);
}

static enum err start_metrics(struct service *service, const char *where, struct why *why)
{
    struct server_options options = {.limits = limits_public()};

    options.limits.of[LIMIT_CONNECTIONS] = METRICS_CONNECTIONS;
    service->metrics_server = server_new(service->daemon.base, &options);
    server_route(service->metrics_server, "GET", "/metrics", answer_metrics, service);
    return server_listen(service->metrics_server, where, why);
}

static void drain(struct daemon *daemon)
{
    struct service *service = daemon->context;

    relay_shut_down(service->relay, RELAY_RESTARTING, daemon_stop, daemon);
}

static int run(const struct args *args)
{
    struct service service = {.daemon = {{limits_public()}, drain, &service}};
    struct daemon *daemon = &service.daemon;
    const char *metrics = args_text(args, "metrics", NULL);
    struct why why;
    enum err err = keep_certificate(&service, args, &why);

    if (!err)
        err = daemon_begin(daemon, args, METRICS_CONNECTIONS + SERVER_UNWANTED_MAX, &why);
    if (!err)
        err = start_relay(&service, args, &why);
    if (!err && metrics)
        err = start_metrics(&service, metrics, &why);
    if (!err && !(err = daemon_settle(daemon, args, &why))) {
        daemon_print_url(daemon->server, "listening on %s\n");
        if (metrics)
            daemon_print_url(service.metrics_server, "metrics on %s/metrics\n");
        if (*service.not_kept.text)
            server_log(daemon->server, "%s; without --state DIR, a restart ends every invite",
                       service.not_kept.text);
        daemon_run(daemon, args);
    }
    server_free(service.metrics_server);
    daemon_close(daemon);
    relay_free(service.relay);
    return daemon_end(daemon, err, &why);
}

const struct subcommand relay_subcommand = {
    .name = "relay",
    .operands = "",
    .summary = "serve sealed rooms",
    .flags = {flags, daemon_flags, relay_room_flags, relay_server_flags},
    .run = run,
    .calls_nobody = true,
};
