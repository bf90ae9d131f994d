/* A hostile steward's bytes, against channels whose users close, pause and answer in callbacks. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "sandbox/engine/channel_set.h"

struct user {
    struct channel *channel; /* NULL once there may be no more callbacks */
};

static const struct channel_events events;
static struct user users[16];
static size_t user_count;

static struct channel *channel_of(void *context)
{
    struct user *user = context;

    if (!user->channel)
        abort();
    return user->channel;
}

static void on_data(void *context, struct span bytes)
{
    struct user *other = &users[bytes.data[0] % user_count];

    channel_write(channel_of(context), bytes);
    if (other->channel && bytes.len % 3 == 0)
        channel_pause(other->channel, bytes.len % 2);
    if (bytes.len % 7 == 0) {
        channel_close(other->channel);
        other->channel = NULL;
    }
}

static void on_end(void *context)
{
    channel_end(channel_of(context));
}

static void on_closed(void *context, int status, const char *why)
{
    channel_of(context);
    if ((status == CHANNEL_FAILED) != (why != NULL) || (why && strpbrk(why, "\033\n")))
        abort();
    ((struct user *)context)->channel = NULL;
}

static void on_accepted(void *context, struct channel *connection)
{
    channel_of(context);
    if (user_count == COUNT(users)) {
        channel_close(connection);
        return;
    }
    users[user_count].channel = connection;
    channel_adopt(connection, &events, &users[user_count++]);
}

static const struct channel_events events = {
    .data = on_data, .end = on_end, .closed = on_closed, .accepted = on_accepted};

static void discard(void *context UNUSED, enum message_kind kind UNUSED, uint32_t channel UNUSED,
                    struct span body UNUSED)
{
}

static bool never(void *context UNUSED)
{
    return false;
}

static void nothing(void *context UNUSED)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct channel_set set = {.send = discard, .congested = never, .unsettled = nothing};
    struct span left = span_of(data, size);
    struct message message;

    for (user_count = 0; user_count < 3; user_count++)
        channel_set_open(&set, MESSAGE_CONNECT, SPAN_EMPTY, &events, &users[user_count],
                         &users[user_count].channel, NULL);
    while (!message_take(&left, &message) && !channel_set_receive(&set, &message)) {
        if (left.len % 2)
            channel_set_settle(&set);
    }
    channel_set_close(&set, "over");
    for (size_t i = 0; i < user_count; i++) {
        if (users[i].channel)
            abort();
    }
    channel_set_free(&set);
    return 0;
}
