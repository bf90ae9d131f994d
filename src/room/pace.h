/* pace.h: how much a stream keeps in flight. It grows while credit comes back as fast as it ever
 * has, and shrinks when it slows, which means that a queue is building somewhere on the path. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACE_UNTIMED INT64_MAX

struct pace {
    size_t window;
    int64_t fastest;       /* the shortest round trip seen */
    uint64_t probe_offset; /* credit for this offset ends the round trip being timed; 0 for none */
    int64_t probe_sent;
    size_t most_in_flight; /* during that round trip */
    bool has_met_queue;    /* from then on the window grows gently */
};

/* `fastest` is what other streams know of this path, or PACE_UNTIMED. Without it a newcomer would
 * take their queue for the path's own delay. */
struct pace pace_start(int64_t fastest);
/* The most to send in one frame: whole chunks, as many as the path passes in an instant. */
size_t pace_frame_size(const struct pace *pace);
/* After a whole chunk. `offset` is the total sent, this chunk included. */
void pace_sent(struct pace *pace, uint64_t offset, size_t in_flight, int64_t now);
/* With `is_watched` someone waits on the shared screen, and a short queue counts for more than
 * speed does. */
void pace_credited(struct pace *pace, uint64_t total, int64_t now, bool is_watched);
