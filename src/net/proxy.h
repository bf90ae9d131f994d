/* proxy.h: which proxy, if any, leads to a relay or a model. The rules are in docs/relay.md. */
#pragma once
#include "net/url.h"

struct proxy {
    const char *scheme; /* as libcurl spells it */
    struct url url;
    struct span login; /* USER:PASSWORD with %XX escapes, in the environment; may be empty */
};

/* The environment variable that names the proxy; NULL for a direct connection. */
const char *proxy_variable(const struct url *target);
/* ERR_USAGE unless the variable names a proxy that can carry a connection to a relay. */
enum err proxy_read(const char *variable, struct proxy *out, struct why *why);

/* Whether a no_proxy list covers the target. */
bool proxy_is_bypassed(const char *no_proxy, const struct url *target);
