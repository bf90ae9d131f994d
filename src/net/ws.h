/* ws.h: WebSocket framing (RFC 6455), with no extensions. No I/O. */
#pragma once
#include "base/buf.h"
#include "base/err.h"
#include "net/packet.h"

#define WS_REASON_MAX 123
#define WS_KEY_CHARS 24
#define WS_ACCEPT_CHARS 28

enum ws_opcode {
    WS_CONTINUATION = 0,
    WS_TEXT = 1,
    WS_BINARY = 2,
    WS_CLOSE = 8,
    WS_PING = 9,
    WS_PONG = 10,
};

enum ws_close_code {
    WS_CLOSE_NORMAL = 1000,
    WS_CLOSE_GOING_AWAY = 1001,
    WS_CLOSE_PROTOCOL = 1002,
    WS_CLOSE_NO_CODE = 1005, /* never on the wire: the frame was empty */
    WS_CLOSE_BAD_TEXT = 1007,
    WS_CLOSE_POLICY = 1008,
    WS_CLOSE_TOO_BIG = 1009,
    WS_CLOSE_RESTART = 1012,
    WS_CLOSE_TRY_LATER = 1013,
};

/* Set the first two fields and zero the rest. */
struct ws_decoder {
    size_t message_max;
    bool from_client; /* a client's frames are masked, and a server's are not */
    enum ws_opcode fragmented;
    struct buf fragments;
};

struct ws_message {
    enum ws_opcode opcode; /* WS_CONTINUATION: a fragment was taken, and there is nothing yet */
    struct span payload;   /* for WS_CLOSE, the reason */
    int code;              /* for WS_CLOSE; on an error, the code to close with */
    struct buf storage;    /* for the caller to free; `payload` points here or into the input */
};

/* Takes one frame off the front of `data`, unmasking it in place. ERR_INCOMPLETE until it is
 * whole; ERR_LIMIT as soon as its header shows that the message is too long; ERR_MALFORMED. */
enum err ws_decode(struct ws_decoder *decoder, uint8_t *data, size_t len, size_t *used,
                   struct ws_message *out);
void ws_decoder_clear(struct ws_decoder *decoder);

/* A frame whose payload is `head` then `tail`. A server passes NULL for the 4-byte `mask`. */
struct packet *ws_encode(enum ws_opcode opcode, struct span head, struct span tail,
                         const uint8_t *mask);
/* A reason that is too long is cut. */
struct packet *ws_encode_close(int code, const char *reason, const uint8_t *mask);

/* The Sec-WebSocket-Accept for a Sec-WebSocket-Key. */
void ws_accept_key(struct span key, char out[WS_ACCEPT_CHARS + 1]);
