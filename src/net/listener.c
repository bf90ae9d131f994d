#include "net/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/text.h"
#include "net/url.h"

#define ACCEPTS_A_TURN 64
#define BACKLOG 4096
#define REST_MS 100

struct listener {
    int fd;
    int spare_fd; /* given up for a moment, to refuse a caller who would otherwise hang */
    struct event *acceptable, *rested;
    struct address address;
    uint16_t port;
    listener_accepted *accepted;
    void *context;
};

static int open_spare(void)
{
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* 0, or why not. */
static int accept_one(struct listener *listener, bool last_descriptor)
{
    struct sockaddr_storage from = {0};
    int fd = platform_accept(listener->fd, &from);

    if (fd < 0)
        return errno;
    struct address address = address_of_socket((struct sockaddr *)&from);

    listener->accepted(listener->context, fd, &address, last_descriptor);
    return 0;
}

static void on_acceptable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct listener *listener = context;
    int error = 0;

    if (listener->spare_fd < 0)
        listener->spare_fd = open_spare();
    for (int i = 0; i < ACCEPTS_A_TURN && !error; i++) {
        error = accept_one(listener, false);
        if ((error == EMFILE || error == ENFILE) && listener->spare_fd >= 0) {
            close(listener->spare_fd);
            error = accept_one(listener, true);
            listener->spare_fd = open_spare();
        }
    }
    /* The caller is still waiting, so without a rest we would be called again at once. */
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
        event_del(listener->acceptable);
        timer_start(listener->rested, REST_MS);
    }
}

static void on_rested(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct listener *listener = context;

    event_add(listener->acceptable, NULL);
}

/* The socket, or -1 with errno set. */
static int bind_to(const struct address *address, uint16_t port)
{
    struct sockaddr_storage local = {0};
    socklen_t len = address_to_socket(address, port, &local);
    int fd = platform_socket(local.ss_family, SOCK_STREAM);

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (local.ss_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&local, len) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int error = errno;

    close(fd);
    errno = error;
    return -1;
}

static enum err look_up(const char *host, struct address *out, struct why *why)
{
    struct addrinfo *list;

    if (address_parse(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, out))
        return ERR_OK;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list) != 0)
        return fail_with(why, ERR_USAGE,
                         "cannot listen on '%s', which is not a known name; give an address of "
                         "this machine",
                         host);
    *out = address_of_socket(list->ai_addr);
    freeaddrinfo(list);
    return ERR_OK;
}

static enum err parse_where(const char *where, struct url *url, struct why *why)
{
    const char *colon = strrchr(where, ':');
    uint64_t port;

    if (!text_to_number(colon ? colon + 1 : where, 0, UINT16_MAX, &port) ||
        (colon && colon != strchr(where, ':') && colon[-1] != ']'))
        return fail_with(why, ERR_USAGE,
                         "cannot listen on '%s'; write ADDRESS:PORT, [IPV6]:PORT or :PORT, with a "
                         "port up to 65535",
                         where);
    url->port = (uint16_t)port;
    return colon ? url_parse_authority(span_text(where), url, why) : ERR_OK;
}

static enum err explain_failure(const char *where, int error, struct why *why)
{
    const char *advice = "choose another address";

    if (error == EADDRINUSE)
        return fail_with(why, ERR_SYSTEM,
                         "cannot listen on %s: the port is in use; stop what is using it, or "
                         "choose another (port 0 picks a free one)",
                         where);
    if (error == EACCES)
        advice = "ports below 1024 need root, so choose a higher one";
    else if (error == EADDRNOTAVAIL)
        advice = "give an address of this machine, or :PORT for all of them";
    return fail_with(why, ERR_SYSTEM, "cannot listen on %s (%s); %s", where, strerror(error),
                     advice);
}

static uint16_t bound_port(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } local = {0};

    getsockname(fd, &local.any, &(socklen_t){sizeof local});
    return ntohs(local.any.sa_family == AF_INET6 ? local.v6.sin6_port : local.v4.sin_port);
}

enum err listener_open(struct event_base *base, const char *where, listener_accepted *accepted,
                       void *context, struct listener **out, struct why *why)
{
    struct url url = {0};
    struct address address;
    enum err err = parse_where(where, &url, why);

    *out = NULL;
    if (!err)
        err = look_up(url.host[0] ? url.host : "::", &address, why);
    if (err)
        return err;
    int fd = bind_to(&address, url.port);

    if (fd < 0 && !url.host[0] && errno != EADDRINUSE && address_parse("0.0.0.0", &address))
        fd = bind_to(&address, url.port);
    if (fd < 0)
        return explain_failure(where, errno, why);

    struct listener *listener = *out = xmalloc(sizeof *listener);

    *listener = (struct listener){
        .fd = fd,
        .spare_fd = open_spare(),
        .acceptable = event_new(base, fd, EV_READ | EV_PERSIST, on_acceptable, listener),
        .rested = evtimer_new(base, on_rested, listener),
        .address = address,
        .port = bound_port(fd),
        .accepted = accepted,
        .context = context,
    };
    event_add(listener->acceptable, NULL);
    return ERR_OK;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    event_free(listener->acceptable);
    event_free(listener->rested);
    close(listener->fd);
    if (listener->spare_fd >= 0)
        close(listener->spare_fd);
    free(listener);
}

struct address listener_address(const struct listener *listener)
{
    return listener->address;
}

uint16_t listener_port(const struct listener *listener)
{
    return listener->port;
}
