#include "net/ws.h"

#include <openssl/sha.h>
#include <sodium.h>

#include "base/reader.h"
#include "base/text.h"

#define FINAL 0x80
#define RESERVED 0x70
#define OPCODE 0x0f
#define MASKED 0x80
#define SHORT_MAX 125
#define LENGTH_16 126
#define LENGTH_64 127
#define MASK_BYTES 4

struct frame_header {
    enum ws_opcode opcode;
    bool final;
    uint64_t len;
    uint8_t mask[MASK_BYTES];
    size_t size;
};

/* Two 64-bit words at a time, which compilers turn into one vector operation. */
static void apply_mask(uint8_t *data, size_t len, const uint8_t mask[MASK_BYTES])
{
    uint32_t narrow;
    uint64_t words[2];
    size_t at = 0;

    memcpy(&narrow, mask, sizeof narrow);
    if (!narrow)
        return;
    uint64_t wide = (uint64_t)narrow << 32 | narrow;

    for (; len - at >= sizeof words; at += sizeof words) {
        memcpy(words, data + at, sizeof words);
        words[0] ^= wide;
        words[1] ^= wide;
        memcpy(data + at, words, sizeof words);
    }
    for (; at < len; at++)
        data[at] ^= mask[at % MASK_BYTES];
}

static bool may_come_now(const struct ws_decoder *decoder, const struct frame_header *header)
{
    switch (header->opcode) {
    case WS_CONTINUATION:
        return decoder->fragmented != WS_CONTINUATION;
    case WS_TEXT:
    case WS_BINARY:
        return decoder->fragmented == WS_CONTINUATION;
    case WS_CLOSE:
    case WS_PING:
    case WS_PONG:
        return header->final && header->len <= SHORT_MAX;
    }
    return false;
}

static enum err read_header(const struct ws_decoder *decoder, struct span in,
                            struct frame_header *header)
{
    struct reader r = reader_over(in);
    uint8_t first = reader_u8(&r), second = reader_u8(&r);

    header->opcode = first & OPCODE;
    header->final = first & FINAL;
    header->len = second & ~MASKED;
    if (header->len == LENGTH_16)
        header->len = reader_u16(&r);
    else if (header->len == LENGTH_64)
        header->len = reader_u64(&r);
    if (second & MASKED)
        reader_bytes(&r, header->mask, sizeof header->mask);
    if (r.failed)
        return ERR_INCOMPLETE;
    header->size = in.len - r.left.len;

    if (first & RESERVED || (bool)(second & MASKED) != decoder->from_client ||
        !may_come_now(decoder, header))
        return ERR_MALFORMED;
    if (header->opcode < WS_CLOSE && header->len > decoder->message_max - decoder->fragments.len)
        return ERR_LIMIT;
    return header->len > r.left.len ? ERR_INCOMPLETE : ERR_OK;
}

static bool is_wire_code(int code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

static enum err split_close(struct ws_message *message)
{
    struct reader r = reader_over(message->payload);

    if (!message->payload.len) {
        message->code = WS_CLOSE_NO_CODE;
        return ERR_OK;
    }
    int code = reader_u16(&r);

    if (!is_wire_code(code))
        return ERR_MALFORMED;
    message->code = code;
    message->payload = reader_rest(&r);
    return ERR_OK;
}

static void add_fragment(struct ws_decoder *decoder, bool final, struct ws_message *message)
{
    if (message->opcode != WS_CONTINUATION)
        decoder->fragmented = message->opcode;
    buf_put_span(&decoder->fragments, message->payload);
    *message = (struct ws_message){0};
    if (!final)
        return;
    message->opcode = decoder->fragmented;
    message->storage = decoder->fragments;
    message->payload = buf_span(&message->storage);
    decoder->fragments = (struct buf){0};
    decoder->fragmented = WS_CONTINUATION;
}

enum err ws_decode(struct ws_decoder *decoder, uint8_t *data, size_t len, size_t *used,
                   struct ws_message *out)
{
    struct frame_header header = {0};
    enum err err = read_header(decoder, span_of(data, len), &header);

    *used = 0;
    *out = (struct ws_message){.code = err == ERR_LIMIT ? WS_CLOSE_TOO_BIG : WS_CLOSE_PROTOCOL};
    if (err)
        return err;
    *used = header.size + header.len;
    if (decoder->from_client)
        apply_mask(data + header.size, header.len, header.mask);
    out->opcode = header.opcode;
    out->payload = span_of(data + header.size, header.len);

    if (header.opcode == WS_CLOSE && split_close(out))
        return ERR_MALFORMED;
    if (header.opcode == WS_CONTINUATION || !header.final)
        add_fragment(decoder, header.final, out);
    if ((out->opcode == WS_TEXT || out->opcode == WS_CLOSE) && !utf8_is_valid(out->payload)) {
        buf_free(&out->storage);
        *out = (struct ws_message){.code = WS_CLOSE_BAD_TEXT};
        return ERR_MALFORMED;
    }
    return ERR_OK;
}

void ws_decoder_clear(struct ws_decoder *decoder)
{
    buf_free(&decoder->fragments);
    decoder->fragmented = WS_CONTINUATION;
}

struct packet *ws_encode(enum ws_opcode opcode, struct span head, struct span tail,
                         const uint8_t *mask)
{
    uint64_t len = head.len + tail.len;
    size_t length_bytes = len <= SHORT_MAX ? 0 : len <= UINT16_MAX ? 2 : 8;
    struct packet *packet = packet_new(2 + length_bytes + (mask ? MASK_BYTES : 0) + len);
    uint8_t *out = packet->bytes;

    *out++ = FINAL | opcode;
    *out++ = (mask ? MASKED : 0) | (!length_bytes       ? len
                                    : length_bytes == 2 ? LENGTH_16
                                                        : LENGTH_64);
    while (length_bytes--)
        *out++ = (uint8_t)(len >> (8 * length_bytes));
    if (mask) {
        memcpy(out, mask, MASK_BYTES);
        out += MASK_BYTES;
    }
    if (head.len)
        memcpy(out, head.data, head.len);
    if (tail.len)
        memcpy(out + head.len, tail.data, tail.len);
    if (mask)
        apply_mask(out, len, mask);
    return packet;
}

struct packet *ws_encode_close(int code, const char *reason, const uint8_t *mask)
{
    const uint8_t number[] = {(uint8_t)(code >> 8), (uint8_t)code};

    if (!is_wire_code(code))
        return ws_encode(WS_CLOSE, SPAN_EMPTY, SPAN_EMPTY, mask);
    return ws_encode(WS_CLOSE, span_of(number, sizeof number),
                     utf8_prefix(span_text(reason ? reason : ""), WS_REASON_MAX), mask);
}

void ws_accept_key(struct span key, char out[WS_ACCEPT_CHARS + 1])
{
    uint8_t digest[SHA_DIGEST_LENGTH];
    struct buf text = {0};

    buf_put_span(&text, key);
    buf_put_text(&text, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    SHA1(text.data, text.len, digest);
    sodium_bin2base64(out, WS_ACCEPT_CHARS + 1, digest, sizeof digest,
                      sodium_base64_VARIANT_ORIGINAL);
    buf_free(&text);
}
