/* tally.h: watches a chat's answer go by, in any provider's format, for what it cost and whether it
 * went wrong. No I/O. */
#pragma once
#include "model/framer.h"
#include "model/json_text.h"

#define TALLY_BYTES_PER_TOKEN 4
#define TALLY_TOKENS_MAX 100000000 /* of one count; a server may claim anything */

/* Start from {.framer.is_sse = …}. */
struct tally {
    struct framer framer;
    long prompt_tokens, reply_tokens; /* 0 if the server did not say */
    size_t written;                   /* bytes of text, reasoning and arguments */
    bool truncated;
    json_t *error; /* the event that carried one */
};

void tally_clear(struct tally *tally);
/* `last` marks the end of the answer. */
void tally_feed(struct tally *tally, struct span bytes, bool last);
/* The server's counts; for each that it did not give, an estimate. */
long tally_tokens(const struct tally *tally, size_t request_bytes);
