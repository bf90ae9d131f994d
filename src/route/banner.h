/* banner.h: what the lines that a route's program prints mean. No I/O. A line is as split_lines
 * gives it. Returned strings are the caller's. */
#pragma once
#include "net/url.h"

/* The line without its colours. */
char *banner_plain(const char *line);
/* Takes the next word that is `scheme`, HOST[:PORT] and no path off `*rest`. False at the end. */
bool banner_next_address(const char **rest, const char *scheme, struct url *out);

enum banner_cause {
    CAUSE_NONE, /* the weakest first: ssh follows a changed key with "verification failed" */
    CAUSE_UNREACHABLE,
    CAUSE_NO_FORWARDING,
    CAUSE_NOT_APPROVED,
    CAUSE_LOGIN,
    CAUSE_UNKNOWN_KEY,
    CAUSE_CHANGED_KEY,
    CAUSE_RATE_LIMIT,
};

enum banner_cause banner_cause(const char *line);
