/* buf.h: a growing run of bytes, and the writer of wire data. Start from {0}. Integers are
 * big-endian. The caller enforces its own limit before appending outside input. */
#pragma once
#include <stdarg.h>

#include "base/macros.h"
#include "base/span.h"

struct buf {
    uint8_t *data;
    size_t len;
    size_t cap;
};

void buf_free(struct buf *buf);
/* Zeroes the bytes first. Reserve the whole size up front, as growing leaves copies behind. */
void buf_free_wiped(struct buf *buf);

/* Room for `more` bytes past the end, which it returns; `len` stays as it is. */
uint8_t *buf_reserve(struct buf *buf, size_t more);
/* Appends `len` uninitialised bytes and returns them. */
uint8_t *buf_extend(struct buf *buf, size_t len);

void buf_put(struct buf *buf, const void *data, size_t len);
void buf_put_span(struct buf *buf, struct span bytes);
void buf_put_text(struct buf *buf, const char *text);
/* buf_put in the shape that json_dump_callback takes. */
int buf_put_dumped(const char *data, size_t len, void *buf);
void buf_put_u8(struct buf *buf, uint8_t value);
void buf_put_u16(struct buf *buf, uint16_t value);
void buf_put_u32(struct buf *buf, uint32_t value);
void buf_put_u64(struct buf *buf, uint64_t value);
/* A 32-bit length, then the bytes. */
void buf_put_sized(struct buf *buf, struct span bytes);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);

/* Drops the first `len` bytes. */
void buf_consume(struct buf *buf, size_t len);

/* The bytes with a NUL after them; valid until the next change. */
const char *buf_text(struct buf *buf);
/* The same, for the caller to free. The buffer is left empty. */
char *buf_take_text(struct buf *buf);

static inline struct span buf_span(const struct buf *buf)
{
    return span_of(buf->data, buf->len);
}
