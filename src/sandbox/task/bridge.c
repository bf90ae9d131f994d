#include <stdlib.h>

#include "base/alloc.h"
#include "room/stream.h"
#include "sandbox/task/task.h"

struct bridge {
    struct bridge *next, **list;
    struct channel *channel; /* either is NULL once it has closed */
    struct stream *stream;
    size_t unconsumed; /* came by the stream, and the channel still holds it */
};

static void bridge_close(struct bridge *bridge)
{
    struct bridge **at = bridge->list;

    while (*at != bridge)
        at = &(*at)->next;
    *at = bridge->next;
    channel_close(bridge->channel);
    stream_reset(bridge->stream, "the connection has closed");
    free(bridge);
}

static void on_channel_data(void *arg, struct span bytes)
{
    struct bridge *bridge = arg;

    if (!bridge->stream)
        return;
    stream_write(bridge->stream, bytes);
    if (!stream_space(bridge->stream))
        channel_pause(bridge->channel, true);
}

static void on_channel_end(void *arg)
{
    struct bridge *bridge = arg;

    if (bridge->stream)
        stream_end(bridge->stream);
}

static void on_channel_drained(void *arg)
{
    struct bridge *bridge = arg;

    if (bridge->stream)
        stream_consumed(bridge->stream, bridge->unconsumed);
    bridge->unconsumed = 0;
}

static void on_channel_closed(void *arg, int status UNUSED, const char *why UNUSED)
{
    struct bridge *bridge = arg;

    bridge->channel = NULL;
    bridge_close(bridge);
}

static void on_stream_data(void *arg, struct span bytes)
{
    struct bridge *bridge = arg;

    bridge->unconsumed += bytes.len;
    if (channel_write(bridge->channel, bytes))
        bridge_close(bridge);
    else if (!channel_queued(bridge->channel))
        on_channel_drained(bridge);
}

static void on_stream_writable(void *arg)
{
    channel_pause(((struct bridge *)arg)->channel, false);
}

static void on_stream_end(void *arg)
{
    channel_end(((struct bridge *)arg)->channel);
}

/* After a good end the channel closes by itself, once it has passed on what it holds. */
static void on_stream_closed(void *arg, enum err err, const char *reason UNUSED)
{
    struct bridge *bridge = arg;

    bridge->stream = NULL;
    if (err)
        bridge_close(bridge);
    else
        channel_pause(bridge->channel, false);
}

void bridge_open(struct bridge **list, struct task *task, struct channel *connection)
{
    static const struct channel_events channel_events = {on_channel_data, on_channel_end,
                                                         on_channel_drained, on_channel_closed};
    static const struct stream_hooks stream_hooks = {on_stream_data, on_stream_writable,
                                                     on_stream_end, on_stream_closed};
    struct bridge *bridge = xmalloc(sizeof *bridge);

    *bridge = (struct bridge){*list, list, connection};
    *list = bridge;
    channel_adopt(connection, &channel_events, bridge);
    if (stream_open(task->foreman->room, task->agent, TASK_GATEWAY_SERVICE,
                    json_pack("{so}", "task", json_id(task->id)), &stream_hooks, bridge,
                    &bridge->stream, NULL))
        bridge_close(bridge);
}

void bridge_close_all(struct bridge **list)
{
    for (struct bridge *bridge = *list, *next; bridge; bridge = next) {
        next = bridge->next;
        bridge_close(bridge);
    }
}
