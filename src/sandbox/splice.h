/* splice.h: joins a connection inside the sandbox to a member's stream, with half-close and
 * back-pressure both ways. A splice frees itself once both have closed. A list starts as NULL. */
#pragma once
#include "room/stream.h"
#include "sandbox/engine/channel.h"

struct splice;

/* Takes over both, and replaces their hooks. `tag` is the holder's, for splice_close_tagged. */
void splice_start(struct splice **list, struct channel *channel, struct stream *stream,
                  unsigned tag);
/* Whether any of them has moved in the last STREAM_STALLED_MS of being asked, or waits for the
 * sandbox. For a program that speaks first, and then needs an answer. */
bool splice_any_moves(struct splice *list);
/* The member is told the reason. */
void splice_close_tagged(struct splice **list, unsigned tag, const char *reason);
void splice_close_all(struct splice **list, const char *reason);
