#include "base/process/process.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"

#define READ_SIZE (64 * 1024) /* for each turn of the loop */
#define EXIT_POLL_MS 20       /* where the system cannot tell us */

struct output_pipe {
    struct process *process;
    struct event *readable; /* NULL once it has ended */
    void (*deliver)(void *context, struct span bytes);
    long left; /* after the exit: the most that can still be the child's own */
};

struct process {
    struct process_events events;
    void *context;
    pid_t pid; /* 0 once reaped */
    int status;
    int exit_fd;
    struct spawn_ends ends;
    struct output_pipe outputs[2];
    struct evbuffer *input;
    struct event *writable, *exit_watch, *drain;
    bool input_closed, paused, exit_told;
};

static void drop_event(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

static size_t read_output(struct output_pipe *output, uint8_t *bytes, size_t size)
{
    ssize_t got = read(event_get_fd(output->readable), bytes, size);

    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        drop_event(&output->readable);
    return got > 0 ? (size_t)got : 0;
}

/* Every handler makes at most one callback, as its last act, so a callback may free the process. */
static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct output_pipe *output = context;
    uint8_t bytes[READ_SIZE];
    size_t len = read_output(output, bytes, sizeof bytes);

    if (len && output->deliver)
        output->deliver(output->process->context, span_of(bytes, len));
}

/* After the exit. It never waits for more: a background child may keep the pipe for ever. */
static void on_drain(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct process *process = context;
    uint8_t bytes[READ_SIZE];

    for (size_t i = 0; i < COUNT(process->outputs); i++) {
        struct output_pipe *output = &process->outputs[i];
        size_t len = output->readable && output->left > 0
                         ? read_output(output, bytes, (size_t)MIN(output->left, READ_SIZE))
                         : 0;

        if (len) {
            output->left -= (long)len;
            timer_start(process->drain, 0);
            if (output->deliver)
                output->deliver(process->context, span_of(bytes, len));
            return;
        }
        drop_event(&output->readable);
    }
    process->exit_told = true;
    if (process->events.exited)
        process->events.exited(process->context, process->status);
}

static void arm(struct process *process)
{
    for (size_t i = 0; i < COUNT(process->outputs); i++) {
        struct event *readable = process->outputs[i].readable;

        if (readable && process->pid && !process->paused)
            event_add(readable, NULL);
        else if (readable)
            event_del(readable);
    }
    if (!process->pid && !process->paused && !process->exit_told)
        timer_start(process->drain, 0);
    else
        event_del(process->drain);
}

static void end_input(struct process *process)
{
    process->input_closed = true;
    evbuffer_drain(process->input, evbuffer_get_length(process->input));
    drop_event(&process->writable);
    if (process->ends.input >= 0) {
        close(process->ends.input);
        process->ends.input = -1;
    }
}

static void on_exit_watch(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct process *process = context;
    int status = 0;

    if (waitpid(process->pid, &status, WNOHANG) == 0)
        return;
    process->pid = 0;
    process->status = spawn_status(status);
    drop_event(&process->exit_watch);
    end_input(process);
    for (size_t i = 0; i < COUNT(process->outputs); i++) {
        struct output_pipe *output = &process->outputs[i];
        int unread = 0;

        if (output->readable)
            ioctl(event_get_fd(output->readable), FIONREAD, &unread);
        output->left = unread;
    }
    arm(process);
}

static void on_writable(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct process *process = context;

    if (evbuffer_write(process->input, fd) < 0 && errno != EAGAIN && errno != EINTR)
        end_input(process);
    if (process_queued(process))
        return;
    if (process->input_closed)
        end_input(process);
    else
        event_del(process->writable);
    if (process->events.drained)
        process->events.drained(process->context);
}

static void watch(struct process *process, struct event_base *base)
{
    const int fds[] = {process->ends.output, process->ends.errors};
    const struct timeval poll = {.tv_usec = EXIT_POLL_MS * 1000L};

    process->outputs[0].deliver = process->events.output;
    process->outputs[1].deliver = process->events.errors;
    for (size_t i = 0; i < COUNT(fds); i++) {
        struct output_pipe *output = &process->outputs[i];

        output->process = process;
        if (fds[i] >= 0)
            output->readable = event_new(base, fds[i], EV_READ | EV_PERSIST, on_readable, output);
    }
    process->input = evbuffer_new();
    process->writable =
        event_new(base, process->ends.input, EV_WRITE | EV_PERSIST, on_writable, process);
    process->drain = evtimer_new(base, on_drain, process);
    process->exit_fd = platform_watch_child(process->pid);
    bool told = process->exit_fd >= 0;
    process->exit_watch = event_new(base, process->exit_fd, EV_PERSIST | (told ? EV_READ : 0),
                                    on_exit_watch, process);
    event_add(process->exit_watch, told ? NULL : &poll);
    arm(process);
}

enum err process_start(struct event_base *base, const struct spawn *spec,
                       const struct process_events *events, void *context, struct process **out,
                       struct why *why)
{
    struct spawn_ends ours, theirs;
    pid_t pid = spawn_open(spec, events->errors, &ours, &theirs) ? spawn_start(spec, &theirs) : -1;

    *out = NULL;
    spawn_close(&theirs);
    if (pid < 0) {
        enum err err = errno == ENOENT ? ERR_MISSING : ERR_SYSTEM;

        spawn_close(&ours);
        return fail_with(why, err, "cannot run %s: %s", spec->argv[0], strerror(errno));
    }
    *out = xmalloc(sizeof **out);
    **out = (struct process){.events = *events, .context = context, .pid = pid, .ends = ours};
    watch(*out, base);
    return ERR_OK;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    for (size_t i = 0; i < COUNT(process->outputs); i++)
        drop_event(&process->outputs[i].readable);
    drop_event(&process->writable);
    drop_event(&process->exit_watch);
    drop_event(&process->drain);
    spawn_close(&process->ends);
    if (process->pid) {
        /* A child that has become another user cannot be killed, and must not be waited for. */
        int flags = kill(process->pid, SIGKILL) == 0 ? 0 : WNOHANG;

        process_signal(process, SIGKILL);
        while (waitpid(process->pid, NULL, flags) < 0 && errno == EINTR)
            ;
    }
    if (process->exit_fd >= 0)
        close(process->exit_fd);
    evbuffer_free(process->input);
    free(process);
}

enum err process_write(struct process *process, struct span bytes)
{
    size_t queued = process_queued(process);

    if (process->input_closed || !bytes.len)
        return ERR_OK;
    if (bytes.len > PROCESS_INPUT_MAX - queued)
        return ERR_LIMIT;
    if (!queued) {
        ssize_t written = write(process->ends.input, bytes.data, bytes.len);

        bytes = span_skip(bytes, written > 0 ? (size_t)written : 0);
    }
    if (bytes.len) {
        evbuffer_add(process->input, bytes.data, bytes.len);
        event_add(process->writable, NULL);
    }
    return ERR_OK;
}

size_t process_queued(const struct process *process)
{
    return evbuffer_get_length(process->input);
}

void process_close_input(struct process *process)
{
    process->input_closed = true;
    if (!process_queued(process))
        end_input(process);
}

void process_pause(struct process *process, bool paused)
{
    process->paused = paused;
    arm(process);
}

void process_signal(struct process *process, int signal)
{
    if (process->pid)
        kill(-process->pid, signal);
}
