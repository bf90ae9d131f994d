/* daemon.h: what every subcommand that runs a relay in a process of its own does, in order:
 *
 *     daemon_begin, routes on its server, server_listen, daemon_settle, daemon_run
 *
 * and daemon_end whatever happened. */
#pragma once
#include "cli/subcommand.h"
#include "relay/server.h"

extern const struct flag daemon_flags[];

struct daemon {
    /* Set these three, and zero the rest. */
    /* Its limits before the flags change them, and maybe a certificate, which it takes over. */
    struct server_options options;
    /* Sends the members away, then calls daemon_stop. */
    void (*drain)(struct daemon *daemon);
    void *context;

    struct event_base *base;
    struct server *server;
    struct event *signals[3];
    bool lowered_connections, draining;
};

/* The loop, the limits, the certificate and the server. It keeps `spare` descriptors free. */
enum err daemon_begin(struct daemon *daemon, const struct args *args, uint64_t spare,
                      struct why *why);
/* Once the ports are open: gives up privileges, and catches SIGTERM, SIGINT and SIGHUP. */
enum err daemon_settle(struct daemon *daemon, const struct args *args, struct why *why);
/* Logs what an operator should know, and serves until daemon_stop. */
void daemon_run(struct daemon *daemon, const struct args *args);
void daemon_stop(void *daemon);
/* Frees the server. What has routes on it goes next, and then the rest with daemon_end. */
void daemon_close(struct daemon *daemon);
/* Prints the failure if there is one, and returns the exit status. */
int daemon_end(struct daemon *daemon, enum err err, const struct why *why);

/* Prints the server's URL on standard output, through a format with one %s. */
void daemon_print_url(const struct server *server, const char *format);
