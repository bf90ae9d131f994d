#include "model/fetch.h"

#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/scrub.h"
#include "net/libcurl.h"
#include "net/proxy.h"

#define RETRY_AFTER_MAX 1e9

struct fetch_pool {
    struct event_base *base;
    struct libcurl *libcurl;
};

struct fetch {
    struct fetch_pool *pool;
    struct fetch_order order;
    CURL *easy;
    struct curl_slist *headers;
    void (*wake)(void *context);
    void *context;
    struct event *waker, *silence;
    struct fetch_news news;
    bool paused, has_bytes;
    char detail[CURL_ERROR_SIZE];
};

static void announce(struct fetch *fetch)
{
    if (!fetch->paused)
        event_active(fetch->waker, EV_TIMEOUT, 0);
}

static int patience(const struct fetch *fetch)
{
    return fetch->has_bytes ? fetch->order.endpoint->stall_ms : fetch->order.first_byte_ms;
}

static void finish(struct fetch *fetch)
{
    libcurl_remove(fetch->pool->libcurl, fetch->easy);
    event_del(fetch->silence);
    fetch->news.finished = true;
    announce(fetch);
}

static void explain(struct fetch *fetch, CURLcode code)
{
    const struct model_endpoint *endpoint = fetch->order.endpoint;
    struct failure *failure = &fetch->news.failure;
    long system_error = 0;

    curl_easy_getinfo(fetch->easy, CURLINFO_OS_ERRNO, &system_error);
    const char *said = *fetch->detail ? fetch->detail : curl_easy_strerror(code);
    char *detail = scrub_error(endpoint, span_text(said));

    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        failure_set(failure, endpoint, ERR_FORGED, REMEDY_NONE,
                    "has a certificate that is not trusted (%s); if it is yours, name its CA in "
                    "SSL_CERT_FILE",
                    detail);
    else if (code == CURLE_SSL_CONNECT_ERROR)
        failure_set(failure, endpoint, ERR_OFFLINE, REMEDY_WAIT,
                    "failed at TLS (%s); if it serves plain HTTP, write http://", detail);
    else if (fetch->news.status)
        failure_set(failure, endpoint, ERR_OFFLINE, REMEDY_WAIT,
                    "cut off its answer; try again, or look at its log");
    else
        failure_set(failure, endpoint, ERR_OFFLINE, REMEDY_WAIT, "cannot be reached (%s); %s",
                    system_error && endpoint_is_loopback(endpoint->url)
                        ? strerror((int)system_error)
                        : detail,
                    endpoint->provider == PROVIDER_OLLAMA
                        ? "start it with: ollama serve, or set OLLAMA_HOST or --base-url"
                        : "check that it is running, and the base URL");
    free(detail);
}

static void on_done(void *context, CURLcode code)
{
    if (code != CURLE_OK)
        explain(context, code);
    finish(context);
}

struct fetch_pool *fetch_pool_new(struct event_base *base)
{
    struct fetch_pool *pool = xmalloc(sizeof *pool);

    *pool = (struct fetch_pool){.base = base, .libcurl = libcurl_new(base, on_done)};
    return pool;
}

void fetch_pool_free(struct fetch_pool *pool)
{
    if (pool)
        libcurl_free(pool->libcurl);
    free(pool);
}

/* In milliseconds, from a number of `unit`s or a date; -1 if it is neither. */
static int64_t read_delay(const char *value, int unit)
{
    char *end;
    double number = strtod(value, &end);

    if (end != value && !*end)
        return number >= 0 ? (int64_t)MIN(number * unit, RETRY_AFTER_MAX) : -1;
    time_t when = curl_getdate(value, NULL);
    return when < 0 ? -1 : MAX((int64_t)when * 1000 - clock_wall(), 0);
}

static void read_header(struct fetch_news *news, const char *name, const char *value)
{
    if (strcasecmp(name, "retry-after-ms") == 0) {
        news->retry_after = read_delay(value, 1);
    } else if (strcasecmp(name, "retry-after") == 0 && news->retry_after < 0) {
        news->retry_after = read_delay(value, 1000);
    } else if (strcasecmp(name, "x-should-retry") == 0) {
        news->should_retry = strcasecmp(value, "true") == 0;
    } else if (strcasecmp(name, "content-type") == 0) {
        size_t len = 0;
        while (len < sizeof news->content_type - 1 && value[len] >= ' ' && value[len] < 0x7F)
            len++;
        snprintf(news->content_type, sizeof news->content_type, "%.*s", (int)len, value);
    }
}

static size_t on_header(char *bytes, size_t size UNUSED, size_t len, void *context)
{
    struct fetch *fetch = context;
    char *line = text_clean_line(span_of(bytes, len)), *colon = strchr(line, ':');
    long status = 0;

    curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);
    if (colon) {
        *colon = '\0';
        read_header(&fetch->news, line, colon + 1 + strspn(colon + 1, " "));
    } else if (!*line && status >= 200) {
        fetch->news.status = (int)status;
        announce(fetch);
    }
    free(line);
    return len;
}

static size_t on_bytes(char *bytes, size_t size UNUSED, size_t len, void *context)
{
    struct fetch *fetch = context;

    if (fetch->paused)
        return CURL_WRITEFUNC_PAUSE;
    buf_put(&fetch->news.body, bytes, len);
    fetch->has_bytes = true;
    timer_start(fetch->silence, patience(fetch));
    announce(fetch);
    return len;
}

static void on_silence(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct fetch *fetch = context;

    failure_set(&fetch->news.failure, fetch->order.endpoint, ERR_OFFLINE, REMEDY_NONE,
                "timed out: %s for %d s; try a smaller model, or raise --model-timeout",
                fetch->has_bytes ? "its answer stalled" : "it sent nothing",
                (patience(fetch) + 999) / 1000);
    finish(fetch);
}

static struct curl_slist *make_headers(const struct fetch_order *order)
{
    const struct model_endpoint *endpoint = order->endpoint;
    bool is_anthropic = endpoint->provider == PROVIDER_ANTHROPIC;
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");

    if (order->body)
        headers = curl_slist_append(headers, "Content-Type: application/json");
    if (is_anthropic)
        headers = curl_slist_append(headers, "anthropic-version: 2023-06-01");
    if (endpoint->key) {
        bool is_bearer = !is_anthropic || endpoint->key_is_token;
        const char *header = is_bearer ? "Authorization: Bearer" : "x-api-key:";
        char *line = xasprintf("%s %s", endpoint->key_is_googles ? "x-goog-api-key:" : header,
                               endpoint->key);
        headers = curl_slist_append(headers, line);
        free_wiped(line, strlen(line));
    }
    return headers;
}

/* "" for none. */
static const char *choose_proxy(const char *url)
{
    char *shown = endpoint_shown_url(url);
    struct url target;

    /* The scheme, host and port are read first, and are all that matters here. */
    url_parse(shown, &target, NULL);
    free(shown);
    const char *variable = proxy_variable(&target);
    return variable ? getenv(variable) : "";
}

static void set_route(CURL *easy, const struct fetch_order *order)
{
    char *url = endpoint_join(order->endpoint->url, order->path);

    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)order->endpoint->connect_ms);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, choose_proxy(url));
    free(url);
}

static void on_wake(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct fetch *fetch = context;

    fetch->wake(fetch->context);
}

struct fetch *fetch_start(struct fetch_pool *pool, const struct fetch_order *order,
                          void (*wake)(void *context), void *context)
{
    struct fetch *fetch = xcalloc(1, sizeof *fetch);
    CURL *easy = curl_easy_init();

    *fetch = (struct fetch){
        .pool = pool,
        .order = *order,
        .easy = easy,
        .headers = make_headers(order),
        .wake = wake,
        .context = context,
        .waker = evtimer_new(pool->base, on_wake, fetch),
        .silence = evtimer_new(pool->base, on_silence, fetch),
        .news = {.retry_after = -1, .should_retry = -1},
    };
    set_route(easy, order);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fetch->detail);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hackhouse/" HACKHOUSE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    if (order->body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, order->body);
    libcurl_add(pool->libcurl, easy, fetch);
    timer_start(fetch->silence, patience(fetch));
    return fetch;
}

void fetch_free(struct fetch *fetch)
{
    if (!fetch)
        return;
    libcurl_remove(fetch->pool->libcurl, fetch->easy);
    curl_easy_cleanup(fetch->easy);
    curl_slist_free_all(fetch->headers);
    event_free(fetch->waker);
    event_free(fetch->silence);
    buf_free(&fetch->news.body);
    free(fetch);
}

struct fetch_news *fetch_news(struct fetch *fetch)
{
    return &fetch->news;
}

void fetch_pause(struct fetch *fetch, bool paused)
{
    if (paused == fetch->paused)
        return;
    fetch->paused = paused;
    if (paused) {
        event_del(fetch->waker);
        event_del(fetch->silence);
        return;
    }
    if (!fetch->news.finished) {
        timer_start(fetch->silence, patience(fetch));
        curl_easy_pause(fetch->easy, CURLPAUSE_CONT);
    }
    announce(fetch);
}
