#include "net/tcp_connect.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/resolve.h"

#define HEAD_START_MS 250

struct tcp_connect {
    struct resolve *resolve;
    struct event *next_turn;
    uint16_t port;
    struct address addresses[RESOLVE_ADDRESSES_MAX];
    struct event *racers[RESOLVE_ADDRESSES_MAX]; /* NULL unless that address is being tried */
    size_t count, started, running;
    int error;
    tcp_connect_done *done;
    void *context;
};

/* Ends every try but the one on `winner`. */
static void stop_race(struct tcp_connect *attempt, int winner)
{
    event_del(attempt->next_turn);
    for (size_t i = 0; i < attempt->started; i++) {
        if (!attempt->racers[i])
            continue;
        int fd = event_get_fd(attempt->racers[i]);

        event_free(attempt->racers[i]);
        attempt->racers[i] = NULL;
        if (fd != winner)
            close(fd);
    }
}

/* A refusal says more than that one family has no route. */
static void note_error(struct tcp_connect *attempt, int error)
{
    if (!attempt->error || error == ECONNREFUSED)
        attempt->error = error;
}

static void on_settled(evutil_socket_t fd, short what, void *context);

static void start_next(struct tcp_connect *attempt)
{
    while (attempt->started < attempt->count) {
        size_t index = attempt->started++;
        struct sockaddr_storage target = {0};
        socklen_t len = address_to_socket(&attempt->addresses[index], attempt->port, &target);
        int fd = socket(target.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd >= 0 &&
            (connect(fd, (struct sockaddr *)&target, len) == 0 || errno == EINPROGRESS)) {
            attempt->racers[index] =
                event_new(event_get_base(attempt->next_turn), fd, EV_WRITE, on_settled, attempt);
            event_add(attempt->racers[index], NULL);
            attempt->running++;
            timer_start(attempt->next_turn, HEAD_START_MS);
            return;
        }
        note_error(attempt, errno);
        if (fd >= 0)
            close(fd);
    }
    if (!attempt->running) {
        stop_race(attempt, -1);
        attempt->done(attempt->context, -1, false, strerror(attempt->error));
    }
}

static void on_settled(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct tcp_connect *attempt = context;
    int error = 0;

    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) != 0)
        error = errno;
    if (!error) {
        stop_race(attempt, fd);
        attempt->done(attempt->context, fd, false, NULL);
        return;
    }
    for (size_t i = 0; i < attempt->started; i++) {
        if (attempt->racers[i] && event_get_fd(attempt->racers[i]) == fd) {
            event_free(attempt->racers[i]);
            attempt->racers[i] = NULL;
        }
    }
    close(fd);
    attempt->running--;
    note_error(attempt, error);
    start_next(attempt);
}

static void on_next_turn(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    start_next(context);
}

static void on_resolved(void *context, const struct address *addresses, size_t count,
                        const char *cause)
{
    struct tcp_connect *attempt = context;

    attempt->resolve = NULL;
    attempt->count = count;
    memcpy(attempt->addresses, addresses, count * sizeof *addresses);
    if (count)
        start_next(attempt);
    else
        attempt->done(attempt->context, -1, true, cause);
}

struct tcp_connect *tcp_connect_start(struct event_base *base, const char *host, uint16_t port,
                                      tcp_connect_done *done, void *context)
{
    struct tcp_connect *attempt = xmalloc(sizeof *attempt);

    *attempt = (struct tcp_connect){
        .resolve = resolve_start(base, host, on_resolved, attempt),
        .next_turn = evtimer_new(base, on_next_turn, attempt),
        .port = port,
        .done = done,
        .context = context,
    };
    return attempt;
}

void tcp_connect_free(struct tcp_connect *attempt)
{
    if (!attempt)
        return;
    resolve_cancel(attempt->resolve);
    stop_race(attempt, -1);
    event_free(attempt->next_turn);
    free(attempt);
}
