/* post.h: a frame to the whole room, signed by its sender and encrypted under the room key. */
#pragma once
#include "wire/sealed/card.h"
#include "wire/sealed/relay_message.h"

struct post_head {
    struct id sender;
    enum relay_class class;
    uint64_t number;
};

/* Appends the body. `card` is the sender's signed card, which only chat carries. */
void post_seal(const struct post_head *head, struct span card, struct span frame,
               const struct room_keys *keys, const struct identity *identity, struct buf *out);

/* The number that a body claims, so that a repeat can be dropped before any work. */
uint64_t post_number(struct span body);

/* The half of post_open that follows decrypting, for a line that was said in `room`. */
enum err post_verify(const struct post_head *head, struct id room, struct span plain,
                     struct card *author, struct span *frame);
/* Chat fills in `author`; for the other classes the caller does. *frame borrows from `plain`. */
enum err post_open(const struct post_head *head, struct span body, const struct room_keys *keys,
                   struct card *author, struct buf *plain, struct span *frame);
