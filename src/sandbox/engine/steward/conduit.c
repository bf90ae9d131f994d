#include "sandbox/engine/steward/conduit.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sandbox/engine/steward/keeper.h"
#include "sandbox/engine/steward/ports.h"
#include "sandbox/engine/steward/shell.h"

#define OUTBOX_FULL (2 * MESSAGE_DATA_MAX)
#define TERMINAL_BACKLOG ((size_t)256 << 10) /* more than a terminal can hold unread */

struct buf outbox;
struct conduit conduits[STEWARD_CHANNELS_MAX];

void send_closed(uint32_t id, uint32_t status, const char *reason)
{
    struct buf body = {0};

    buf_put_u32(&body, status);
    buf_put_text(&body, reason);
    message_put(&outbox, MESSAGE_CLOSED, id, buf_span(&body));
    buf_free(&body);
}

void send_failure(uint32_t id, const char *what)
{
    char reason[256];

    snprintf(reason, sizeof reason, "%s: %s", what, strerror(errno));
    send_closed(id, STEWARD_FAILED, reason);
}

static struct conduit *first_of_kind(enum conduit_kind kind)
{
    for (size_t i = 0; i < COUNT(conduits); i++) {
        if (conduits[i].kind == kind)
            return &conduits[i];
    }
    return NULL;
}

struct conduit *conduit_new(enum conduit_kind kind, uint32_t id)
{
    struct conduit *conduit = first_of_kind(CONDUIT_FREE);

    if (conduit)
        *conduit = (struct conduit){kind, id, .ends = {-1, -1, -1}, .credit = STEWARD_WINDOW,
                                    .reports = -1};
    else
        send_closed(id, STEWARD_FAILED, "too many programs and connections are open");
    return conduit;
}

struct conduit *conduit_find(uint32_t id)
{
    for (size_t i = 0; id && i < COUNT(conduits); i++) {
        if (conduits[i].id == id)
            return &conduits[i];
    }
    return NULL;
}

struct shell_view conduit_view_shell(uint32_t id)
{
    const struct conduit *shell = conduit_find(id);

    if (!shell || shell->kind != CONDUIT_SHELL)
        return (struct shell_view){.terminal = -1};
    return (struct shell_view){shell->ends.output, shell->keeper, shell->pid, id};
}

void conduit_free(struct conduit *conduit)
{
    if (conduit->kind == CONDUIT_SHELL) {
        struct shell_view shell = conduit_view_shell(conduit->id);

        shell_leaving(&shell);
    }
    spawn_close(&conduit->ends);
    if (conduit->reports >= 0)
        close(conduit->reports);
    buf_free(&conduit->pending);
    *conduit = (struct conduit){0};
}

static void acknowledge(struct conduit *conduit, size_t len)
{
    struct buf body = {0};

    if (len)
        buf_consume(&conduit->pending, len);
    conduit->unacknowledged += len;
    /* Credit for each key would wake hackhouse just as the echo is on its way. */
    if (conduit->unacknowledged < STEWARD_WINDOW / 4)
        return;
    buf_put_u32(&body, (uint32_t)conduit->unacknowledged);
    conduit->unacknowledged = 0;
    message_put(&outbox, MESSAGE_CREDIT, conduit->id, buf_span(&body));
    buf_free(&body);
}

void conduit_drop_input(struct conduit *conduit)
{
    acknowledge(conduit, conduit->pending.len);
}

static void close_input(struct conduit *conduit)
{
    conduit->input_ended = true;
    if (conduit->kind == CONDUIT_SOCKET) {
        shutdown(conduit->ends.input, SHUT_WR);
    } else if (conduit->kind == CONDUIT_PROGRAM && conduit->ends.input >= 0) {
        close(conduit->ends.input);
        conduit->ends.input = -1;
    }
}

static void write_input(struct conduit *conduit)
{
    if (conduit->kind == CONDUIT_CONNECTING)
        return;
    if (conduit->pending.len) {
        ssize_t written = write(conduit->ends.input, conduit->pending.data, conduit->pending.len);

        if (written >= 0)
            acknowledge(conduit, (size_t)written);
        else if (errno != EAGAIN) /* nobody reads any more; the output says how it ends */
            conduit_drop_input(conduit);
    }
    if (conduit->input_ending && !conduit->input_ended && !conduit->pending.len)
        close_input(conduit);
}

void conduit_take_input(struct conduit *conduit, struct span bytes)
{
    buf_put_span(&conduit->pending, bytes);
    write_input(conduit);
}

void conduit_end_input(struct conduit *conduit)
{
    conduit->input_ending = true;
    write_input(conduit);
}

static bool may_read(const struct conduit *conduit)
{
    return !conduit->output_ended && conduit->credit && outbox.len < OUTBOX_FULL;
}

/* One read, sent on. False if it ended the conduit. */
static bool read_output(struct conduit *conduit)
{
    uint8_t bytes[MESSAGE_DATA_MAX];
    size_t most = MIN(sizeof bytes, conduit->credit);
    ssize_t got =
        read(conduit->ends.output, bytes, conduit->exited ? MIN(most, conduit->left) : most);

    if (got > 0 && conduit->kind != CONDUIT_SINK) {
        message_put(&outbox, MESSAGE_DATA, conduit->id, span_of(bytes, (size_t)got));
        conduit->credit -= (size_t)got;
        conduit->left -= conduit->exited ? (size_t)got : 0;
    } else if (got < 0 && errno == EAGAIN) {
        conduit->left = 0;
    } else if (got < 0 && conduit->kind == CONDUIT_SOCKET) {
        send_failure(conduit->id, "the connection broke");
        conduit_free(conduit);
        return false;
    } else if (got <= 0) {
        conduit->output_ended = true;
        if (conduit->kind == CONDUIT_SOCKET)
            message_put(&outbox, MESSAGE_END, conduit->id, SPAN_EMPTY);
    }
    return true;
}

/* False if it ended the conduit. */
static bool read_report(struct conduit *conduit)
{
    struct keeper_report report = {KEEPER_EXITED, 128 + SIGKILL}; /* if the keeper was killed */
    int unread = 0;

    if (read(conduit->reports, &report, sizeof report) < 0)
        return true;
    if (report.kind == KEEPER_STARTED) {
        conduit->pid = report.value;
    } else if (report.kind == KEEPER_FAILED) {
        errno = report.value;
        send_failure(conduit->id, "cannot run the program");
        conduit_free(conduit);
        return false;
    } else {
        ioctl(conduit->ends.output, FIONREAD, &unread);
        conduit->left = conduit->kind == CONDUIT_SHELL ? TERMINAL_BACKLOG : (size_t)unread;
        conduit->exited = true;
        conduit->status = report.value;
        close(conduit->reports);
        conduit->reports = -1;
    }
    return true;
}

static bool is_finished(const struct conduit *conduit)
{
    if (conduit->kind == CONDUIT_SHELL || conduit->kind == CONDUIT_PROGRAM)
        return conduit->exited && (conduit->output_ended || !conduit->left);
    return conduit->output_ended && conduit->input_ended;
}

static void finish(struct conduit *conduit)
{
    if (conduit->id)
        send_closed(conduit->id, (uint32_t)conduit->status, "");
    if (conduit->kind != CONDUIT_PROGRAM || conduit->output_ended) {
        conduit_free(conduit);
        return;
    }
    /* A server left in the background must not die of SIGPIPE at its next line of log. */
    close_input(conduit);
    buf_free(&conduit->pending);
    conduit->kind = CONDUIT_SINK;
    conduit->id = 0;
    conduit->exited = false;
    conduit->credit = STEWARD_WINDOW;
}

bool conduit_watch(const struct conduit *conduit, struct pollfd watches[WATCHES])
{
    bool writes = conduit->pending.len || conduit->kind == CONDUIT_CONNECTING;
    bool reads = may_read(conduit) && conduit->kind != CONDUIT_CONNECTING;

    watches[WATCH_OUTPUT] = (struct pollfd){reads ? conduit->ends.output : -1, POLLIN};
    watches[WATCH_INPUT] = (struct pollfd){writes ? conduit->ends.input : -1, POLLOUT};
    watches[WATCH_REPORTS] = (struct pollfd){conduit->reports, POLLIN};
    return is_finished(conduit) || (conduit->exited && reads);
}

void conduit_serve(struct conduit *conduit, const struct pollfd watches[WATCHES])
{
    if (conduit->kind == CONDUIT_LISTENER) {
        if (watches[WATCH_OUTPUT].revents)
            ports_accept(conduit);
        return;
    }
    if (conduit->kind == CONDUIT_CONNECTING &&
        (!watches[WATCH_INPUT].revents || !ports_finish_connecting(conduit)))
        return;
    if (watches[WATCH_REPORTS].revents && !read_report(conduit))
        return;
    if (watches[WATCH_INPUT].revents & POLLHUP)
        conduit_drop_input(conduit);
    if (watches[WATCH_INPUT].revents)
        write_input(conduit);
    /* Having been allowed when the wait began, each gets its read: none can starve another. */
    if (watches[WATCH_OUTPUT].fd >= 0 && !is_finished(conduit) &&
        (watches[WATCH_OUTPUT].revents || conduit->exited) && !read_output(conduit))
        return;
    if (is_finished(conduit))
        finish(conduit);
}
