/* A stream of WebSocket frames. The first byte picks the side and the limit. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/fuzz.h"
#include "net/ws.h"

static void check_round_trip(const struct ws_message *message)
{
    static const uint8_t mask[] = {1, 2, 3, 4};
    struct ws_decoder decoder = {.message_max = message->payload.len, .from_client = true};
    struct packet *frame = ws_encode(message->opcode, message->payload, SPAN_EMPTY, mask);
    struct ws_message again;
    size_t used;

    if (ws_decode(&decoder, frame->bytes, frame->len, &used, &again) || used != frame->len ||
        !span_equal(again.payload, message->payload))
        abort();
    packet_release(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct ws_decoder decoder = {.message_max = data[0] & 2 ? 1U << 20 : 64,
                                 .from_client = data[0] & 1};
    uint8_t *copy = xmemdup(data, size);
    struct ws_message message;

    for (size_t at = 1, used; !ws_decode(&decoder, copy + at, size - at, &used, &message);
         at += used) {
        bool is_data = message.opcode == WS_TEXT || message.opcode == WS_BINARY;

        if (!used || (is_data && message.payload.len > decoder.message_max))
            abort();
        if (is_data)
            check_round_trip(&message);
        buf_free(&message.storage);
    }
    ws_decoder_clear(&decoder);
    free(copy);
    return 0;
}
