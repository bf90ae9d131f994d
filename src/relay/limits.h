/* limits.h: every limit of a relay, described once for its flags, refusals and metrics. */
#pragma once
#include <stdint.h>

#include "base/err.h"

/* X(name, flag, unit, usual value, least, most, what it limits, what the offender is told). The
 * values are written as the flags take them. */
// clang-format off
#define RELAY_LIMITS(X) ROOM_LIMITS(X) SERVER_LIMITS(X)
#define ROOM_LIMITS(X) \
    X(ROOMS, "max-rooms", "N", "2000", "1", "1M", "open rooms", \
      "too many rooms are open; try again later") \
    X(MEMBERS, "max-members", "N", "256", "1", "4000", "members in one room", \
      "the room is full; try again when someone has left")
#define SERVER_LIMITS(X) \
    X(CONNECTIONS, "max-connections", "N", "20000", "1", "10M", "connections in all", \
      "too many connections; try again later") \
    X(PER_ADDRESS, "max-per-address", "N", "256", "1", "10M", \
      "connections from one IPv4 address or IPv6 /64", \
      "too many connections from your address; close some") \
    X(FRAME, "max-frame", "BYTES", "1028K", "32K", "16000K", "size of one message", \
      "a message was too long; send a shorter one") \
    X(RATE, "max-rate", "BYTES", "32M", "0", "64G", "a second from one member; 0 for no limit", \
      "slowed for sending too fast") \
    X(HISTORY, "max-history", "N", "1000", "0", "1M", "chat lines kept for one room", "") \
    X(HISTORY_BYTES, "max-history-bytes", "BYTES", "2M", "0", "1G", "chat kept for one room", "") \
    X(HISTORY_TOTAL, "max-history-total", "BYTES", "256M", "0", "1024G", \
      "chat kept for all rooms", "") \
    X(QUEUE, "max-queue", "BYTES", "16M", "1K", "1G", "data waiting for one member", \
      "you fell too far behind the room; check your network") \
    X(BUFFERS, "max-buffers", "BYTES", "512M", "64K", "1024G", \
      "data waiting in all connections, both ways", \
      "short of memory, and you held the most; try again later") \
    X(HANDSHAKE, "handshake-ms", "MS", "15000", "10", "3600000", \
      "time from connecting to being let in", "the handshake took too long; check your network") \
    X(PING, "ping-ms", "MS", "20000", "10", "3600000", "silence before a ping", "")

enum limit {
#define X(name, ...) LIMIT_##name,
    RELAY_LIMITS(X)
#undef X
    LIMIT_COUNT,
};
// clang-format on

struct limits {
    uint64_t of[LIMIT_COUNT];
};

struct limit_info {
    const char *flag; /* without the dashes */
    const char *usual, *least, *most;
    const char *refusal; /* empty if nobody is ever refused for it */
};

const struct limit_info *limit_info(enum limit limit);

/* For a relay that strangers can reach. */
struct limits limits_public(void);
/* For a relay inside `host`, which serves people who were invited: no rate limit. */
struct limits limits_embedded(void);

/* `text` is a whole number, which K, M or G after it multiplies by a power of 1024. ERR_USAGE. */
enum err limits_set(struct limits *limits, enum limit limit, const char *text, struct why *why);
