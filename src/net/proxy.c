#include "net/proxy.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/address.h"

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
                      : named.host[0] && url_is_under(target, named.host);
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

const char *proxy_variable(const struct url *target)
{
    /* A CGI caller can set HTTP_PROXY with a header, so, like curl, we do not read it. */
    const char *variable = target->tls ? pick_variable("https_proxy", "HTTPS_PROXY")
                                       : pick_variable("http_proxy", NULL);
    const char *bypass = pick_variable("no_proxy", "NO_PROXY");

    if (url_is_this_machine(target) || (bypass && proxy_is_bypassed(getenv(bypass), target)))
        return NULL;
    return variable ? variable : pick_variable("all_proxy", "ALL_PROXY");
}

/* No message quotes the value, which may hold a password. */
enum err proxy_read(const char *variable, struct proxy *out, struct why *why)
{
    /* Not https://, whose TLS would stay inside libcurl when we take the socket. */
    static const char *const schemes[] = {"http://", "socks5://", "socks5h://", "socks4://",
                                          "socks4a://"};
    const char *set = getenv(variable), *value = set ? set : "", *mark = strstr(value, "://");

    *out = (struct proxy){.scheme = mark ? NULL : schemes[0], .url.port = PROXY_PORT};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        if (strncasecmp(value, schemes[i], strlen(schemes[i])) == 0)
            out->scheme = schemes[i];
    }
    if (!out->scheme)
        return fail_with(why, ERR_USAGE,
                         "$%s names a kind of proxy that hackhouse cannot use; give an http:// or "
                         "socks5h:// one, or list the relay in no_proxy",
                         variable);
    const char *rest = mark ? mark + 3 : value, *at = strrchr(rest, '@');
    struct span authority = span_text(at ? at + 1 : rest);

    if (url_parse_authority(text_trim(span_take(&authority, '/')), &out->url, NULL) ||
        !out->url.host[0])
        return fail_with(why, ERR_USAGE,
                         "$%s is not a proxy's URL; write %s[USER:PASSWORD@]HOST:PORT", variable,
                         out->scheme);
    out->login = span_of(rest, at ? (size_t)(at - rest) : 0);
    return ERR_OK;
}
