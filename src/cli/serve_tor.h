/* serve_tor.h: `serve --tor`, an onion service made by a Tor that runs already, as hack-house's. */
#pragma once
#include "cli/daemon.h"
#include "route/route.h"

extern const struct flag serve_tor_flags[];

/* Start from {0}. */
struct serve_tor {
    struct daemon *daemon;
    struct route_row row;
    struct route *route;
    bool has_worked;
    /* If it never works, the daemon is stopped with these. */
    enum err err;
    struct why why;
};

/* Before listening at `url`. */
enum err serve_tor_check(const struct args *args, const struct url *url, struct why *why);
/* After that. Does nothing without --tor. */
enum err serve_tor_open(struct serve_tor *tor, struct daemon *daemon, const struct args *args,
                        struct why *why);
void serve_tor_close(struct serve_tor *tor);
