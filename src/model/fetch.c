#include "model/fetch.h"

#include <curl/curl.h>
#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/scrub.h"

#define RETRY_AFTER_MAX 1e9

struct fetch_pool {
    struct event_base *base;
    CURLM *multi;
    struct event *timer;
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
    curl_multi_remove_handle(fetch->pool->multi, fetch->easy);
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

static void drive(struct fetch_pool *pool, curl_socket_t fd, int ready)
{
    int count;

    curl_multi_socket_action(pool->multi, fd, ready, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        if (message->data.result != CURLE_OK)
            explain((struct fetch *)owner, message->data.result);
        finish((struct fetch *)owner);
    }
}

static void on_ready(evutil_socket_t fd, short what, void *pool)
{
    drive(pool, what & EV_TIMEOUT ? CURL_SOCKET_TIMEOUT : fd,
          (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy UNUSED, curl_socket_t fd, int wanted, void *context,
                        void *watcher)
{
    struct fetch_pool *pool = context;

    if (watcher)
        event_free(watcher);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    short what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    watcher = event_new(pool->base, fd, (short)(what | EV_PERSIST), on_ready, pool);
    curl_multi_assign(pool->multi, fd, watcher);
    return event_add(watcher, NULL);
}

static int watch_clock(CURLM *multi UNUSED, long delay, void *context)
{
    struct fetch_pool *pool = context;

    /* libevent's clock is coarse, and libcurl does not ask again after a timer that fired early. */
    event_base_update_cache_time(pool->base);
    if (delay < 0)
        event_del(pool->timer);
    else
        timer_start(pool->timer, delay);
    return 0;
}

static void on_clock(evutil_socket_t fd, short what, void *context)
{
    struct fetch_pool *pool = context;
    long delay = -1;

    on_ready(fd, what, pool);
    curl_multi_timeout(pool->multi, &delay);
    watch_clock(pool->multi, delay, pool);
}

struct fetch_pool *fetch_pool_new(struct event_base *base)
{
    struct fetch_pool *pool = xcalloc(1, sizeof *pool);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    *pool = (struct fetch_pool){base, curl_multi_init(), evtimer_new(base, on_clock, pool)};
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, watch_clock);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    /* On a shared connection, libcurl would buffer without bound for a paused fetch. */
    curl_multi_setopt(pool->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    return pool;
}

void fetch_pool_free(struct fetch_pool *pool)
{
    if (!pool)
        return;
    curl_multi_cleanup(pool->multi);
    event_free(pool->timer);
    free(pool);
    curl_global_cleanup();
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

static curl_socket_t open_socket(void *context UNUSED, curlsocktype purpose UNUSED,
                                 struct curl_sockaddr *address)
{
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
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
        char *line =
            xasprintf("%s %s", is_bearer ? "Authorization: Bearer" : "x-api-key:", endpoint->key);
        headers = curl_slist_append(headers, line);
        free_wiped(line, strlen(line));
    }
    return headers;
}

static void set_route(CURL *easy, const struct fetch_order *order)
{
    char *url = endpoint_join(order->endpoint->url, order->path);
    const char *ca_file = getenv("SSL_CERT_FILE");

    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)order->endpoint->connect_ms);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise a cancel waits for a name look-up to end. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (endpoint_is_loopback(url))
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (ca_file && *ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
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
    curl_easy_setopt(easy, CURLOPT_PRIVATE, fetch);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fetch->detail);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hackhouse/" HACKHOUSE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    if (order->body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, order->body);
    curl_multi_add_handle(pool->multi, easy);
    timer_start(fetch->silence, patience(fetch));
    return fetch;
}

void fetch_free(struct fetch *fetch)
{
    if (!fetch)
        return;
    curl_multi_remove_handle(fetch->pool->multi, fetch->easy);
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
