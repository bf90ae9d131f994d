#include "base/stdio_lines.h"

#include <errno.h>
#include <event2/event.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/split.h"
#include "base/text.h"

#define READ_SIZE 65536
#define LAST_WRITE_PATIENCE_MS 5000

struct stdio_lines {
    struct stdio_events events;
    size_t line_max;
    struct event *readable, *always_readable, *writable;
    struct buf line, output;
    size_t written;
    bool paused, at_end, broken;
};

static size_t count_held(const struct stdio_lines *stdio)
{
    return stdio->output.len - stdio->written;
}

static void listen_for_input(struct stdio_lines *stdio)
{
    if (stdio->paused || stdio->at_end || count_held(stdio) > STDIO_OUTPUT_MAX) {
        event_del(stdio->readable);
        event_del(stdio->always_readable);
    } else if (event_add(stdio->readable, NULL) != 0) {
        /* A file or /dev/null cannot be watched, and never has to be waited for. */
        timer_start(stdio->always_readable, 0);
    }
}

static void end_line(struct stdio_lines *stdio)
{
    struct span line = text_skip_bom(buf_span(&stdio->line));

    if (line.len && line.data[line.len - 1] == '\r')
        line.len--;
    if (stdio->line.len > stdio->line_max)
        stdio->events.overlong(stdio->events.context);
    else
        stdio->events.line(stdio->events.context, line);
    stdio->line.len = 0;
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct stdio_lines *stdio = context;
    uint8_t input[READ_SIZE];
    ssize_t got = read(STDIN_FILENO, input, sizeof input);

    if (got > 0) {
        struct span rest = span_of(input, (size_t)got);
        while (split_record(&stdio->line, &rest, '\n', stdio->line_max + 1))
            end_line(stdio);
    } else if (got == 0 || (errno != EINTR && errno != EAGAIN)) {
        if (stdio->line.len)
            end_line(stdio);
        stdio->at_end = true;
        stdio->events.end(stdio->events.context);
    }
    listen_for_input(stdio);
}

/* A pipe that polls as writable takes PIPE_BUF bytes without waiting. */
static void write_output(struct stdio_lines *stdio, int patience)
{
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};

    while (!stdio->broken && stdio->written < stdio->output.len && poll(&out, 1, patience) > 0) {
        struct span next = span_head(span_skip(buf_span(&stdio->output), stdio->written), PIPE_BUF);
        ssize_t wrote = write(STDOUT_FILENO, next.data, next.len);
        if (wrote >= 0) {
            stdio->written += (size_t)wrote;
        } else if (errno != EINTR && errno != EAGAIN) {
            stdio->broken = true;
            stdio->events.broken(stdio->events.context);
        }
    }
    if (stdio->broken || stdio->written == stdio->output.len) {
        buf_free(&stdio->output);
        stdio->written = 0;
        return;
    }
    if (stdio->written > stdio->output.len / 2) {
        buf_consume(&stdio->output, stdio->written);
        stdio->written = 0;
    }
    event_add(stdio->writable, NULL);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct stdio_lines *stdio = context;

    write_output(stdio, 0);
    listen_for_input(stdio);
    if (!count_held(stdio) && stdio->events.caught_up)
        stdio->events.caught_up(stdio->events.context);
}

struct stdio_lines *stdio_lines_new(struct event_base *base, size_t line_max,
                                    const struct stdio_events *events)
{
    struct stdio_lines *stdio = xcalloc(1, sizeof *stdio);

    stdio->events = *events;
    stdio->line_max = line_max;
    stdio->readable = event_new(base, STDIN_FILENO, EV_READ | EV_PERSIST, on_readable, stdio);
    stdio->always_readable = evtimer_new(base, on_readable, stdio);
    stdio->writable = event_new(base, STDOUT_FILENO, EV_WRITE, on_writable, stdio);
    listen_for_input(stdio);
    return stdio;
}

void stdio_lines_free(struct stdio_lines *stdio)
{
    if (!stdio)
        return;
    write_output(stdio, LAST_WRITE_PATIENCE_MS);
    event_free(stdio->readable);
    event_free(stdio->always_readable);
    event_free(stdio->writable);
    buf_free_wiped(&stdio->line);
    buf_free(&stdio->output);
    free(stdio);
}

void stdio_lines_abandon(struct stdio_lines *stdio)
{
    stdio->broken = true;
    write_output(stdio, 0);
}

void stdio_lines_pause(struct stdio_lines *stdio, bool paused)
{
    if (stdio->paused == paused)
        return;
    stdio->paused = paused;
    listen_for_input(stdio);
}

size_t stdio_lines_space(const struct stdio_lines *stdio)
{
    return STDIO_OUTPUT_MAX - MIN(count_held(stdio), STDIO_OUTPUT_MAX);
}

void stdio_lines_write(struct stdio_lines *stdio, struct span bytes)
{
    if (!bytes.len)
        return;
    buf_put_span(&stdio->output, bytes);
    write_output(stdio, 0);
}
