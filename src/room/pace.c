#include "room/pace.h"

#include "room/stream.h"

/* Two chunks, as credit comes only for a whole one. */
#define WINDOW_MIN (2 * STREAM_CHUNK)
#define QUEUE_TARGET_MS 4

struct pace pace_start(void)
{
    return (struct pace){.window = 2 * WINDOW_MIN, .fastest = INT64_MAX};
}

void pace_sent(struct pace *pace, uint64_t offset, int64_t now)
{
    if (pace->probe_offset)
        return;
    pace->probe_offset = offset;
    pace->probe_sent = now;
}

void pace_credited(struct pace *pace, uint64_t total, int64_t now)
{
    if (!pace->probe_offset || total < pace->probe_offset)
        return;
    int64_t trip = now - pace->probe_sent;
    pace->probe_offset = 0;
    pace->fastest = MIN(pace->fastest, trip);
    if (trip - pace->fastest <= MAX(QUEUE_TARGET_MS, pace->fastest / 4))
        pace->window = MIN(pace->window + pace->window / 2, STREAM_WINDOW);
    else
        pace->window = MAX(pace->window - pace->window / 4, WINDOW_MIN);
}
