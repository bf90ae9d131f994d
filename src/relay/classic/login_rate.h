/* login_rate.h: how many requests each address has made in the last minute. No I/O. */
#pragma once
#include "net/address.h"

#define LOGIN_RATE_WINDOW_MS 60000
/* Requests remembered in all. Past it the oldest is forgotten early. */
#define LOGIN_RATE_REMEMBERED 65536

struct login_rate;

/* With 0, every request is allowed. */
struct login_rate *login_rate_new(uint64_t per_window);
void login_rate_free(struct login_rate *rate);

/* Counts the request, if it is allowed. An IPv6 address counts for its whole /64. */
bool login_rate_allows(struct login_rate *rate, const struct address *address, int64_t now);
