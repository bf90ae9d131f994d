#include "net/packet.h"

#include <stdlib.h>

#include "base/alloc.h"

struct packet *packet_new(size_t len)
{
    if (len > UINT32_MAX)
        abort();
    struct packet *packet = xmalloc(sizeof *packet + len);

    packet->data = packet->bytes;
    packet->len = (uint32_t)len;
    packet->references = 1;
    return packet;
}

struct packet *packet_copy(struct span bytes)
{
    struct packet *packet = packet_new(bytes.len);

    if (bytes.len)
        memcpy(packet->bytes, bytes.data, bytes.len);
    return packet;
}

struct packet *packet_borrow(struct span static_bytes)
{
    struct packet *packet = packet_new(0);

    packet->data = static_bytes.data;
    packet->len = (uint32_t)static_bytes.len;
    return packet;
}

void packet_release(struct packet *packet)
{
    if (packet && --packet->references == 0)
        free(packet);
}
