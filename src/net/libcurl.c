#include "net/libcurl.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "net/authorities.h"

struct libcurl {
    struct event_base *base;
    CURLM *multi;
    struct event *timer;
    libcurl_done *done;
};

static void drive(struct libcurl *libcurl, curl_socket_t fd, int ready)
{
    int count;

    curl_multi_socket_action(libcurl->multi, fd, ready, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(libcurl->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        libcurl->done(owner, message->data.result);
    }
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    drive(context, what & EV_TIMEOUT ? CURL_SOCKET_TIMEOUT : fd,
          (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy UNUSED, curl_socket_t fd, int wanted, void *context,
                        void *watcher)
{
    struct libcurl *libcurl = context;

    if (watcher)
        event_free(watcher);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    short what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    watcher = event_new(libcurl->base, fd, (short)(what | EV_PERSIST), on_ready, libcurl);
    curl_multi_assign(libcurl->multi, fd, watcher);
    return event_add(watcher, NULL);
}

static int watch_clock(CURLM *multi UNUSED, long delay, void *context)
{
    struct libcurl *libcurl = context;

    /* libevent's clock is coarse, and libcurl does not ask again after a timer that fired early. */
    event_base_update_cache_time(libcurl->base);
    if (delay < 0)
        event_del(libcurl->timer);
    else
        timer_start(libcurl->timer, delay);
    return 0;
}

static void on_clock(evutil_socket_t fd, short what, void *context)
{
    struct libcurl *libcurl = context;
    long delay = -1;

    on_ready(fd, what, libcurl);
    curl_multi_timeout(libcurl->multi, &delay);
    watch_clock(libcurl->multi, delay, libcurl);
}

struct libcurl *libcurl_new(struct event_base *base, libcurl_done *done)
{
    struct libcurl *libcurl = xcalloc(1, sizeof *libcurl);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    *libcurl = (struct libcurl){
        .base = base,
        .multi = curl_multi_init(),
        .timer = evtimer_new(base, on_clock, libcurl),
        .done = done,
    };
    curl_multi_setopt(libcurl->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(libcurl->multi, CURLMOPT_SOCKETDATA, libcurl);
    curl_multi_setopt(libcurl->multi, CURLMOPT_TIMERFUNCTION, watch_clock);
    curl_multi_setopt(libcurl->multi, CURLMOPT_TIMERDATA, libcurl);
    /* On a shared connection, libcurl would buffer without bound for a paused transfer. */
    curl_multi_setopt(libcurl->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    return libcurl;
}

void libcurl_free(struct libcurl *libcurl)
{
    if (!libcurl)
        return;
    curl_multi_cleanup(libcurl->multi);
    event_free(libcurl->timer);
    free(libcurl);
    curl_global_cleanup();
}

static curl_socket_t open_socket(void *context UNUSED, curlsocktype purpose UNUSED,
                                 struct curl_sockaddr *address)
{
    return platform_socket(address->family, address->socktype);
}

void libcurl_add(struct libcurl *libcurl, CURL *easy, void *context)
{
    char *authorities = authorities_file();

    if (authorities) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, authorities);
    }
    free(authorities);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, context);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* proxy.h has read no_proxy */
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise a cancel waits for a name look-up to end. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_multi_add_handle(libcurl->multi, easy);
}

void libcurl_remove(struct libcurl *libcurl, CURL *easy)
{
    curl_multi_remove_handle(libcurl->multi, easy);
}
