#include "room/pace.h"

#include "room/stream.h"

/* Two chunks, as credit comes only for a whole one. */
#define WINDOW_MIN (2 * STREAM_CHUNK)
/* So many at least, which keeps every hop busy, and a key's wait behind one short. */
#define FRAMES_EACH_MS 4
/* The queue that a stream may build. A longer one rides out a busy processor or a jittery radio. */
#define QUEUE_MS 16
#define WATCHED_QUEUE_MS 4
#define WATCHED_NEARBY_QUEUE_MS 1 /* where a round trip takes under a millisecond */

struct pace pace_start(int64_t fastest)
{
    return (struct pace){.window = WINDOW_MIN, .fastest = fastest};
}

size_t pace_frame_size(const struct pace *pace)
{
    if (pace->fastest == PACE_UNTIMED)
        return STREAM_CHUNK;
    size_t each_ms = pace->window / (size_t)(pace->fastest + 1);

    return MAX(each_ms / FRAMES_EACH_MS / STREAM_CHUNK, 1) * STREAM_CHUNK;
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

static int64_t queue_target(const struct pace *pace, bool is_watched)
{
    if (is_watched && !pace->fastest)
        return WATCHED_NEARBY_QUEUE_MS;
    return MAX(is_watched ? WATCHED_QUEUE_MS : QUEUE_MS, pace->fastest / 4);
}

void pace_credited(struct pace *pace, uint64_t total, int64_t now, bool is_watched)
{
    if (!pace->probe_offset || total < pace->probe_offset)
        return;
    int64_t trip = now - pace->probe_sent;
    pace->probe_offset = 0;
    pace->fastest = MIN(pace->fastest, trip);

    int64_t queued = trip - pace->fastest;
    int64_t target = queue_target(pace, is_watched);
    /* A window that was not used has not been shown to fit the path, so it does not grow. */
    bool was_used = pace->most_in_flight + STREAM_CHUNK > pace->window - pace->window / 4;

    pace->has_met_queue |= 2 * queued > target;
    if (queued > target)
        pace->window = MAX(pace->window - pace->window / 4, WINDOW_MIN);
    else if (was_used)
        pace->window =
            MIN(pace->window + pace->window / (pace->has_met_queue ? 8 : 2), STREAM_WINDOW);
}
