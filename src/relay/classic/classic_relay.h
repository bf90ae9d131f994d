/* classic_relay.h: one classic room on a server: hack-house's routes and messages. It never derives
 * the room's key, and does not look inside a token. */
#pragma once
#include "relay/server.h"

struct classic_relay;

/* The server's limits give the room's size and its history. */
struct classic_relay_options {
    const char *password; /* only its verifier is kept */
    uint64_t login_rate;  /* requests a minute from one address; 0 for no limit */
    uint64_t login_ms;    /* for each step of a login */
    uint64_t token_max;
};

struct classic_relay *classic_relay_new(struct event_base *base, struct server *server,
                                        const struct classic_relay_options *options);
/* After server_free. */
void classic_relay_free(struct classic_relay *relay);

/* What DELETE /clear takes. */
const char *classic_relay_admin_token(const struct classic_relay *relay);
