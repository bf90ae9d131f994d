/* HTTP heads and bodies, and the URLs and lists that are read beside them. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "net/http.h"
#include "net/proxy.h"

static void check_head(struct span in, enum err (*parse)(struct span, struct http_head *))
{
    struct http_head head;
    struct buf body = {0};

    if (parse(in, &head))
        return;
    http_header_lists(&head, "Connection", "upgrade");
    http_response_body(&head, span_skip(in, head.size), in.len % 2, &body);
    if (head.size > in.len || body.len > in.len - head.size ||
        parse(span_head(in, head.size - 1), &head) != ERR_INCOMPLETE)
        abort();
    buf_free(&body);
}

/* What is read must be written in a form that reads the same. */
static void check_url(const char *text)
{
    struct url url, again;

    if (url_parse(text, &url, NULL))
        return;
    char *written = url_format(&url);

    if (url_parse(written, &again, NULL) || strcmp(url.host, again.host) != 0 ||
        strcmp(url.prefix, again.prefix) != 0 || url.port != again.port)
        abort();
    free(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span in = span_of(data, size);
    struct buf text = {0};

    check_head(in, http_parse_request);
    check_head(in, http_parse_response);
    url_unescape(in, &text);
    check_url(buf_text(&text));
    proxy_is_bypassed(buf_text(&text), &(struct url){.host = "a.example", .port = 443});
    buf_free(&text);
    return 0;
}
