#include "tunnel/page_access.h"

#include <sodium.h>

#include "net/url.h"

#define SCHEME "http://"

/* With any port, as `ssh -L` may stand in front. */
static bool names_loopback(struct span host)
{
    struct url url = {0};

    return !url_parse_authority(host, &url, NULL) &&
           (!strcmp(url.host, "127.0.0.1") || !strcmp(url.host, "localhost") ||
            !strcmp(url.host, "::1"));
}

static bool is_own_origin(struct span origin, struct span host)
{
    return span_equal(span_head(origin, strlen(SCHEME)), span_text(SCHEME)) &&
           span_equal(span_skip(origin, strlen(SCHEME)), host);
}

int page_access_check(const struct http_head *head, const char *token, struct span *file,
                      struct why *why)
{
    struct span host = http_header(head, "Host"), origin = http_header(head, "Origin");
    struct span target = head->target, path = span_take(&target, '?');
    size_t path_len = path.len;
    struct span before = span_take(&path, '/'), given = span_take(&path, '/');

    *file = SPAN_EMPTY;
    if (!names_loopback(host))
        return fail_with(why, 403, "this page is for 127.0.0.1 alone; use the URL from /desktop");
    if (origin.len && !is_own_origin(origin, host))
        return fail_with(why, 403, "another site may not use this page");
    if (before.len || given.len != strlen(token) || path_len < given.len + 2 ||
        sodium_memcmp(given.data, token, given.len) != 0)
        return fail_with(why, 403, "use the whole URL that /desktop shows, with its last slash");
    if (!span_equal(head->method, span_text("GET")))
        return fail_with(why, 405, "this page takes GET alone");
    *file = path;
    return 200;
}
