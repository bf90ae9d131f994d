#include "net/url.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/address.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_"

static const struct {
    const char *start;
    bool tls;
} schemes[] = {{"https://", true}, {"http://", false}, {"wss://", true}, {"ws://", false}};

static enum err set_host(struct url *url, const char *host, struct why *why)
{
    struct address address;
    size_t len = strlen(host);

    if (len > URL_HOST_MAX)
        return fail_with(why, ERR_USAGE, "a host name has at most %d characters", URL_HOST_MAX);
    for (size_t i = 0; i <= len; i++)
        url->host[i] = (char)tolower((unsigned char)host[i]);
    if (strchr(host, ':') ? !address_parse(host, &address)
                          : strspn(url->host, NAME_CHARACTERS) != len)
        return fail_with(why, ERR_USAGE,
                         "'%s' is not a host name or address; write HOST:PORT or [IPV6]:PORT",
                         host);
    return ERR_OK;
}

enum err url_parse_authority(struct span text, struct url *url, struct why *why)
{
    struct buf copy = {0};
    enum err err = ERR_OK;
    uint64_t number = url->port;

    buf_put_span(&copy, text);
    char *all = buf_take_text(&copy);
    char *host = all;
    char *port = strchr(all, ':');

    if (strlen(all) != text.len) {
        err = fail_with(why, ERR_USAGE, "an address cannot hold a NUL");
    } else if (all[0] == '[') {
        char *end = strchr(all, ']');

        if (end && port && port < end && (!end[1] || end[1] == ':')) {
            host++;
            *end = '\0';
            port = end[1] ? end + 2 : NULL;
        } else {
            err = fail_with(why, ERR_USAGE, "'%s' is not an address; write [IPV6]:PORT", all);
        }
    } else if (port && port == strrchr(all, ':')) {
        *port++ = '\0';
    } else {
        port = NULL;
    }
    if (!err)
        err = set_host(url, host, why);
    if (!err && port && !text_to_number(port, 0, UINT16_MAX, &number))
        err = fail_with(why, ERR_USAGE, "'%s' is not a port; use a number up to 65535", port);
    url->port = (uint16_t)number;
    free(all);
    return err;
}

static enum err set_prefix(struct url *url, struct span path, struct why *why)
{
    while (path.len && path.data[path.len - 1] == '/')
        path.len--;
    if (path.len > URL_PREFIX_MAX)
        return fail_with(why, ERR_USAGE, "a relay's path has at most %d characters",
                         URL_PREFIX_MAX);
    for (size_t i = 0; i < path.len; i++) {
        if (path.data[i] <= ' ' || path.data[i] > '~' || path.data[i] == '?')
            return fail_with(why, ERR_USAGE,
                             "a relay's path cannot hold spaces, a query or non-ASCII letters; "
                             "write them as %%XX");
        url->prefix[i] = (char)path.data[i];
    }
    return ERR_OK;
}

static enum err set_pin(struct url *url, const char *fragment, struct why *why)
{
    if (strncmp(fragment, "#pin=", 5) != 0)
        return fail_with(
            why, ERR_USAGE,
            "only #pin=… may follow a relay's URL; for an invite, use 'hackhouse join'");
    if (strlen(fragment + 5) != 2 * sizeof url->pin ||
        sodium_hex2bin(url->pin, sizeof url->pin, fragment + 5, 2 * sizeof url->pin, NULL, NULL,
                       NULL) != 0)
        return fail_with(why, ERR_USAGE,
                         "the pin is not %d hex digits; copy the relay's whole URL again",
                         2 * URL_PIN_BYTES);
    if (!url->tls)
        return fail_with(why, ERR_USAGE, "a pin needs TLS; write https://, or leave the pin out");
    url->has_pin = true;
    return ERR_OK;
}

static enum err parse_trimmed(const char *text, struct url *url, struct why *why)
{
    const char *rest = NULL;

    for (size_t i = 0; i < COUNT(schemes) && !rest; i++) {
        if (strncasecmp(text, schemes[i].start, strlen(schemes[i].start)) == 0) {
            rest = text + strlen(schemes[i].start);
            url->tls = schemes[i].tls;
        }
    }
    if (!rest)
        return fail_with(why, ERR_USAGE,
                         "'%.*s' is not a relay's URL; write https://HOST[:PORT], or http:// for "
                         "one without TLS",
                         (int)strcspn(text, "#"), text);
    url->port = url->tls ? 443 : 80;

    const char *path = rest + strcspn(rest, "/#");
    const char *fragment = path + strcspn(path, "#");
    enum err err = url_parse_authority(span_of(rest, (size_t)(path - rest)), url, why);

    if (!err && (!url->host[0] || !url->port))
        err = fail_with(why, ERR_USAGE, "a relay's URL needs a host, and a port other than 0");
    if (!err)
        err = set_prefix(url, span_of(path, (size_t)(fragment - path)), why);
    if (!err && *fragment)
        err = set_pin(url, fragment, why);
    return err;
}

enum err url_parse(const char *text, struct url *out, struct why *why)
{
    char *trimmed = text_clean_line(span_text(text));

    *out = (struct url){0};
    enum err err = parse_trimmed(trimmed, out, why);

    free(trimmed);
    return err;
}

char *url_authority(const char *host, uint16_t port)
{
    return xasprintf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

char *url_format(const struct url *url)
{
    char *authority = url_authority(url->host, url->port);
    char hex[2 * URL_PIN_BYTES + 1];
    struct buf text = {0};

    buf_printf(&text, "%s://%s%s", url->tls ? "https" : "http", authority, url->prefix);
    if (url->has_pin)
        buf_printf(&text, "#pin=%s", sodium_bin2hex(hex, sizeof hex, url->pin, sizeof url->pin));
    free(authority);
    return buf_take_text(&text);
}

static size_t length_without_root(const char *name)
{
    size_t len = strlen(name);

    return len - (len && name[len - 1] == '.');
}

bool url_is_under(const struct url *url, const char *domain)
{
    size_t len = length_without_root(url->host), domain_len = length_without_root(domain);

    return len >= domain_len && strncmp(url->host + len - domain_len, domain, domain_len) == 0 &&
           (len == domain_len || url->host[len - domain_len - 1] == '.');
}

bool url_is_this_machine(const struct url *url)
{
    struct address address;

    return address_parse(url->host, &address)
               ? address_is_loopback(&address) || address_is_wildcard(&address)
               : url_is_under(url, "localhost");
}

bool url_is_private(const struct url *url)
{
    static const char *const ranges[] = {"10.0.0.0/8",     "172.16.0.0/12", "192.168.0.0/16",
                                         "169.254.0.0/16", "100.64.0.0/10", "fc00::/7",
                                         "fe80::/10"};
    struct address_range range;
    struct address address;
    bool is_address = address_parse(url->host, &address);

    for (size_t i = 0; is_address && i < COUNT(ranges); i++) {
        if (address_range_parse(ranges[i], &range) && address_range_holds(&range, &address))
            return true;
    }
    return url_is_this_machine(url) || url_is_under(url, "local");
}

bool url_is_onion(const struct url *url)
{
    return url_is_under(url, "onion");
}

bool url_equal(const struct url *a, const struct url *b)
{
    return a->port == b->port && a->tls == b->tls && strcmp(a->host, b->host) == 0 &&
           strcmp(a->prefix, b->prefix) == 0 && a->has_pin == b->has_pin &&
           (!a->has_pin || memcmp(a->pin, b->pin, sizeof a->pin) == 0);
}

void url_unescape(struct span text, struct buf *out)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i], decoded;

        if (byte == '%' && text.len - i > 2 &&
            sodium_hex2bin(&decoded, 1, (const char *)text.data + i + 1, 2, NULL, NULL, NULL) ==
                0) {
            byte = decoded;
            i += 2;
        }
        buf_put_u8(out, byte);
    }
}
