/* backoff.h: how long to wait before trying again. Start from {0}, and reset to it on success. */
#pragma once
#include <stdint.h>

#define BACKOFF_FIRST_MS 100
#define BACKOFF_CAP_MS 3000

struct backoff {
    int64_t ceiling;
};

/* Milliseconds, at random in the upper half of a ceiling that doubles, so that the members of a
 * lost relay do not all come back at once. */
int64_t backoff_next(struct backoff *backoff);
