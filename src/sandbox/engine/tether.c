#include "sandbox/engine/tether.h"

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

struct tether {
    struct tether_events events;
    void *arg;
    struct process *process;
    struct channel_set channels;
    struct event *settle;
    struct buf inbox, outgoing, complaints;
    bool greeted, released, real_root;
};

static void give_up(struct tether *tether, const char *reason)
{
    buf_printf(&tether->complaints, "\nError: %s\n", reason);
    tether->released = true;
    process_signal(tether->process, SIGKILL);
}

static void send_message(void *arg, enum message_kind kind, uint32_t channel, struct span body)
{
    struct tether *tether = arg;

    tether->outgoing.len = 0;
    message_put(&tether->outgoing, kind, channel, body);
    if (!tether->released && process_write(tether->process, buf_span(&tether->outgoing)))
        give_up(tether, "it no longer takes input");
}

static bool is_congested(void *arg)
{
    struct tether *tether = arg;

    return process_queued(tether->process) > CONGESTED;
}

static void settle_soon(void *arg)
{
    struct tether *tether = arg;

    timer_start(tether->settle, 0);
}

static void on_settle(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
    struct tether *tether = arg;

    channel_set_settle(&tether->channels);
}

static enum err receive(struct tether *tether, const struct message *message)
{
    if (tether->greeted)
        return channel_set_receive(&tether->channels, message);

    struct reader r = reader_over(message->body);
    bool has_goose = reader_u8(&r);
    uint64_t network = reader_u64(&r);
    tether->real_root = reader_u8(&r);
    if (message->kind != MESSAGE_HELLO || reader_finish(&r))
        return ERR_MALFORMED;
    tether->greeted = true;
    tether->events.hello(tether->arg, has_goose, network == network_identity());
    return ERR_OK;
}

static void on_output(void *arg, struct span bytes)
{
    struct tether *tether = arg;
    struct message message;
    enum err err = ERR_OK;

    if (tether->released)
        return;
    buf_put_span(&tether->inbox, bytes);
    struct span left = buf_span(&tether->inbox);
    while (!err && !tether->released && !(err = message_take(&left, &message)))
        err = receive(tether, &message);
    buf_consume(&tether->inbox, tether->inbox.len - left.len);
    if (err == ERR_MALFORMED)
        give_up(tether, "something other than hackhouse's steward answered from inside it");
}

static void on_errors(void *arg, struct span bytes)
{
    struct buf *complaints = &((struct tether *)arg)->complaints;

    buf_put_span(complaints, bytes);
    if (complaints->len > COMPLAINTS_MAX)
        buf_consume(complaints, complaints->len - COMPLAINTS_MAX);
}

static void on_exited(void *arg, int status)
{
    struct tether *tether = arg;

    tether->released = true;
    tether->events.ended(tether->arg, status);
}

enum err tether_open(struct event_base *base, struct spawn spec, bool upload,
                     const struct tether_events *events, void *arg, struct tether **out,
                     struct why *why)
{
    static const struct process_events handlers = {on_output, on_errors, settle_soon, on_exited};
    struct process *process;

    *out = NULL;
    spec.extra_fd = upload ? 0 : platform_program_in_memory("steward", embedded_steward);
    if (spec.extra_fd < 0)
        return fail_with(why, ERR_SYSTEM, "cannot load the sandbox's steward: %s", strerror(errno));

    struct tether *tether = xcalloc(1, sizeof *tether);
    enum err err = process_start(base, &spec, &handlers, tether, &process, why);
    if (spec.extra_fd)
        close(spec.extra_fd);
    if (err) {
        free(tether);
        return err;
    }
    *tether = (struct tether){*events, arg, process,
                              .channels = {send_message, is_congested, settle_soon, tether},
                              .settle = evtimer_new(base, on_settle, tether)};
    if (upload)
        process_write(process, embedded_steward);
    *out = tether;
    return ERR_OK;
}

void tether_release(struct tether *tether)
{
    tether->released = true;
    process_close_input(tether->process);
    process_signal(tether->process, SIGCONT);
}

void tether_free(struct tether *tether)
{
    if (!tether)
        return;
    channel_set_free(&tether->channels);
    process_free(tether->process);
    event_free(tether->settle);
    buf_free(&tether->inbox);
    buf_free(&tether->outgoing);
    buf_free(&tether->complaints);
    free(tether);
}

const char *tether_complaints(struct tether *tether)
{
    return buf_text(&tether->complaints);
}

bool tether_is_real_root(const struct tether *tether)
{
    return tether->real_root;
}

void tether_send(struct tether *tether, enum message_kind kind, struct span body)
{
    send_message(tether, kind, 0, body);
}

struct channel_set *tether_channels(struct tether *tether)
{
    return &tether->channels;
}
