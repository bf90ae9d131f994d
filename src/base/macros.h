/* macros.h: the few macros that every folder wants. */
#pragma once

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Takes `item` out of the list, linked by `next`, whose first pointer is at `start`. */
#define UNLINK(start, item)                                                                        \
    do {                                                                                           \
        __typeof__(item) *at_ = (start);                                                           \
        while (*at_ != (item))                                                                     \
            at_ = &(*at_)->next;                                                                   \
        *at_ = (item)->next;                                                                       \
    } while (0)

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
