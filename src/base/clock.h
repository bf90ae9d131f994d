/* clock.h: time, in milliseconds. */
#pragma once
#include <stdint.h>

struct event;

#define CLOCK_NEVER INT64_MAX
/* Below the usual priority in a member's loop: such an event runs when no other can. */
#define PRIORITY_IDLE 2

/* For deadlines: it never goes back, whatever is done to the date, and counts a suspend. */
int64_t clock_now(void);
/* Since 1970, for display. */
int64_t clock_wall(void);

/* Starts or restarts a libevent timer. A delay below zero counts as zero. */
void timer_start(struct event *timer, int64_t delay);
