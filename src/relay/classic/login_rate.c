#include "relay/classic/login_rate.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "relay/table.h"

struct caller {
    struct table_entry entry;
    uint64_t requests;
};

struct login_rate {
    uint64_t per_window;
    struct table callers;
    size_t oldest, count;
    struct {
        struct caller *caller;
        int64_t when;
    } ring[LOGIN_RATE_REMEMBERED];
};

struct login_rate *login_rate_new(uint64_t per_window)
{
    struct login_rate *rate = xcalloc(1, sizeof *rate);

    rate->per_window = per_window;
    return rate;
}

static void forget_oldest(struct login_rate *rate)
{
    struct caller *caller = rate->ring[rate->oldest].caller;

    rate->oldest = (rate->oldest + 1) % LOGIN_RATE_REMEMBERED;
    rate->count--;
    if (--caller->requests)
        return;
    table_remove(&rate->callers, &caller->entry);
    free(caller);
}

void login_rate_free(struct login_rate *rate)
{
    while (rate && rate->count)
        forget_oldest(rate);
    if (rate)
        table_clear(&rate->callers);
    free(rate);
}

bool login_rate_allows(struct login_rate *rate, const struct address *address, int64_t now)
{
    struct caller key = {0};

    if (!rate->per_window)
        return true;
    while (rate->count == LOGIN_RATE_REMEMBERED ||
           (rate->count && now - rate->ring[rate->oldest].when >= LOGIN_RATE_WINDOW_MS))
        forget_oldest(rate);

    memcpy(key.entry.key, address_network(address).bytes, sizeof key.entry.key);
    struct caller *caller = (struct caller *)table_find(&rate->callers, key.entry.key);
    if (!caller) {
        caller = xmemdup(&key, sizeof key);
        table_add(&rate->callers, &caller->entry);
    } else if (caller->requests >= rate->per_window) {
        return false;
    }
    size_t at = (rate->oldest + rate->count++) % LOGIN_RATE_REMEMBERED;
    rate->ring[at].caller = caller;
    rate->ring[at].when = now;
    caller->requests++;
    return true;
}
