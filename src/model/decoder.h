/* decoder.h: turns the bytes of a streamed reply into text and calls, however they are split.
 * No I/O. */
#pragma once
#include "base/span.h"
#include "model/conversation.h"
#include "model/endpoint.h"

enum decoder_state {
    DECODER_READING,
    DECODER_DONE,
    DECODER_SERVER_ERROR, /* the stream carried an error: see decoder_error */
    DECODER_CUT,          /* it ended before its end signal */
    DECODER_FOREIGN,      /* it is not this provider's format */
    DECODER_TOO_LARGE,
};

struct decoder;

/* Calls that come with no id get one made from `id_seed`. */
struct decoder *decoder_new(enum provider provider, uint32_t id_seed);
void decoder_free(struct decoder *decoder);

/* `last` marks the end of the stream. Bytes are ignored once the state has left READING. */
enum decoder_state decoder_feed(struct decoder *decoder, struct span bytes, bool last);
/* The answer's text since the last call, in whole characters. It lasts until the next feed. */
const char *decoder_take_text(struct decoder *decoder);
/* In DONE, and in SERVER_ERROR. They last until decoder_free. */
const struct model_reply *decoder_reply(const struct decoder *decoder);
const struct json_t *decoder_error(const struct decoder *decoder);
