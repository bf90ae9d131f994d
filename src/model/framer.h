/* framer.h: cuts a stream into events: server-sent events, or one JSON object a line. No I/O. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define FRAMER_EVENT_MAX (4 << 20)

/* Start from {.is_sse = …}. */
struct framer {
    bool is_sse;
    bool after_cr, handed_out, has_line;
    struct buf line, event;
    struct buf stray; /* lines that are no field of SSE: a server may answer with plain JSON */
};

void framer_clear(struct framer *framer);
/* Takes bytes off `input` up to the end of the next event, which lasts until the next call.
 * ERR_INCOMPLETE once the input is used up. At the end of the stream, give it two newlines. */
enum err framer_next(struct framer *framer, struct span *input, struct span *event);
