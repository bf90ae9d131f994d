#include "net/proxy.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/resolve.h"

#define PROXY_PORT 1080 /* as curl assumes */
#define LIST_SEPARATORS ", \t"

/* The first that is set and not empty; `upper` may be NULL. */
static const char *pick_variable(const char *lower, const char *upper)
{
    const char *value = getenv(lower);

    if (value && *value)
        return lower;
    value = upper ? getenv(upper) : NULL;
    return value && *value ? upper : NULL;
}

static bool entry_covers(const char *entry, const struct url *target)
{
    struct address_range range;
    struct address address;
    struct url named = {.port = target->port};
    bool is_address = address_parse(target->host, &address);

    if (strcmp(entry, "*") == 0)
        return true;
    if (address_range_parse(entry, &range))
        return is_address && address_range_holds(&range, &address);
    entry += strspn(entry, "*.");
    if (url_parse_authority(span_text(entry), &named, NULL) || named.port != target->port)
        return false;
    return is_address ? strcmp(named.host, target->host) == 0
                      : named.host[0] && resolve_is_under(target->host, named.host);
}

bool proxy_is_bypassed(const char *no_proxy, const struct url *target)
{
    char *list = xstrdup(no_proxy), *rest = NULL;
    char *entry = strtok_r(list, LIST_SEPARATORS, &rest);

    while (entry && !entry_covers(entry, target))
        entry = strtok_r(NULL, LIST_SEPARATORS, &rest);
    bool bypassed = entry != NULL;

    free(list);
    return bypassed;
}

static char *encode_credentials(struct span escaped)
{
    struct buf plain = {0};

    buf_reserve(&plain, escaped.len + 1);
    url_unescape(escaped, &plain);
    if (!memchr(plain.data, ':', plain.len))
        buf_put_u8(&plain, ':');
    char *encoded = text_base64(buf_span(&plain));
    buf_free_wiped(&plain);
    return encoded;
}

/* No message quotes the value, which may hold a password. */
static enum err parse_proxy(const char *value, struct proxy *proxy, struct why *why)
{
    if (strncasecmp(value, "http://", 7) == 0)
        value += 7;
    else if (strstr(value, "://"))
        return fail_with(why, ERR_USAGE,
                         "$%s names a kind of proxy that hackhouse cannot use; give an http:// "
                         "one, or list the relay in no_proxy",
                         proxy->variable);
    const char *at = strrchr(value, '@');
    const char *authority = at ? at + 1 : value;

    proxy->url.port = PROXY_PORT;
    if (url_parse_authority(text_trim(span_of(authority, strcspn(authority, "/"))), &proxy->url,
                            NULL) ||
        !proxy->url.host[0])
        return fail_with(why, ERR_USAGE,
                         "$%s is not a proxy's URL; write http://[USER:PASSWORD@]HOST:PORT",
                         proxy->variable);
    if (at)
        proxy->credentials = encode_credentials(span_of(value, (size_t)(at - value)));
    return ERR_OK;
}

static bool is_this_machine(const char *host)
{
    struct address address;

    return address_parse(host, &address)
               ? address_is_loopback(&address) || address_is_wildcard(&address)
               : resolve_is_under(host, "localhost");
}

enum err proxy_choose(const struct url *target, struct proxy *out, struct why *why)
{
    /* A CGI caller can set HTTP_PROXY with a header, so, like curl, we do not read it. */
    const char *variable = target->tls ? pick_variable("https_proxy", "HTTPS_PROXY")
                                       : pick_variable("http_proxy", NULL);
    const char *bypass = pick_variable("no_proxy", "NO_PROXY");
    const char *value = variable ? getenv(variable) : NULL;

    *out = (struct proxy){0};
    if (!value || is_this_machine(target->host) ||
        (bypass && proxy_is_bypassed(getenv(bypass), target)))
        return ERR_OK;
    out->variable = variable;
    return parse_proxy(value, out, why);
}

void proxy_clear(struct proxy *proxy)
{
    if (proxy->credentials)
        free_wiped(proxy->credentials, strlen(proxy->credentials));
    *proxy = (struct proxy){0};
}
