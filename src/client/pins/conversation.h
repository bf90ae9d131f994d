/* conversation.h: the chat that this member has heard, as text, for /export. Start from {0}. */
#pragma once
#include "base/buf.h"
#include "room/report.h"

/* Past it, the oldest quarter goes. */
#define CONVERSATION_BYTES_MAX ((size_t)16 << 20)

struct conversation {
    struct buf text; /* a message's later lines are indented, so none passes for another's */
    size_t count, dropped;
    bool has_private;
};

/* `time` is in milliseconds since 1970, or 0 if it is unknown. */
void conversation_add(struct conversation *conversation, const struct report *chat, int64_t time);
