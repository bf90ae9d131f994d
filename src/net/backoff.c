#include "net/backoff.h"

#include <sodium.h>

#include "base/macros.h"

int64_t backoff_next(struct backoff *backoff)
{
    backoff->ceiling = MIN(MAX(backoff->ceiling * 2, BACKOFF_FIRST_MS), BACKOFF_CAP_MS);
    return backoff->ceiling - randombytes_uniform((uint32_t)backoff->ceiling / 2 + 1);
}
