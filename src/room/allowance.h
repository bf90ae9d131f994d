/* allowance.h: a rate with a burst. Start from {0}, which is a full one. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct allowance {
    int64_t whole_at; /* when all that was spent has come back */
};

/* Spends `cost` units, of which one comes back every `unit_ms`, unless `burst` are out already. */
static inline bool allowance_spend(struct allowance *allowance, int64_t now, int64_t cost,
                                   int64_t unit_ms, int64_t burst)
{
    if (allowance->whole_at - now >= burst * unit_ms)
        return false;
    allowance->whole_at = MAX(allowance->whole_at, now) + cost * unit_ms;
    return true;
}
