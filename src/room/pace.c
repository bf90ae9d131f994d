#include "room/pace.h"

#include "room/stream.h"

/* Two chunks, as credit comes only for a whole one. */
#define WINDOW_MIN (2 * STREAM_CHUNK)
#define QUEUE_TARGET_MS 4

struct pace pace_start(int64_t fastest)
{
    return (struct pace){.window = WINDOW_MIN, .fastest = fastest};
}

void pace_sent(struct pace *pace, uint64_t offset, size_t in_flight, int64_t now)
{
    if (!pace->probe_offset) {
        pace->probe_offset = offset;
        pace->probe_sent = now;
        pace->most_in_flight = 0;
    }
    pace->most_in_flight = MAX(pace->most_in_flight, in_flight);
}

void pace_credited(struct pace *pace, uint64_t total, int64_t now)
{
    if (!pace->probe_offset || total < pace->probe_offset)
        return;
    int64_t trip = now - pace->probe_sent;
    pace->probe_offset = 0;
    pace->fastest = MIN(pace->fastest, trip);

    int64_t queued = trip - pace->fastest;
    int64_t target = MAX(QUEUE_TARGET_MS, pace->fastest / 4);
    /* A window that was not used has not been shown to fit the path, so it does not grow. */
    bool was_used = pace->most_in_flight + STREAM_CHUNK > pace->window - pace->window / 4;

    pace->has_met_queue |= 2 * queued > target;
    if (queued > target)
        pace->window = MAX(pace->window - pace->window / 4, WINDOW_MIN);
    else if (was_used)
        pace->window =
            MIN(pace->window + pace->window / (pace->has_met_queue ? 8 : 2), STREAM_WINDOW);
}
