#include "net/send_queue.h"

#include <stdlib.h>

#include "base/alloc.h"

#define RESTING_CAPACITY 8 /* a power of two; a larger ring is given back when it empties */
#define PACKET_OVERHEAD (sizeof(struct packet) + 24) /* with the allocator's header and padding */

static struct packet **slot(const struct send_queue *queue, uint32_t index)
{
    return &queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

static void grow(struct send_queue *queue)
{
    uint32_t capacity = queue->capacity ? queue->capacity * 4 : RESTING_CAPACITY;
    struct packet **ring = xreallocarray(NULL, capacity, sizeof *ring);

    for (uint32_t i = 0; i < queue->count; i++)
        ring[i] = *slot(queue, i);
    free(queue->ring);
    queue->ring = ring;
    queue->capacity = capacity;
    queue->first = 0;
}

void send_queue_push(struct send_queue *queue, struct packet *packet)
{
    if (!packet->len)
        return;
    if (queue->count == queue->capacity)
        grow(queue);
    *slot(queue, queue->count++) = packet_hold(packet);
    queue->bytes += packet->len;
}

static struct span unsent(const struct send_queue *queue, uint32_t index)
{
    const struct packet *packet = *slot(queue, index);

    return span_skip(span_of(packet->data, packet->len), index == 0 ? queue->sent : 0);
}

struct span send_queue_peek(const struct send_queue *queue, uint8_t *scratch, size_t size)
{
    size_t len = 0;

    if (queue->count == 1 || (queue->count && unsent(queue, 0).len >= size))
        return span_head(unsent(queue, 0), size);
    for (uint32_t i = 0; i < queue->count && len < size; i++) {
        struct span part = span_head(unsent(queue, i), size - len);

        if (part.len)
            memcpy(scratch + len, part.data, part.len);
        len += part.len;
    }
    return span_of(scratch, len);
}

void send_queue_advance(struct send_queue *queue, size_t len)
{
    queue->bytes -= len;
    len += queue->sent;
    while (queue->count && len >= (*slot(queue, 0))->len) {
        len -= (*slot(queue, 0))->len;
        packet_release(*slot(queue, 0));
        queue->first++;
        queue->count--;
    }
    queue->sent = (uint32_t)len;
    if (!queue->count && queue->capacity > RESTING_CAPACITY)
        send_queue_clear(queue);
}

void send_queue_shorten(struct send_queue *queue, size_t keep)
{
    while (queue->count > 1 && queue->bytes - unsent(queue, queue->count - 1).len >= keep) {
        struct packet *last = *slot(queue, --queue->count);

        queue->bytes -= last->len;
        packet_release(last);
    }
}

size_t send_queue_weight(const struct send_queue *queue)
{
    size_t ring = queue->capacity > RESTING_CAPACITY ? queue->capacity * sizeof *queue->ring : 0;

    return queue->sent + queue->bytes + queue->count * PACKET_OVERHEAD + ring;
}

void send_queue_clear(struct send_queue *queue)
{
    for (uint32_t i = 0; i < queue->count; i++)
        packet_release(*slot(queue, i));
    free(queue->ring);
    *queue = (struct send_queue){0};
}
