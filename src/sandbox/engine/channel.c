#include "sandbox/engine/channel_set.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"

struct channel {
    struct channel *next;
    struct channel_set *set;
    uint32_t id;
    struct channel_events events;
    void *context;
    bool bulk; /* programs and connections are counted apart, so as not to crowd out the shell */
    bool dead; /* freed when the set next settles, so that any callback may close any channel */

    struct buf queue;
    size_t queue_sent; /* dropped from its front only now and then, as that moves all the rest */
    size_t credit;
    bool ending, end_sent, drain_owed;

    struct buf held;
    size_t unacknowledged;
    bool paused, end_held, close_held;
    int status;
    struct why why;
};

static void unsettle(struct channel *channel)
{
    channel->set->unsettled(channel->set->context);
}

void channel_send(struct channel *channel, enum message_kind kind, struct span body)
{
    if (!channel->dead && !channel->close_held)
        channel->set->send(channel->set->context, kind, channel->id, body);
}

static size_t count_open(const struct channel_set *set, bool bulk)
{
    size_t count = 0;

    for (const struct channel *channel = set->first; channel; channel = channel->next)
        count += !channel->dead && channel->bulk == bulk;
    return count;
}

static struct channel *find(const struct channel_set *set, uint32_t id)
{
    struct channel *channel = set->first;

    while (channel && (channel->id != id || channel->dead))
        channel = channel->next;
    return channel;
}

static struct channel *add(struct channel_set *set, uint32_t id, bool bulk)
{
    struct channel *channel = xmalloc(sizeof *channel);

    *channel = (struct channel){set->first, set, id, .bulk = bulk, .credit = STEWARD_WINDOW};
    return set->first = channel;
}

enum err channel_set_open(struct channel_set *set, enum message_kind kind, struct span body,
                          const struct channel_events *events, void *context, struct channel **out,
                          struct why *why)
{
    bool bulk = kind == MESSAGE_CONNECT || kind == MESSAGE_EXEC || kind == MESSAGE_LISTEN;

    *out = NULL;
    if (count_open(set, bulk) >= CHANNELS_MAX)
        return fail_with(why, ERR_LIMIT,
                         "%d programs and connections are open in the sandbox; close some first",
                         CHANNELS_MAX);
    do
        set->last_id = set->last_id % (STEWARD_OWN_CHANNEL - 1) + 1;
    while (find(set, set->last_id));
    *out = add(set, set->last_id, bulk);
    channel_adopt(*out, events, context);
    channel_send(*out, kind, body);
    return ERR_OK;
}

void channel_adopt(struct channel *channel, const struct channel_events *events, void *context)
{
    channel->events = *events;
    channel->context = context;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    channel_send(channel, MESSAGE_CLOSE, SPAN_EMPTY);
    channel->dead = true;
    unsettle(channel);
}

static void flush(struct channel *channel)
{
    struct span left = span_skip(buf_span(&channel->queue), channel->queue_sent);

    while (left.len && channel->credit && !channel->set->congested(channel->set->context)) {
        struct span piece = span_head(left, MIN(channel->credit, MESSAGE_DATA_MAX));

        channel_send(channel, MESSAGE_DATA, piece);
        channel->credit -= piece.len;
        left = span_skip(left, piece.len);
    }
    channel->queue_sent = channel->queue.len - left.len;
    if (channel->queue_sent >= left.len) {
        buf_consume(&channel->queue, channel->queue_sent);
        channel->queue_sent = 0;
    }
    channel->drain_owed |= left.len > 0;
    if (!left.len && channel->ending && !channel->end_sent) {
        channel->end_sent = true;
        channel_send(channel, MESSAGE_END, SPAN_EMPTY);
    }
}

enum err channel_write(struct channel *channel, struct span bytes)
{
    if (bytes.len > CHANNEL_QUEUE_MAX - channel_queued(channel))
        return ERR_LIMIT;
    if (!channel->ending) {
        buf_put_span(&channel->queue, bytes);
        flush(channel);
    }
    return ERR_OK;
}

size_t channel_queued(const struct channel *channel)
{
    return channel->queue.len - channel->queue_sent;
}

uint32_t channel_number(const struct channel *channel)
{
    return channel ? channel->id : 0;
}

void channel_drop_queued(struct channel *channel)
{
    channel->queue.len = channel->queue_sent = 0;
}

void channel_end(struct channel *channel)
{
    channel->ending = true;
    flush(channel);
}

void channel_pause(struct channel *channel, bool paused)
{
    if (channel->paused && !paused)
        unsettle(channel);
    channel->paused = paused;
}

static void deliver(struct channel *channel, struct span bytes)
{
    if (channel->events.data)
        channel->events.data(channel->context, bytes);
    channel->unacknowledged += bytes.len;
    if (channel->unacknowledged >= STEWARD_WINDOW / 4) {
        struct buf body = {0};

        buf_put_u32(&body, (uint32_t)channel->unacknowledged);
        channel->unacknowledged = 0;
        channel_send(channel, MESSAGE_CREDIT, buf_span(&body));
        buf_free(&body);
    }
}

static void tell_closed(struct channel *channel, int status, const char *why)
{
    channel->dead = true;
    unsettle(channel);
    if (channel->events.closed)
        channel->events.closed(channel->context, status, status == CHANNEL_FAILED ? why : NULL);
}

static bool is_listening(const struct channel *channel)
{
    return !channel->dead && !channel->paused;
}

static void catch_up(struct channel *channel)
{
    size_t taken = 0;

    while (is_listening(channel) && taken < channel->held.len) {
        struct span piece = span_head(span_skip(buf_span(&channel->held), taken), MESSAGE_DATA_MAX);

        deliver(channel, piece);
        taken += piece.len;
    }
    buf_consume(&channel->held, taken);
    if (is_listening(channel) && channel->end_held) {
        channel->end_held = false;
        if (channel->events.end)
            channel->events.end(channel->context);
    }
    if (is_listening(channel) && channel->close_held)
        tell_closed(channel, channel->status, channel->why.text);
    if (channel->dead)
        return;
    flush(channel);
    if (channel->drain_owed && !channel->queue.len) {
        channel->drain_owed = false;
        if (channel->events.drained)
            channel->events.drained(channel->context);
    }
}

static bool on_data(struct channel *channel, struct reader *r)
{
    struct span bytes = reader_rest(r);

    if (bytes.len > STEWARD_WINDOW - channel->unacknowledged - channel->held.len)
        return false;
    if (channel->paused || channel->held.len)
        buf_put_span(&channel->held, bytes);
    else if (bytes.len)
        deliver(channel, bytes);
    return true;
}

static bool on_end(struct channel *channel, struct reader *r UNUSED)
{
    channel->end_held = true;
    return true;
}

static bool on_credit(struct channel *channel, struct reader *r)
{
    uint32_t more = reader_u32(r);

    if (more > STEWARD_WINDOW - channel->credit)
        return false;
    channel->credit += more;
    return true;
}

static bool on_listening(struct channel *channel, struct reader *r)
{
    unsigned port = reader_u16(r);
    void (*listening)(void *, unsigned) = channel->events.listening;

    channel->events.listening = NULL; /* once is all that a caller expects */
    if (listening)
        listening(channel->context, port);
    return true;
}

static bool on_accepted(struct channel *listener, struct reader *r)
{
    uint32_t id = reader_u32(r);

    if (!(id & STEWARD_OWN_CHANNEL) || find(listener->set, id))
        return false;
    struct channel *connection = add(listener->set, id, true);
    if (listener->events.accepted && count_open(listener->set, true) <= CHANNELS_MAX)
        listener->events.accepted(listener->context, connection);
    else
        channel_close(connection);
    return true;
}

static bool on_closed(struct channel *channel, struct reader *r)
{
    uint32_t status = reader_u32(r);
    struct span reason = reader_rest(r);

    channel->close_held = true;
    channel->status = status > UINT8_MAX ? CHANNEL_FAILED : (int)status;
    why_write(&channel->why, "%.*s", (int)reason.len, reason.len ? (const char *)reason.data : "");
    return true;
}

enum err channel_set_receive(struct channel_set *set, const struct message *message)
{
    static bool (*const handlers[MESSAGE_KINDS])(struct channel *, struct reader *) = {
        [MESSAGE_DATA] = on_data,         [MESSAGE_END] = on_end,
        [MESSAGE_CREDIT] = on_credit,     [MESSAGE_LISTENING] = on_listening,
        [MESSAGE_ACCEPTED] = on_accepted, [MESSAGE_CLOSED] = on_closed,
    };
    struct channel *channel = find(set, message->channel);
    struct reader r = reader_over(message->body);

    if (!handlers[message->kind])
        return ERR_MALFORMED;
    if (!channel || channel->close_held) { /* we closed it while this was on its way */
        if (message->kind == MESSAGE_ACCEPTED)
            set->send(set->context, MESSAGE_CLOSE, reader_u32(&r) | STEWARD_OWN_CHANNEL,
                      SPAN_EMPTY);
        return ERR_OK;
    }
    if (!handlers[message->kind](channel, &r))
        return ERR_MALFORMED;
    catch_up(channel);
    return reader_finish(&r);
}

static void free_dead(struct channel_set *set)
{
    for (struct channel **at = &set->first; *at;) {
        struct channel *channel = *at;

        if (!channel->dead) {
            at = &channel->next;
            continue;
        }
        *at = channel->next;
        buf_free(&channel->queue);
        buf_free(&channel->held);
        free(channel);
    }
}

void channel_set_settle(struct channel_set *set)
{
    for (struct channel *channel = set->first; channel; channel = channel->next)
        catch_up(channel);
    free_dead(set);
}

void channel_set_close(struct channel_set *set, const char *why)
{
    for (struct channel *channel = set->first; channel; channel = channel->next) {
        if (why && !channel->dead)
            tell_closed(channel, CHANNEL_FAILED, why);
        channel->dead = true;
    }
}

void channel_set_free(struct channel_set *set)
{
    channel_set_close(set, NULL);
    free_dead(set);
}
