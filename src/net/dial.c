#include "net/dial.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/libcurl.h"
#include "net/proxy.h"

#define TOR_VARIABLE "HACKHOUSE_TOR_SOCKS"
#define USUAL_TOR "127.0.0.1:9050"

struct dial {
    struct endpoint endpoint;
    char *authority;
    const char *variable; /* the one that names the proxy; NULL for none */
    bool through_tor;
    char *first_hop; /* the relay or the proxy, in words */

    /* libcurl finds the name, connects and speaks to any proxy. Then the socket is ours. */
    struct libcurl *libcurl;
    CURL *easy;
    char detail[CURL_ERROR_SIZE];
    bool was_refused;   /* at one of the addresses */
    char *proxy_status; /* the first line from an HTTP proxy */

    SSL *session; /* until the connection takes it */
    int fd;       /* likewise; -1 for none */
    struct conn *conn;

    struct event *settled; /* there is a socket, or an error */
    enum err err;
    struct why why;
    dial_done *done;
    void *context;
};

/* `dial->why` holds the line. */
static void fail(struct dial *dial, enum err err)
{
    struct why why = dial->why;

    conn_free(dial->conn);
    dial->conn = NULL;
    dial->done(dial->context, err, NULL, &why);
}

static void succeed(void *context)
{
    struct dial *dial = context;
    struct conn *conn = dial->conn;

    dial->conn = NULL;
    dial->done(dial->context, ERR_OK, conn, NULL);
}

static void on_closed(void *context, int error UNUSED, struct span unread UNUSED)
{
    struct dial *dial = context;

    fail(dial, tls_client_explain(conn_session(dial->conn), dial->authority, &dial->why));
}

static const struct conn_events conn_events = {.closed = on_closed, .secured = succeed};

static void release_libcurl(struct dial *dial)
{
    if (!dial->libcurl)
        return;
    libcurl_remove(dial->libcurl, dial->easy);
    curl_easy_cleanup(dial->easy);
    libcurl_free(dial->libcurl);
    dial->libcurl = NULL;
}

static void on_settled(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct dial *dial = context;

    release_libcurl(dial);
    if (dial->err) {
        fail(dial, dial->err);
        return;
    }
    dial->conn = conn_new(event_get_base(dial->settled), dial->fd, NULL, &conn_events, dial);
    dial->fd = CONN_NO_SOCKET;
    if (dial->endpoint.connect_directly)
        dial->endpoint.connect_directly(dial->endpoint.server, dial->conn);
    if (!dial->session) {
        succeed(dial);
        return;
    }
    conn_start_tls(dial->conn, dial->session);
    dial->session = NULL;
}

static enum err explain_unreachable(const struct dial *dial, const char *cause, struct why *why)
{
    if (dial->through_tor)
        return fail_with(why, ERR_OFFLINE,
                         "cannot reach %s through %s (%s); an onion address needs Tor to be "
                         "running, and $" TOR_VARIABLE " can say where",
                         dial->authority, dial->first_hop, cause);
    if (dial->variable)
        return fail_with(why, ERR_OFFLINE, "cannot reach %s (%s); check $%s", dial->first_hop,
                         cause, dial->variable);
    return fail_with(
        why, ERR_OFFLINE,
        "cannot reach %s (%s); check that it is running, and that no firewall is in the "
        "way",
        dial->first_hop, cause);
}

static enum err explain_no_address(struct dial *dial)
{
    return fail_with(&dial->why, ERR_OFFLINE,
                     "cannot find %s (no such name); check its spelling, and your network",
                     dial->endpoint.url.host);
}

static enum err explain_http_proxy(struct dial *dial)
{
    const char *line = dial->proxy_status ? dial->proxy_status : "";
    long status = 0;

    curl_easy_getinfo(dial->easy, CURLINFO_HTTP_CONNECTCODE, &status);
    if (status == 407)
        return fail_with(&dial->why, ERR_DENIED,
                         "%s refused the login (407); set %s=http://USER:PASSWORD@HOST:PORT",
                         dial->first_hop, dial->variable);
    if (status && status / 100 != 2)
        return fail_with(&dial->why, status >= 500 ? ERR_OFFLINE : ERR_DENIED,
                         "%s refused to connect to %s (%.84s); ask whoever runs it, or list the "
                         "relay in no_proxy",
                         dial->first_hop, dial->authority,
                         line + MIN(strlen(line), strlen("HTTP/1.1 ")));
    if (!status && *line)
        return fail_with(&dial->why, ERR_UNSUPPORTED, "%s does not speak HTTP; check $%s",
                         dial->first_hop, dial->variable);
    return fail_with(&dial->why, ERR_OFFLINE, "%s hung up without an answer; check $%s",
                     dial->first_hop, dial->variable);
}

static enum err explain_socks_proxy(struct dial *dial)
{
    long cause = 0;

    curl_easy_getinfo(dial->easy, CURLINFO_PROXY_ERROR, &cause);
    if (dial->through_tor)
        return fail_with(&dial->why, ERR_OFFLINE, "%s found no way to %s", dial->first_hop,
                         dial->authority);
    if (cause == CURLPX_RESOLVE_HOST)
        return explain_no_address(dial);
    if (cause == CURLPX_USER_REJECTED || cause == CURLPX_NO_AUTH)
        return fail_with(&dial->why, ERR_DENIED,
                         "%s refused the login; put USER:PASSWORD@ before its name in $%s",
                         dial->first_hop, dial->variable);
    return fail_with(&dial->why, ERR_OFFLINE,
                     "%s did not connect to %s (%s); check $%s, and that the relay is running",
                     dial->first_hop, dial->authority, dial->detail, dial->variable);
}

static enum err explain(struct dial *dial, CURLcode code)
{
    long error = 0;

    curl_easy_getinfo(dial->easy, CURLINFO_OS_ERRNO, &error);
    if (dial->was_refused)
        error = ECONNREFUSED;
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return explain_no_address(dial);
    case CURLE_COULDNT_RESOLVE_PROXY:
        return explain_unreachable(dial, "no such name", &dial->why);
    case CURLE_OPERATION_TIMEDOUT:
        return explain_unreachable(dial, "timed out", &dial->why);
    case CURLE_PROXY:
        return explain_socks_proxy(dial);
    default:
        if (dial->proxy_status || (dial->variable && code != CURLE_COULDNT_CONNECT))
            return explain_http_proxy(dial);
        return explain_unreachable(dial, error ? strerror((int)error) : curl_easy_strerror(code),
                                   &dial->why);
    }
}

static void on_connected(void *context, CURLcode code)
{
    struct dial *dial = context;
    curl_socket_t fd = CURL_SOCKET_BAD;

    curl_easy_getinfo(dial->easy, CURLINFO_ACTIVESOCKET, &fd);
    if (code != CURLE_OK)
        dial->err = explain(dial, code);
    else if ((dial->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        dial->err = explain_unreachable(dial, strerror(errno), &dial->why);
    event_active(dial->settled, EV_TIMEOUT, 0);
}

static size_t on_proxy_line(char *bytes, size_t size UNUSED, size_t len, void *context)
{
    struct dial *dial = context;

    if (!dial->proxy_status)
        dial->proxy_status = text_clean_line(span_of(bytes, len));
    return span_starts(span_text(dial->proxy_status), "HTTP/") ? len : 0;
}

/* A refusal says more than that one family has no route, but libcurl returns only the last error,
 * and tells of the others in its log alone. */
static int on_log(CURL *easy UNUSED, curl_infotype type, char *text, size_t len, void *context)
{
    struct dial *dial = context;
    const char *refused = strerror(ECONNREFUSED);

    dial->was_refused |= type == CURLINFO_TEXT && memmem(text, len, refused, strlen(refused));
    return 0;
}

/* No resolver here may be asked for an onion name. */
static const char *scheme_for(const struct url *target, const char *scheme)
{
    if (url_is_onion(target) && strcmp(scheme, "socks5://") == 0)
        return "socks5h://";
    if (url_is_onion(target) && strcmp(scheme, "socks4://") == 0)
        return "socks4a://";
    return scheme;
}

static enum err use_proxy(struct dial *dial)
{
    struct proxy proxy;
    enum err err = proxy_read(dial->variable, &proxy, &dial->why);

    if (err)
        return err;
    char *authority = url_authority(proxy.url.host, proxy.url.port);
    char *url = xasprintf("%s%s", scheme_for(&dial->endpoint.url, proxy.scheme), authority);
    char *login = xstrndup((const char *)proxy.login.data, proxy.login.len);

    dial->first_hop = xasprintf("the proxy at %s", authority);
    curl_easy_setopt(dial->easy, CURLOPT_PROXY, url);
    curl_easy_setopt(dial->easy, CURLOPT_PROXYUSERPWD, *login ? login : NULL);
    curl_easy_setopt(dial->easy, CURLOPT_HTTPPROXYTUNNEL,
                     (long)(strcmp(proxy.scheme, "http://") == 0));
    curl_easy_setopt(dial->easy, CURLOPT_HEADERFUNCTION, on_proxy_line);
    curl_easy_setopt(dial->easy, CURLOPT_HEADERDATA, dial);
    free_wiped(login, proxy.login.len);
    free(url);
    free(authority);
    return ERR_OK;
}

/* NULL unless it is an onion address that nothing else carries. */
static const char *choose_tor(const struct endpoint *endpoint)
{
    const char *named = getenv(TOR_VARIABLE), *preloaded = getenv("LD_PRELOAD");

    if (!url_is_onion(&endpoint->url))
        return NULL;
    if (endpoint->tor_socks || (named && *named))
        return endpoint->tor_socks ? endpoint->tor_socks : named;
    /* torsocks carries every connection itself, and forbids one to loopback. */
    if (proxy_variable(&endpoint->url) || (preloaded && strstr(preloaded, "torsocks")))
        return NULL;
    return USUAL_TOR;
}

static void use_tor(struct dial *dial, const char *socks)
{
    bool is_path = span_starts(span_text(socks), "unix:");
    char *url = is_path ? xasprintf("socks5h://localhost%s", socks + strlen("unix:"))
                        : xasprintf("socks5h://%s", socks);

    dial->through_tor = true;
    dial->first_hop = xasprintf("Tor at %s", socks);
    curl_easy_setopt(dial->easy, CURLOPT_PROXY, url);
    curl_easy_setopt(dial->easy, CURLOPT_NOPROXY, "");
    free(url);
}

static enum err connect_by_tcp(struct dial *dial, struct event_base *base, int64_t patience)
{
    const struct url *target = &dial->endpoint.url;
    char *url = xasprintf("http://%s", dial->authority); /* TLS is ours, for the pin */
    enum err err = ERR_OK;

    dial->libcurl = libcurl_new(base, on_connected);
    dial->easy = curl_easy_init();
    curl_easy_setopt(dial->easy, CURLOPT_URL, url);
    curl_easy_setopt(dial->easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(dial->easy, CURLOPT_CONNECTTIMEOUT_MS, (long)patience);
    curl_easy_setopt(dial->easy, CURLOPT_ERRORBUFFER, dial->detail);
    curl_easy_setopt(dial->easy, CURLOPT_DEBUGFUNCTION, on_log);
    curl_easy_setopt(dial->easy, CURLOPT_DEBUGDATA, dial);
    curl_easy_setopt(dial->easy, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(dial->easy, CURLOPT_PROXY, "");
    free(url);

    const char *tor = choose_tor(&dial->endpoint);
    dial->variable = tor ? NULL : proxy_variable(target);
    if (tor)
        use_tor(dial, tor);
    else if (dial->variable)
        err = use_proxy(dial);
    else if (url_is_under(target, "invalid")) /* RFC 6761 settles it without asking anyone */
        err = explain_no_address(dial);
    else
        dial->first_hop = xasprintf("the relay at %s", dial->authority);
    if (!err && target->tls)
        err = tls_client_session(&dial->endpoint, &dial->session, &dial->why);
    if (!err)
        libcurl_add(dial->libcurl, dial->easy, dial);
    return err;
}

struct dial *dial_start(struct event_base *base, const struct endpoint *endpoint, int64_t patience,
                        dial_done *done, void *context)
{
    struct dial *dial = xmalloc(sizeof *dial);

    *dial = (struct dial){
        .endpoint = *endpoint,
        .authority = url_authority(endpoint->url.host, endpoint->url.port),
        .fd = CONN_NO_SOCKET,
        .settled = evtimer_new(base, on_settled, dial),
        .done = done,
        .context = context,
    };
    if (!endpoint->connect_directly)
        dial->err = connect_by_tcp(dial, base, patience);
    if (dial->err || dial->fd >= 0 || endpoint->connect_directly)
        event_active(dial->settled, EV_TIMEOUT, 0);
    return dial;
}

void dial_explain_wait(const struct dial *dial, struct why *why)
{
    if (dial->conn && conn_session(dial->conn))
        why_write(why, "%s timed out in the TLS handshake; check that it is a relay with TLS",
                  dial->authority);
    else
        explain_unreachable(dial, "timed out", why);
}

void dial_free(struct dial *dial)
{
    if (!dial)
        return;
    release_libcurl(dial);
    if (dial->fd >= 0)
        close(dial->fd);
    conn_free(dial->conn);
    SSL_free(dial->session);
    event_free(dial->settled);
    free(dial->proxy_status);
    free(dial->authority);
    free(dial->first_hop);
    free(dial);
}
