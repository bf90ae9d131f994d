#include "base/clock.h"

#include <event2/event.h>
#include <time.h>

static int64_t milliseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_now(void)
{
#ifdef CLOCK_BOOTTIME
    return milliseconds(CLOCK_BOOTTIME);
#else
    return milliseconds(CLOCK_MONOTONIC);
#endif
}

int64_t clock_wall(void)
{
    return milliseconds(CLOCK_REALTIME);
}

void timer_start(struct event *timer, int64_t delay)
{
    struct timeval after = {0};

    if (delay > 0)
        after = (struct timeval){.tv_sec = delay / 1000, .tv_usec = delay % 1000 * 1000};
    evtimer_add(timer, &after);
}
