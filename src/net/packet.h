/* packet.h: bytes ready for the wire, built once and shared by every queue that sends them. */
#pragma once
#include "base/span.h"

struct packet {
    const uint8_t *data;
    uint32_t len;
    uint32_t references;
    uint8_t bytes[]; /* where `data` points, unless the packet borrows */
};

/* The caller holds one reference to each new packet. */
struct packet *packet_new(size_t len); /* for the caller to fill `bytes` */
struct packet *packet_copy(struct span bytes);
struct packet *packet_borrow(struct span static_bytes);

static inline struct packet *packet_hold(struct packet *packet)
{
    packet->references++;
    return packet;
}

/* Accepts NULL. */
void packet_release(struct packet *packet);
