#include "base/process/collect.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/split.h"

struct kept {
    struct buf bytes, line;
};

struct collect {
    struct collect_events events;
    void *context;
    struct process *process;
    struct event *timer;
    struct kept output, errors;
    struct why why; /* what the timer reports */
};

static void keep(struct collect *collect, struct kept *kept, struct span bytes)
{
    buf_put_span(&kept->bytes, bytes);
    if (kept->bytes.len > COLLECT_MAX)
        buf_consume(&kept->bytes, kept->bytes.len - COLLECT_MAX);
    if (collect->events.line)
        split_lines(&kept->line, bytes, collect->events.line, collect->context);
}

static void on_output(void *context, struct span bytes)
{
    struct collect *collect = context;

    keep(collect, &collect->output, bytes);
}

static void on_errors(void *context, struct span bytes)
{
    struct collect *collect = context;

    keep(collect, &collect->errors, bytes);
}

static void finish(void *context, int status)
{
    struct collect *collect = context;
    struct collected result = {status, buf_text(&collect->output.bytes),
                               status < 0 ? collect->why.text : buf_text(&collect->errors.bytes)};

    process_free(collect->process);
    collect->process = NULL;
    collect->events.done(collect->context, &result);
    collect_cancel(collect);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct collect *collect = context;

    finish(collect, collect->process ? COLLECT_TIMED_OUT : COLLECT_NOT_RUN);
}

struct collect *collect_start(struct event_base *base, const struct spawn *spec, int64_t timeout,
                              const struct collect_events *events, void *context)
{
    static const struct process_events handlers = {
        .output = on_output, .errors = on_errors, .exited = finish};
    struct collect *collect = xcalloc(1, sizeof *collect);

    collect->events = *events;
    collect->context = context;
    collect->timer = evtimer_new(base, on_timer, collect);
    if (process_start(base, spec, &handlers, collect, &collect->process, &collect->why)) {
        timer_start(collect->timer, 0);
        return collect;
    }
    process_close_input(collect->process);
    if (timeout != CLOCK_NEVER) {
        why_write(&collect->why, "%s did not answer within %g s", spec->argv[0],
                  (double)timeout / 1000);
        timer_start(collect->timer, timeout);
    }
    return collect;
}

void collect_cancel(struct collect *collect)
{
    if (!collect)
        return;
    process_free(collect->process);
    event_free(collect->timer);
    buf_free(&collect->output.bytes);
    buf_free(&collect->output.line);
    buf_free(&collect->errors.bytes);
    buf_free(&collect->errors.line);
    free(collect);
}
