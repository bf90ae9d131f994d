/* send_queue.h: the packets waiting for one connection. No I/O. Start from {0}. */
#pragma once
#include "net/packet.h"

struct send_queue {
    struct packet **ring;
    uint32_t capacity, first, count;
    uint32_t sent; /* of the first packet */
    size_t bytes;
};

/* Takes a reference of its own. */
void send_queue_push(struct send_queue *queue, struct packet *packet);
/* The next bytes to send, `size` at most. Several packets are joined in `scratch`. */
struct span send_queue_peek(const struct send_queue *queue, uint8_t *scratch, size_t size);
void send_queue_advance(struct send_queue *queue, size_t len);
/* Drops whole packets from the end, leaving at least `keep` bytes. */
void send_queue_shorten(struct send_queue *queue, size_t keep);
/* The memory that it ties up, which for tiny packets is many times their bytes. */
size_t send_queue_weight(const struct send_queue *queue);
void send_queue_clear(struct send_queue *queue);
