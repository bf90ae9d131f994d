#include "cli/background/loan.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/process/spawn.h"

/* A terminal that polls as writable takes this much without waiting. */
#define STEP 256

struct loan {
    struct spawn_ends ours, theirs;
    struct termios modes;
    struct event *typed, *printed, *writable;
};

static void on_typed(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct loan *loan = context;
    char keys[STEP];
    ssize_t got = read(fd, keys, sizeof keys);

    /* Keys that nobody has made room for are dropped, as a terminal would drop them. */
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR) ||
        (got > 0 && write(loan->ours.input, keys, (size_t)got) < 0 && errno != EAGAIN))
        event_del(loan->typed);
    sodium_memzero(keys, sizeof keys);
}

/* Returns the event that it has to wait for, or NULL if the terminal has gone. */
static struct event *copy_output(const struct loan *loan)
{
    char bytes[STEP];

    while (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, 0) > 0) {
        ssize_t got = read(loan->ours.output, bytes, sizeof bytes);
        if (got <= 0)
            return loan->printed;
        if (write(STDOUT_FILENO, bytes, (size_t)got) < 0)
            return NULL;
    }
    return loan->writable;
}

static void on_output(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct event *next = copy_output(context);

    if (next)
        event_add(next, NULL);
}

struct loan *loan_begin(struct event_base *base)
{
    struct spawn_ends ours, theirs;
    struct termios modes;
    struct winsize size = {0};

    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &modes) != 0 ||
        !spawn_open(&(struct spawn){.cols = 80, .rows = 24}, false, &ours, &theirs))
        return NULL;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        spawn_resize(ours.input, size.ws_col, size.ws_row);
    tcsetattr(theirs.input, TCSANOW, &modes);
    ioctl(theirs.input, TIOCSCTTY, 0);

    struct loan *loan = xmalloc(sizeof *loan);
    *loan = (struct loan){
        .ours = ours,
        .theirs = theirs,
        .modes = modes,
        .typed = event_new(base, STDIN_FILENO, EV_READ | EV_PERSIST, on_typed, loan),
        .printed = event_new(base, ours.output, EV_READ, on_output, loan),
        .writable = event_new(base, STDOUT_FILENO, EV_WRITE, on_output, loan),
    };
    cfmakeraw(&modes);
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    event_add(loan->typed, NULL);
    event_add(loan->printed, NULL);
    return loan;
}

void loan_end(struct loan *loan)
{
    if (!loan)
        return;
    copy_output(loan);
    event_free(loan->typed);
    event_free(loan->printed);
    event_free(loan->writable);
    /* What is unread may be a password, and must not become a line of chat. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    tcsetattr(STDIN_FILENO, TCSANOW, &loan->modes);
    spawn_close(&loan->ours);
    spawn_close(&loan->theirs);
    free(loan);
}
