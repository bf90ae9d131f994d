/* pace.h: how much a stream keeps in flight. It grows while credit comes back as fast as it ever
 * has, and shrinks when it slows, which means that a queue is building somewhere on the path. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct pace {
    size_t window;
    int64_t fastest;       /* the shortest round trip seen */
    uint64_t probe_offset; /* credit for this offset ends the round trip being timed; 0 for none */
    int64_t probe_sent;
};

struct pace pace_start(void);
/* `offset` is the total sent, this chunk included. */
void pace_sent(struct pace *pace, uint64_t offset, int64_t now);
void pace_credited(struct pace *pace, uint64_t total, int64_t now);
