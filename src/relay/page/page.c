#include "relay/page/page.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/web/web.h"
#include "net/http.h"

static bool accepts_gzip(const struct request *request)
{
    for (struct span rest = request_header(request, "Accept-Encoding"); rest.len;) {
        if (http_equal_nocase(text_trim(span_take(&rest, ',')), "gzip"))
            return true;
    }
    return false;
}

static bool is_cached(const struct request *request, const struct web_asset *asset)
{
    struct span tags = request_header(request, "If-None-Match");

    return tags.len && memmem(tags.data, tags.len, asset->etag, strlen(asset->etag));
}

static void serve(struct request *request, const struct web_asset *asset)
{
    bool gzip = accepts_gzip(request), cached = is_cached(request, asset);
    struct span body = gzip ? asset->gzipped : asset->body;
    /* The tag is weak because both encodings share it. */
    char *headers = xasprintf(WEB_HEADERS "Cache-Control: no-cache\r\nETag: W/%s\r\n"
                                          "Vary: Accept-Encoding\r\n%s",
                              asset->etag, gzip ? "Content-Encoding: gzip\r\n" : "");

    request_respond(request, &(struct response){cached ? 304 : 200, asset->type, headers,
                                                cached ? SPAN_EMPTY : body, true});
    free(headers);
}

static void on_page(void *context UNUSED, struct request *request)
{
    const struct web_asset *page = web_asset("index.html");

    if (page)
        serve(request, page);
    else
        request_refuse(request, 404, "%s. 'hackhouse join' takes the same link", WEB_MISSING);
}

static void on_asset(void *context UNUSED, struct request *request)
{
    struct span segment = request_last_segment(request);
    char *name = xstrndup((const char *)segment.data, segment.len);
    const struct web_asset *asset = web_asset(name);

    if (asset)
        serve(request, asset);
    else
        request_refuse(request, 404, "the page has no such file; reload it");
    free(name);
}

void page_add_routes(struct server *server)
{
    server_route(server, "GET", "/", on_page, NULL);
    server_route(server, "GET", "/assets/*", on_asset, NULL);
}
