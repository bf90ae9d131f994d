/* route.h: one way in from outside, kept open. It starts the row's program, takes an address only
 * once that has led back to this relay, tries it again every minute, and restarts what has died. */
#pragma once
#include "route/table.h"

struct event_base;
struct route;

/* Strings and the row must outlive the route. Callbacks come from the loop, and may free it. */
struct route_options {
    const struct route_row *row;
    /* The relay's port on 127.0.0.1; and its TLS, for a route that passes that through. */
    struct url relay;
    /* A WebSocket to `proof_path` at this relay, and no other, gets `proof` as its message. */
    const char *proof_path, *proof;
    const char *ca_file;  /* may be NULL */
    uint16_t former_port; /* to ask the user's own ssh host for, before taking any; or 0 */

    void *context;
    /* It works: at first, after `down`, or at a new address. */
    void (*up)(void *context, const struct url *url);
    /* It has failed, and goes on trying unless it is freed. Not repeated for the same cause. */
    void (*down)(void *context, enum err err, const struct why *why);
};

struct route *route_open(struct event_base *base, const struct route_options *options);
/* Ends its program. */
void route_free(struct route *route);
