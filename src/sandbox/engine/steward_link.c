#include "sandbox/engine/steward_link.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/reader.h"

#define COMPLAINTS_MAX ((size_t)8 << 10)
#define CONGESTED ((size_t)256 << 10) /* queued for the engine; past it, channels wait */

struct steward_link {
    struct steward_link_events events;
    void *context;
    struct process *process;
    struct channel_set channels;
    struct event *settle;
    struct buf inbox, outgoing, complaints;
    bool greeted, released, real_root;
};

static void give_up(struct steward_link *steward_link, const char *reason)
{
    buf_printf(&steward_link->complaints, "\nError: %s\n", reason);
    steward_link->released = true;
    process_signal(steward_link->process, SIGKILL);
}

static void send_message(void *context, enum message_kind kind, uint32_t channel, struct span body)
{
    struct steward_link *steward_link = context;

    steward_link->outgoing.len = 0;
    message_put(&steward_link->outgoing, kind, channel, body);
    if (!steward_link->released &&
        process_write(steward_link->process, buf_span(&steward_link->outgoing)))
        give_up(steward_link, "it no longer takes input");
}

static bool is_congested(void *context)
{
    struct steward_link *steward_link = context;

    return process_queued(steward_link->process) > CONGESTED;
}

static void settle_soon(void *context)
{
    struct steward_link *steward_link = context;

    timer_start(steward_link->settle, 0);
}

static void on_settle(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct steward_link *steward_link = context;

    channel_set_settle(&steward_link->channels);
}

static enum err receive(struct steward_link *steward_link, const struct message *message)
{
    if (steward_link->greeted)
        return channel_set_receive(&steward_link->channels, message);

    struct reader r = reader_over(message->body);
    bool has_goose = reader_u8(&r);
    uint64_t network = reader_u64(&r);
    steward_link->real_root = reader_u8(&r);
    if (message->kind != MESSAGE_HELLO || reader_finish(&r))
        return ERR_MALFORMED;
    steward_link->greeted = true;
    steward_link->events.hello(steward_link->context, has_goose, network == network_identity());
    return ERR_OK;
}

static void on_output(void *context, struct span bytes)
{
    struct steward_link *steward_link = context;
    struct message message;
    enum err err = ERR_OK;

    if (steward_link->released)
        return;
    buf_put_span(&steward_link->inbox, bytes);
    struct span left = buf_span(&steward_link->inbox);
    while (!err && !steward_link->released && !(err = message_take(&left, &message)))
        err = receive(steward_link, &message);
    buf_consume(&steward_link->inbox, steward_link->inbox.len - left.len);
    if (err == ERR_MALFORMED)
        give_up(steward_link, "something other than hackhouse's steward answered from inside it");
}

static void on_errors(void *context, struct span bytes)
{
    struct buf *complaints = &((struct steward_link *)context)->complaints;

    buf_put_span(complaints, bytes);
    if (complaints->len > COMPLAINTS_MAX)
        buf_consume(complaints, complaints->len - COMPLAINTS_MAX);
}

static void on_exited(void *context, int status)
{
    struct steward_link *steward_link = context;

    steward_link->released = true;
    steward_link->events.ended(steward_link->context, status);
}

enum err steward_link_open(struct event_base *base, struct spawn spec, bool upload,
                           const struct steward_link_events *events, void *context,
                           struct steward_link **out, struct why *why)
{
    static const struct process_events handlers = {
        .output = on_output, .errors = on_errors, .drained = settle_soon, .exited = on_exited};
    struct process *process;

    *out = NULL;
    spec.extra_fd = upload ? 0 : platform_program_in_memory("steward", embedded_steward);
    if (spec.extra_fd < 0)
        return fail_with(why, ERR_SYSTEM, "cannot load the sandbox's steward: %s", strerror(errno));

    struct steward_link *steward_link = xcalloc(1, sizeof *steward_link);
    enum err err = process_start(base, &spec, &handlers, steward_link, &process, why);
    if (spec.extra_fd)
        close(spec.extra_fd);
    if (err) {
        free(steward_link);
        return err;
    }
    *steward_link =
        (struct steward_link){*events, context, process,
                              .channels = {send_message, is_congested, settle_soon, steward_link},
                              .settle = evtimer_new(base, on_settle, steward_link)};
    if (upload)
        process_write(process, embedded_steward);
    *out = steward_link;
    return ERR_OK;
}

void steward_link_release(struct steward_link *steward_link)
{
    steward_link->released = true;
    process_close_input(steward_link->process);
    process_signal(steward_link->process, SIGCONT);
}

void steward_link_free(struct steward_link *steward_link)
{
    if (!steward_link)
        return;
    channel_set_free(&steward_link->channels);
    process_free(steward_link->process);
    event_free(steward_link->settle);
    buf_free(&steward_link->inbox);
    buf_free(&steward_link->outgoing);
    buf_free(&steward_link->complaints);
    free(steward_link);
}

const char *steward_link_complaints(struct steward_link *steward_link)
{
    return buf_text(&steward_link->complaints);
}

bool steward_link_is_real_root(const struct steward_link *steward_link)
{
    return steward_link->real_root;
}

void steward_link_send(struct steward_link *steward_link, enum message_kind kind, struct span body)
{
    send_message(steward_link, kind, 0, body);
}

struct channel_set *steward_link_channels(struct steward_link *steward_link)
{
    return &steward_link->channels;
}
