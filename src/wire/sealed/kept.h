/* kept.h: a member's copy of recent chat, still sealed, from which a relay that has lost the room
 * gets its history back. Start from {0}. */
#pragma once
#include "wire/id.h"

#define KEPT_FRAMES_MAX 1000
#define KEPT_BYTES_MAX (2 * 1024 * 1024)

struct kept_frame {
    struct kept_frame *next;
    struct id author;
    size_t len;
    uint8_t body[];
};

struct kept {
    struct kept_frame *oldest, *newest;
    size_t count, bytes;
};

/* The oldest frames make room. */
void kept_add(struct kept *kept, struct id author, struct span body);
void kept_clear(struct kept *kept);
