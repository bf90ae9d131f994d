/* kept.h: a member's copy of recent chat, from which a relay that has lost the room, or a room that
 * has moved, gets its history back. Start from {0}. */
#pragma once
#include "base/buf.h"
#include "wire/id.h"

#define KEPT_LINES_MAX 1000
#define KEPT_BYTES_MAX (2 * 1024 * 1024)

/* A line as its author signed it, for the room in which it was said. */
struct signed_line {
    struct id room, author;
    uint64_t number;
    struct span plain;
};

struct kept_line {
    struct kept_line *next;
    struct signed_line line;
    struct id poster;
    struct buf body;          /* as `poster` posted it in this room; empty if nobody has */
    uint64_t came_on, met_on; /* the connections on which the relay first and last gave it */
    uint8_t plain[];
};

struct kept {
    struct kept_line *oldest, *newest;
    size_t count, bytes;
};

/* Copies it. The oldest lines make room, but no author pushes out the others' last quarter. */
struct kept_line *kept_add(struct kept *kept, const struct signed_line *line);
struct kept_line *kept_find(const struct kept *kept, struct id author, uint64_t number);
void kept_clear(struct kept *kept);
