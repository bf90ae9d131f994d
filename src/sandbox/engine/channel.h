/* channel.h: two-way bytes to a program or a port inside a sandbox, with half-close and
 * back-pressure both ways. machine.h opens them. */
#pragma once
#include "base/err.h"
#include "base/span.h"

#define CHANNEL_QUEUE_MAX ((size_t)4 << 20)
#define CHANNELS_MAX 256 /* open at once in one sandbox */
#define CHANNEL_FAILED (-1)

struct channel;

struct channel_events {
    void (*data)(void *context, struct span bytes);
    /* A connection's other end has finished writing, and may still read. */
    void (*end)(void *context);
    /* channel_queued has fallen to 0. */
    void (*drained)(void *context);
    /* The last callback, after all data; the channel is freed when it returns. For a program,
     * `status` is its exit code or 128 + a signal; for a connection, 0 once both sides have ended.
     * Otherwise it is CHANNEL_FAILED, and `why` is not NULL. */
    void (*closed)(void *context, int status, const char *why);

    /* For machine_listen. Give each connection to channel_adopt or channel_close at once. */
    void (*listening)(void *context, unsigned port);
    void (*accepted)(void *context, struct channel *connection);
};

void channel_adopt(struct channel *channel, const struct channel_events *events, void *context);
/* Frees the channel with no more callbacks, and drops what is queued. A program that still runs
 * is killed with all that it started. Accepts NULL. */
void channel_close(struct channel *channel);

/* ERR_LIMIT, and nothing is written, if more than CHANNEL_QUEUE_MAX bytes would be queued. */
enum err channel_write(struct channel *channel, struct span bytes);
/* Bytes that the other end has no room for yet. When it is not 0, wait for `drained`. */
size_t channel_queued(const struct channel *channel);
/* Half-close: the end of input, after what is queued. */
void channel_end(struct channel *channel);
/* While paused, `data`, `end` and `closed` wait, and the other end is held back. */
void channel_pause(struct channel *channel, bool paused);
