/* proxy.h: which HTTP proxy, if any, leads to a relay. The rules are in docs/relay.md. */
#pragma once
#include "net/url.h"

struct proxy {
    const char *variable; /* the one that named it; NULL for a direct connection */
    struct url url;
    char *credentials; /* in base64, for Proxy-Authorization; may be NULL */
};

/* From the environment. ERR_USAGE if the variable names no HTTP proxy. */
enum err proxy_choose(const struct url *target, struct proxy *out, struct why *why);
void proxy_clear(struct proxy *proxy);

/* Whether a no_proxy list covers the target. */
bool proxy_is_bypassed(const char *no_proxy, const struct url *target);
