/* opener.h: what route.c and the two ways of opening a route share. */
#pragma once
#include "route/route.h"

/* What an opener keeps from one start to the next, so that the address can stay the same. */
struct opener_memory {
    uint16_t port;
    int port_refusals;
    bool is_port_a_wish; /* it is from an earlier run, and has yet to work in this one */
    char onion_key[128];
};

/* Borrowed until the opener is freed. Callbacks come from the loop, and must not free it. */
struct opener_setup {
    struct event_base *base;
    const struct route_row *row;
    uint16_t relay_port;
    struct opener_memory *memory;

    void *context;
    /* This may lead to the relay. `tor_socks` is the Tor to try it through, or NULL. */
    void (*found)(void *context, const struct url *url, const char *tor_socks);
    void (*ended)(void *context, enum err err, const struct why *why);
};

struct opener_ops {
    /* `*out` must be freed even after a failure. */
    enum err (*start)(const struct opener_setup *setup, void **out, struct why *why);
    /* For a route that has run out of time. `failure` is of its addresses; NULL if it gave none. */
    enum err (*explain_wait)(const void *opener, const char *failure, struct why *why);
    void (*free)(void *opener);
};

extern const struct opener_ops program_opener, onion_opener;

struct process;
struct process_events;
struct words;

/* Adds the row's command. */
void opener_add_command(const struct opener_setup *setup, struct words *argv);
/* Starts a child that cannot outlive this process, and nor can its temporary `folder`. That and
 * `more_env` may be NULL. */
enum err opener_run(const struct opener_setup *setup, const struct words *argv, const char *folder,
                    const char *const *more_env, const struct process_events *events, void *context,
                    struct process **out, struct why *why);
