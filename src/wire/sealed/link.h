/* link.h: the private, ordered channel between two members. It opens itself when there is
 * something to send. A gap ends it, and nothing is ever sent twice. */
#pragma once
#include "wire/sealed/card.h"

#define LINK_QUEUE_MAX (4 * 1024 * 1024)
#define LINK_HANDSHAKE_MS 10000

/* What all of one member's links share; it must outlive them. */
struct link_owner {
    const struct identity *identity;
    const struct room_keys *keys;
    uint64_t *last_hello;
    void *context;
    void (*transmit)(void *context, struct id to, struct span body);
    void (*lost)(void *context, struct id peer);
};

struct link;

struct link *link_new(struct link_owner *owner, const struct card *peer);
void link_free(struct link *link);

/* Frames wait for the handshake, which waits for the peer to be reachable. Links start out
 * unreachable, and becoming so ends the link. */
void link_set_reachable(struct link *link, bool reachable, int64_t now);

/* ERR_LIMIT when too much already waits for the handshake. */
enum err link_send(struct link *link, struct span frame, int64_t now);
/* Ends it, and tells the other end. */
void link_reset(struct link *link);
bool link_is_holding(const struct link *link);
/* A hash of the room, both ids and both fresh keys, the same at both ends. False unless open. */
bool link_binding(const struct link *link, uint8_t out[KEY_SIZE]);

/* Takes the body of a direct message. True when it appended a frame to `frame`. */
bool link_receive(struct link *link, struct span body, struct buf *frame);
