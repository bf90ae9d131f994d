#include "model/endpoint.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "base/text.h"

#define OLLAMA_PORT "11434"

static const struct {
    const char *name;
    const char *example;
    const char *surplus[3]; /* endings that people paste, and that each request adds itself */
} providers[] = {
    [PROVIDER_OLLAMA] = {"ollama", "http://box:" OLLAMA_PORT, {"/api/chat", "/api", "/v1"}},
    [PROVIDER_OPENAI] = {"openai", "http://localhost:8080/v1", {"/chat/completions"}},
    [PROVIDER_ANTHROPIC] = {"anthropic", "https://api.anthropic.com", {"/v1/messages", "/v1"}},
};

static char *copy_if_set(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void endpoint_copy(struct model_endpoint *to, const struct model_endpoint *from)
{
    *to = *from;
    to->url = copy_if_set(from->url);
    to->key = copy_if_set(from->key);
    to->key_advice = copy_if_set(from->key_advice);
}

void endpoint_clear(struct model_endpoint *endpoint)
{
    free(endpoint->url);
    free_wiped(endpoint->key, endpoint->key ? strlen(endpoint->key) : 0);
    free(endpoint->key_advice);
    endpoint->url = endpoint->key = endpoint->key_advice = NULL;
}

const char *provider_name(enum provider provider)
{
    return providers[provider].name;
}

enum err provider_parse(const char *name, enum provider *out, struct why *why)
{
    for (size_t i = 0; i < COUNT(providers); i++) {
        if (strcasecmp(name, providers[i].name) == 0) {
            *out = (enum provider)i;
            return ERR_OK;
        }
    }
    return fail_with(why, ERR_USAGE,
                     "unknown provider \"%s\"; use ollama, anthropic, or openai with a base URL "
                     "for any compatible server",
                     name);
}

/* "" if the URL has no such part. The caller frees it. */
static char *url_part(CURLU *url, CURLUPart part)
{
    char *theirs = NULL;

    curl_url_get(url, part, &theirs, 0);
    char *ours = xstrdup(theirs ? theirs : "");
    curl_free(theirs);
    return ours;
}

static bool host_is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == 127;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static char *with_scheme(const char *address)
{
    struct in6_addr ignored;

    if (strstr(address, "://"))
        return xstrdup(address);
    if (inet_pton(AF_INET6, address, &ignored) == 1)
        return xasprintf("http://[%s]", address);
    return xasprintf("http://%s%s", *address == ':' ? "127.0.0.1" : "", address);
}

static void fill_in_address(CURLU *url, enum provider provider, bool had_scheme)
{
    char *host = url_part(url, CURLUPART_HOST), *port = url_part(url, CURLUPART_PORT);
    /* OLLAMA_HOST also tells the server where to listen, so it is often "everywhere". */
    bool everywhere = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "[::]") == 0;

    if (everywhere)
        curl_url_set(url, CURLUPART_HOST, *host == '[' ? "[::1]" : "127.0.0.1", 0);
    if (!had_scheme && provider == PROVIDER_OLLAMA && !*port)
        curl_url_set(url, CURLUPART_PORT, OLLAMA_PORT, 0);
    /* A key crosses a network in the clear only if someone typed http://. */
    if (!had_scheme && provider != PROVIDER_OLLAMA && !everywhere && !host_is_loopback(host))
        curl_url_set(url, CURLUPART_SCHEME, "https", 0);
    free(host);
    free(port);
}

static bool cut_ending(char *text, const char *ending)
{
    size_t len = strlen(text), ending_len = strlen(ending);

    if (len < ending_len || strcmp(text + len - ending_len, ending) != 0)
        return false;
    text[len - ending_len] = '\0';
    return true;
}

static char *spell_base(CURLU *url, enum provider provider)
{
    char *query = url_part(url, CURLUPART_QUERY), *path = url_part(url, CURLUPART_PATH);

    while (cut_ending(path, "/"))
        continue;
    for (size_t i = 0; i < COUNT(providers->surplus) && providers[provider].surplus[i]; i++)
        cut_ending(path, providers[provider].surplus[i]);
    curl_url_set(url, CURLUPART_PATH, "/", 0);
    curl_url_set(url, CURLUPART_QUERY, NULL, 0);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    char *origin = url_part(url, CURLUPART_URL);
    cut_ending(origin, "/");

    char *base = xasprintf("%s%s%s%s", origin, path, *query ? "?" : "", query);
    free(origin);
    free(path);
    free(query);
    return base;
}

enum err endpoint_url(enum provider provider, const char *address, char **out, struct why *why)
{
    struct span typed = text_trim(span_text(address));

    if (typed.len >= 2 && strchr("\"'", typed.data[0]) && typed.data[typed.len - 1] == *typed.data)
        typed = span_of(typed.data + 1, typed.len - 2);
    char *bare = xasprintf("%.*s", (int)typed.len, typed.len ? (const char *)typed.data : "");
    char *full = with_scheme(bare);
    bool is_http = strncasecmp(full, "http://", 7) == 0 || strncasecmp(full, "https://", 8) == 0;
    CURLU *url = curl_url();

    *out = NULL;
    if (is_http && curl_url_set(url, CURLUPART_URL, full, 0) == CURLUE_OK) {
        fill_in_address(url, provider, strcmp(bare, full) == 0);
        *out = spell_base(url, provider);
    }
    curl_url_cleanup(url);
    free(full);
    free(bare);
    /* The address is not quoted back, as it may hold a password. */
    return *out ? ERR_OK
                : fail_with(why, ERR_USAGE, "not an HTTP address; write it like %s",
                            providers[provider].example);
}

char *endpoint_join(const char *url, const char *path)
{
    size_t len = strcspn(url, "?");
    const char *query = url[len] ? url + len + 1 : "";
    const char *separator = strchr(path, '?') ? "&" : "?";

    return xasprintf("%.*s%s%s%s", (int)len, url, path, *query ? separator : "", query);
}

char *endpoint_shown_url(const char *url)
{
    const char *slashes = strstr(url, "://");
    const char *authority = slashes ? slashes + 3 : url;
    const char *at = platform_find_last(authority, '@', strcspn(authority, "/?"));
    const char *host = at ? at + 1 : authority;

    return xasprintf("%.*s%.*s", (int)(authority - url), url, (int)strcspn(host, "?"), host);
}

bool endpoint_is_loopback(const char *url)
{
    CURLU *parsed = curl_url();

    curl_url_set(parsed, CURLUPART_URL, url, 0);
    char *host = url_part(parsed, CURLUPART_HOST);
    bool is_loopback = host_is_loopback(host);
    free(host);
    curl_url_cleanup(parsed);
    return is_loopback;
}
