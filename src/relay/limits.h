/* limits.h: every limit of a relay, described once for its flags, refusals and metrics. */
#pragma once
#include <stdint.h>

enum limit {
    LIMIT_CONNECTIONS,
    LIMIT_PER_ADDRESS, /* connections from one IPv4 address or IPv6 /64 */
    LIMIT_ROOMS,
    LIMIT_MEMBERS,       /* in one room */
    LIMIT_FRAME,         /* bytes of one WebSocket message */
    LIMIT_RATE,          /* bytes a second from one member; 0 for no limit */
    LIMIT_HISTORY,       /* chat lines kept for one room */
    LIMIT_HISTORY_BYTES, /* their size */
    LIMIT_QUEUE,         /* bytes waiting for one member */
    LIMIT_BUFFERS,       /* bytes waiting in all connections, both ways */
    LIMIT_HANDSHAKE,     /* milliseconds from connecting to being let in */
    LIMIT_PING,          /* milliseconds of silence before a ping */
    LIMIT_COUNT,
};

struct limits {
    uint64_t of[LIMIT_COUNT];
};

struct limit_info {
    const char *flag; /* without the dashes */
    const char *unit; /* what --help calls its value */
    const char *help;
    const char *refusal; /* what went wrong, for the one who is refused */
    uint64_t least, most, usual;
};

const struct limit_info *limit_info(enum limit limit);

/* For a relay that strangers can reach. */
struct limits limits_public(void);
/* For a relay inside `host`, which serves people who were invited: no rate limit. */
struct limits limits_embedded(void);
