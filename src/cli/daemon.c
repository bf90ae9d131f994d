#include "cli/daemon.h"

#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/relay_flags.h"
#include "relay/privilege.h"

/* Standard streams, the loop, a listener and its spares, a certificate being read. */
#define OWN_DESCRIPTORS (16 + SERVER_UNWANTED_MAX)

const struct flag daemon_flags[] = {
    {"cert", "FILE", "a PEM certificate chain, read again on SIGHUP (a self-signed one)"},
    {"key", "FILE", "its private key"},
    {"no-tls", NULL, "speak plain HTTP, behind a proxy that does TLS"},
    {"user", "NAME", "become this user once the ports are open"},
    {0},
};

/* A line is dropped if nobody is reading the log, since every room would wait for it. */
static void write_log(void *context UNUSED, const char *line)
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
    if (args_has(args, "no-tls") || *out)
        return ERR_OK;
    return cert ? tls_server_load(cert, key, out, why) : tls_server_generate(NULL, out, why);
}

/* A relay that meets its own limit can say so; one that meets the system's hardly can. Returns
 * whether it had to lower the limit. */
static bool fit_descriptors(struct limits *limits, uint64_t own)
{
    uint64_t *connections = &limits->of[LIMIT_CONNECTIONS];
    uint64_t descriptors = privilege_raise_descriptors(*connections + own);

    if (descriptors >= *connections + own)
        return false;
    *connections = MIN(*connections, descriptors - MIN(own, descriptors / 2));
    return true;
}

enum err daemon_begin(struct daemon *daemon, const struct args *args, uint64_t spare,
                      struct why *why)
{
    enum err err = relay_flags_read(args, &daemon->options, why);

    if (!err)
        err = choose_tls(args, &daemon->options.tls, why);
    if (err)
        return err;
    daemon->lowered_connections = fit_descriptors(&daemon->options.limits, OWN_DESCRIPTORS + spare);
    daemon->options.log = write_log;
    daemon->base = event_base_new();
    daemon->server = server_new(daemon->base, &daemon->options);
    return ERR_OK;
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

static void on_signal(evutil_socket_t number, short what UNUSED, void *context)
{
    struct daemon *daemon = context;

    if (number == SIGHUP) {
        reload(daemon);
    } else if (daemon->draining) {
        daemon_stop(daemon);
    } else {
        daemon->draining = true;
        server_log(daemon->server, "draining, then stopping");
        daemon->drain(daemon);
    }
}

enum err daemon_settle(struct daemon *daemon, const struct args *args, struct why *why)
{
    static const int numbers[COUNT(daemon->signals)] = {SIGTERM, SIGINT, SIGHUP};
    enum err err = privilege_drop(args_text(args, "user", NULL), why);

    for (size_t i = 0; !err && i < COUNT(numbers); i++) {
        daemon->signals[i] = evsignal_new(daemon->base, numbers[i], on_signal, daemon);
        event_add(daemon->signals[i], NULL);
    }
    return err;
}

void daemon_run(struct daemon *daemon, const struct args *args)
{
    const char *key = args_text(args, "key", NULL);

    if (daemon->lowered_connections)
        server_log(daemon->server,
                   "there are descriptors for %ju connections only; raise 'ulimit -Hn' for more",
                   (uintmax_t)daemon->options.limits.of[LIMIT_CONNECTIONS]);
    if (geteuid() == 0)
        server_log(daemon->server, "running as root; --user NAME gives that up");
    if (key && access(key, R_OK) != 0)
        server_log(daemon->server, "SIGHUP will not work: this user cannot read %s", key);
    event_base_dispatch(daemon->base);
}

void daemon_stop(void *daemon)
{
    event_base_loopbreak(((struct daemon *)daemon)->base);
}

void daemon_close(struct daemon *daemon)
{
    server_free(daemon->server);
    daemon->server = NULL;
}

int daemon_end(struct daemon *daemon, enum err err, const struct why *why)
{
    for (size_t i = 0; i < COUNT(daemon->signals) && daemon->signals[i]; i++)
        event_free(daemon->signals[i]);
    tls_server_free(daemon->options.tls);
    free((void *)daemon->options.trusted_proxies);
    if (daemon->base)
        event_base_free(daemon->base);
    return err ? subcommand_fail(err, why) : EXIT_DONE;
}

void daemon_print_url(const struct server *server, const char *format)
{
    struct url url = server_url(server);
    char *text = url_format(&url);

    printf(format, text);
    fflush(stdout);
    free(text);
}
