#include "base/reader.h"

struct span reader_span(struct reader *r, size_t len)
{
    if (r->failed || len > r->left.len) {
        r->failed = true;
        return SPAN_EMPTY;
    }
    struct span taken = span_head(r->left, len);
    r->left = span_skip(r->left, len);
    return taken;
}

static uint64_t big_endian(struct reader *r, size_t width)
{
    struct span bytes = reader_span(r, width);
    uint64_t value = 0;

    for (size_t i = 0; i < bytes.len; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

uint8_t reader_u8(struct reader *r)
{
    return (uint8_t)big_endian(r, 1);
}

uint16_t reader_u16(struct reader *r)
{
    return (uint16_t)big_endian(r, 2);
}

uint32_t reader_u32(struct reader *r)
{
    return (uint32_t)big_endian(r, 4);
}

uint64_t reader_u64(struct reader *r)
{
    return big_endian(r, 8);
}

void reader_bytes(struct reader *r, void *out, size_t len)
{
    struct span bytes = reader_span(r, len);

    if (bytes.len)
        memcpy(out, bytes.data, len);
    else
        memset(out, 0, len);
}

struct span reader_sized(struct reader *r, size_t max)
{
    uint32_t len = reader_u32(r);

    if (len > max)
        r->failed = true;
    return reader_span(r, len);
}

struct span reader_rest(struct reader *r)
{
    return reader_span(r, r->left.len);
}

enum err reader_finish(const struct reader *r)
{
    return r->failed || r->left.len ? ERR_MALFORMED : ERR_OK;
}
