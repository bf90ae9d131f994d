#include "sandbox/task/capture.h"

#include <inttypes.h>

#include "base/text.h"

#define MARK_MAX 56
#define UTF8_BYTES_MAX 4

void capture_free(struct capture *capture)
{
    buf_free(&capture->head);
    buf_free(&capture->tail);
}

static struct span last_bytes(struct span bytes, size_t len)
{
    return span_skip(bytes, bytes.len - MIN(len, bytes.len));
}

void capture_add(struct capture *capture, struct span bytes)
{
    capture->total += bytes.len;
    buf_put_span(&capture->head, span_head(bytes, capture->max - capture->head.len));
    buf_put_span(&capture->tail, last_bytes(bytes, capture->max));
    if (capture->tail.len > 2 * capture->max)
        buf_consume(&capture->tail, capture->tail.len - capture->max);
}

static bool continues_character(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

static struct span without_half_character(struct span bytes)
{
    for (size_t back = 1; back < UTF8_BYTES_MAX && back <= bytes.len; back++) {
        uint8_t byte = bytes.data[bytes.len - back];
        size_t needs = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
        if (!continues_character(byte))
            return needs > back ? span_head(bytes, bytes.len - back) : bytes;
    }
    return bytes;
}

bool capture_render(const struct capture *capture, bool has_ended, struct buf *out)
{
    struct span last = buf_span(&capture->head);
    bool clipped = capture->total > capture->max;

    if (clipped) {
        size_t half = (capture->max - MARK_MAX) / 2;
        struct span first = utf8_prefix(last, half);
        last = last_bytes(buf_span(&capture->tail), half);
        for (int i = 1; i < UTF8_BYTES_MAX && last.len && continues_character(last.data[0]); i++)
            last = span_skip(last, 1);
        buf_put_span(out, first);
        buf_printf(out, "\n[… %" PRIu64 " bytes left out …]\n",
                   capture->total - first.len - last.len);
    }
    buf_put_span(out, has_ended ? last : without_half_character(last));
    return clipped;
}
