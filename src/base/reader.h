/* reader.h: checked reading of outside bytes. The first failure sticks and later reads give
 * zeroes, so a run of reads needs one check. Integers are big-endian. */
#pragma once
#include "base/err.h"
#include "base/span.h"

struct reader {
    struct span left;
    bool failed;
};

static inline struct reader reader_over(struct span bytes)
{
    return (struct reader){bytes, false};
}

uint8_t reader_u8(struct reader *r);
uint16_t reader_u16(struct reader *r);
uint32_t reader_u32(struct reader *r);
uint64_t reader_u64(struct reader *r);
void reader_bytes(struct reader *r, void *out, size_t len);

/* These borrow from the input. */
struct span reader_span(struct reader *r, size_t len);
struct span reader_sized(struct reader *r, size_t max); /* a 32-bit length, then the bytes */
struct span reader_rest(struct reader *r);

/* ERR_MALFORMED if a read failed or bytes are left over. */
enum err reader_finish(const struct reader *r);
