/* missed.h: what a line mode is told when it attaches, after `ready`: the room as it is, then the
 * recent chat as history, and in their places the other events that nobody was there to see. Start
 * from {0}. */
#pragma once
#include "base/buf.h"
#include "client/client.h"

#define MISSED_EVENTS_MAX 2000
#define MISSED_BYTES_MAX ((size_t)8 << 20)

struct missed {
    struct missed_event *first, *last;
    size_t count, bytes;
    size_t dropped; /* unseen ones, to keep within the limits */
    bool is_ready;
};

void missed_take(struct missed *missed, const struct client *client, const struct report *report,
                 bool is_seen);
/* Appends nothing before the member is in the room. */
void missed_format(const struct missed *missed, const struct client *client, bool json,
                   struct buf *out);
/* Someone has seen it all, so only the chat is kept. */
void missed_mark_seen(struct missed *missed);
void missed_clear(struct missed *missed);
