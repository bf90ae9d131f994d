#include "base/buf.h"

#include <stdlib.h>

#include "base/alloc.h"

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_free_wiped(struct buf *buf)
{
    free_wiped(buf->data, buf->cap);
    *buf = (struct buf){0};
}

uint8_t *buf_reserve(struct buf *buf, size_t more)
{
    if (!buf->data || more > buf->cap - buf->len) {
        if (more > SIZE_MAX / 2 - buf->len)
            abort();
        buf->cap = MAX(MAX(buf->len + more, buf->cap * 2), 64);
        buf->data = xreallocarray(buf->data, buf->cap, 1);
    }
    return buf->data + buf->len;
}

uint8_t *buf_extend(struct buf *buf, size_t len)
{
    uint8_t *end = buf_reserve(buf, len);

    buf->len += len;
    return end;
}

void buf_put(struct buf *buf, const void *data, size_t len)
{
    if (len)
        memcpy(buf_extend(buf, len), data, len);
}

void buf_put_span(struct buf *buf, struct span bytes)
{
    buf_put(buf, bytes.data, bytes.len);
}

void buf_put_text(struct buf *buf, const char *text)
{
    buf_put(buf, text, strlen(text));
}

int buf_put_dumped(const char *data, size_t len, void *buf)
{
    buf_put(buf, data, len);
    return 0;
}

static void put_big_endian(struct buf *buf, uint64_t value, size_t width)
{
    uint8_t *out = buf_extend(buf, width);

    for (size_t i = width; i-- > 0; value >>= 8)
        out[i] = (uint8_t)value;
}

void buf_put_u8(struct buf *buf, uint8_t value)
{
    put_big_endian(buf, value, 1);
}

void buf_put_u16(struct buf *buf, uint16_t value)
{
    put_big_endian(buf, value, 2);
}

void buf_put_u32(struct buf *buf, uint32_t value)
{
    put_big_endian(buf, value, 4);
}

void buf_put_u64(struct buf *buf, uint64_t value)
{
    put_big_endian(buf, value, 8);
}

void buf_put_sized(struct buf *buf, struct span bytes)
{
    buf_put_u32(buf, (uint32_t)bytes.len);
    buf_put_span(buf, bytes);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    buf_put_text(buf, text);
    free(text);
}

void buf_consume(struct buf *buf, size_t len)
{
    len = MIN(len, buf->len);
    buf->len -= len;
    if (len && buf->len)
        memmove(buf->data, buf->data + len, buf->len);
}

const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 1) = '\0';
    return (const char *)buf->data;
}

char *buf_take_text(struct buf *buf)
{
    buf_text(buf);
    char *text = (char *)buf->data;
    *buf = (struct buf){0};
    return text;
}
