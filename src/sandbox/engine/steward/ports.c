#include "sandbox/engine/steward/ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un file;
};

static socklen_t loopback(int family, unsigned port, union address *out)
{
    if (family == AF_UNIX) {
        out->file = (struct sockaddr_un){AF_UNIX, DESKTOP_SOCKET};
        return sizeof out->file;
    }
    if (family == AF_INET6) {
        out->v6 = (struct sockaddr_in6){AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
        return sizeof out->v6;
    }
    out->v4 = (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return sizeof out->v4;
}

static void hold_socket(struct conduit *conduit, int fd)
{
    spawn_close(&conduit->ends);
    conduit->ends.input = conduit->ends.output = fd;
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static bool dial(struct conduit *conduit, int family)
{
    union address address;
    socklen_t len = loopback(family, conduit->port, &address);
    int fd = socket(family, SOCK_STREAM | SOCKET_FLAGS, 0);

    hold_socket(conduit, fd);
    conduit->family = family;
    return fd >= 0 && (connect(fd, &address.any, len) == 0 || errno == EINPROGRESS);
}

/* A server that was told "localhost" may be on either loopback. */
static void try_ipv6_or_refuse(struct conduit *conduit)
{
    char reason[64];

    if (conduit->family == AF_INET && dial(conduit, AF_INET6))
        return;
    snprintf(reason, sizeof reason, "nothing listens on port %u in the sandbox", conduit->port);
    send_closed(conduit->id, STEWARD_FAILED, reason);
    conduit_free(conduit);
}

void ports_connect(uint32_t id, unsigned port, const struct account *desktop_owner)
{
    struct conduit *conduit = conduit_new(CONDUIT_CONNECTING, id);
    bool dialled = false;

    if (!conduit)
        return;
    conduit->port = port;
    if (port == DESKTOP_PORT && desktop_owner) {
        /* Not as root: the owner of the socket's folder could point it at any other. */
        account_borrow(desktop_owner);
        dialled = dial(conduit, AF_UNIX);
        account_resume(desktop_owner);
    }
    if (!dialled && !dial(conduit, AF_INET))
        try_ipv6_or_refuse(conduit);
}

bool ports_finish_connecting(struct conduit *conduit)
{
    int failure = 0;

    getsockopt(conduit->ends.input, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure)
        try_ipv6_or_refuse(conduit);
    else
        conduit->kind = CONDUIT_SOCKET;
    return !failure;
}

void ports_listen(uint32_t id)
{
    struct conduit *conduit = conduit_new(CONDUIT_LISTENER, id);
    union address address;
    socklen_t len = loopback(AF_INET, 0, &address);

    if (!conduit)
        return;
    int fd = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);
    hold_socket(conduit, fd);
    if (fd < 0 || bind(fd, &address.any, len) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &len) < 0) {
        send_failure(id, "cannot listen in the sandbox");
        conduit_free(conduit);
        return;
    }
    message_put(&outbox, MESSAGE_LISTENING, id,
                span_of(&address.v4.sin_port, sizeof address.v4.sin_port));
}

void ports_accept(struct conduit *listener)
{
    static uint32_t accepted;
    int fd = accept4(listener->ends.output, NULL, NULL, SOCKET_FLAGS);

    if (fd < 0)
        return;
    struct conduit *conduit = conduit_new(CONDUIT_SOCKET, ++accepted | STEWARD_OWN_CHANNEL);
    if (!conduit) {
        close(fd);
        return;
    }
    hold_socket(conduit, fd);
    message_put(&outbox, MESSAGE_ACCEPTED, listener->id,
                span_of(&(uint32_t){htonl(conduit->id)}, sizeof(uint32_t)));
}
