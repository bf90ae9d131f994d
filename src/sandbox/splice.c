#include "sandbox/splice.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

struct splice {
    struct splice *next, **list;
    unsigned tag;
    /* After a good end, either is NULL while the other passes on what it holds. */
    struct channel *channel;
    struct stream *stream;
    bool has_spoken, has_answer;
    uint64_t delivered; /* at `moved_at` */
    int64_t moved_at;
};

static void close_splice(struct splice *splice, const char *reason)
{
    UNLINK(splice->list, splice);
    channel_close(splice->channel);
    stream_reset(splice->stream, reason);
    free(splice);
}

static void on_channel_data(void *context, struct span bytes)
{
    struct splice *splice = context;

    if (!splice->stream)
        return;
    splice->has_spoken = true;
    splice->moved_at = clock_now();
    stream_write(splice->stream, bytes);
    if (!stream_space(splice->stream))
        channel_pause(splice->channel, true);
}

static void on_channel_end(void *context)
{
    struct splice *splice = context;

    if (splice->stream)
        stream_end(splice->stream);
}

static void on_channel_drained(void *context)
{
    stream_consumed_all(((struct splice *)context)->stream);
}

static void on_channel_closed(void *context, int status, const char *why)
{
    struct splice *splice = context;

    splice->channel = NULL;
    if (status || !splice->stream)
        close_splice(splice, why ? why : "the connection has closed");
    else
        stream_end(splice->stream);
}

static void on_stream_data(void *context, struct span bytes)
{
    struct splice *splice = context;

    splice->has_answer = true;
    if (!splice->channel || channel_write(splice->channel, bytes))
        close_splice(splice, "the connection has closed");
    else if (!channel_queued(splice->channel))
        on_channel_drained(splice);
}

static void on_stream_writable(void *context)
{
    struct splice *splice = context;

    if (splice->channel)
        channel_pause(splice->channel, false);
}

static void on_stream_end(void *context)
{
    struct splice *splice = context;

    if (splice->channel)
        channel_end(splice->channel);
}

static void on_stream_closed(void *context, enum err err, const char *reason)
{
    struct splice *splice = context;

    splice->stream = NULL;
    if (err || !splice->channel)
        close_splice(splice, reason);
    else
        channel_pause(splice->channel, false);
}

void splice_start(struct splice **list, struct channel *channel, struct stream *stream,
                  unsigned tag)
{
    static const struct channel_events channel_events = {.data = on_channel_data,
                                                         .end = on_channel_end,
                                                         .drained = on_channel_drained,
                                                         .closed = on_channel_closed};
    static const struct stream_hooks stream_hooks = {.data = on_stream_data,
                                                     .writable = on_stream_writable,
                                                     .end = on_stream_end,
                                                     .closed = on_stream_closed};
    struct splice *splice = xmalloc(sizeof *splice);

    *splice = (struct splice){*list, list, tag, channel, stream};
    *list = splice;
    channel_adopt(channel, &channel_events, splice);
    stream_adopt(stream, &stream_hooks, splice);
}

bool splice_any_moves(struct splice *list)
{
    for (struct splice *splice = list; splice; splice = splice->next) {
        if (!splice->stream)
            return true;
        bool waits_for_member = !splice->channel || !stream_space(splice->stream) ||
                                (splice->has_spoken && !splice->has_answer);
        if (!waits_for_member || stream_delivered(splice->stream) != splice->delivered)
            splice->moved_at = clock_now();
        splice->delivered = stream_delivered(splice->stream);
        if (clock_now() - splice->moved_at < STREAM_STALLED_MS)
            return true;
    }
    return false;
}

void splice_close_tagged(struct splice **list, unsigned tag, const char *reason)
{
    for (struct splice *splice = *list, *next; splice; splice = next) {
        next = splice->next;
        if (splice->tag == tag)
            close_splice(splice, reason);
    }
}

void splice_close_all(struct splice **list, const char *reason)
{
    for (struct splice *splice = *list, *next; splice; splice = next) {
        next = splice->next;
        close_splice(splice, reason);
    }
}
