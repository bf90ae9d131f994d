#include "term/scan.h"

#include "base/macros.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define HAVE_NEON
#endif

#define LOOK_BACK 3

static size_t ascii_scalar(const uint8_t *bytes, size_t len)
{
    size_t at = 0;

    while (at < len && bytes[at] >= ' ' && bytes[at] < 0x7F)
        at++;
    return at;
}

/* Goes on from `at` until a fault, or until it has passed `enough`. */
static size_t check_from(const uint8_t *bytes, size_t len, size_t at, size_t enough)
{
    while (at < enough && at < len && bytes[at] >= ' ' && bytes[at] != 0x7F) {
        int length = scan_char_length(bytes[at]);
        if (!length || (size_t)length > len - at)
            break;
        for (int i = 1; i < length; i++)
            if (!scan_continues(bytes[at], i, bytes[at + i]))
                return at;
        at += (size_t)length;
    }
    return at;
}

static size_t utf8_scalar(const uint8_t *bytes, size_t len)
{
    return check_from(bytes, len, 0, len);
}

/* Defines ascii_NAME and utf8_NAME on vectors of LANES bytes. first_NAME gives the first lane that
 * is set, or LANES. A byte is judged by the three before it, so lanes need nothing from each other.
 * The scalar code takes the first character and the last. */
#define DEFINE_SCANNER(NAME, LANES)                                                                \
    TARGET_##LANES static size_t ascii_##NAME(const uint8_t *bytes, size_t len)                    \
    {                                                                                              \
        size_t at = 0;                                                                             \
        for (; len - at >= (LANES); at += (LANES)) {                                               \
            bytes##LANES now = *(const bytes##LANES *)(bytes + at);                                \
            size_t good = first_##NAME((bytes##LANES)((now < ' ') | (now >= 0x7F)));               \
            if (good < (LANES))                                                                    \
                return at + good;                                                                  \
        }                                                                                          \
        return at + ascii_scalar(bytes + at, len - at);                                            \
    }                                                                                              \
                                                                                                   \
    TARGET_##LANES static size_t utf8_##NAME(const uint8_t *bytes, size_t len)                     \
    {                                                                                              \
        size_t at = check_from(bytes, len, 0, LOOK_BACK);                                          \
        if (at < LOOK_BACK)                                                                        \
            return at;                                                                             \
        for (size_t good = (LANES); good == (LANES) && len - at >= (LANES); at += good) {          \
            bytes##LANES now = *(const bytes##LANES *)(bytes + at);                                \
            bytes##LANES back1 = *(const bytes##LANES *)(bytes + at - 1);                          \
            bytes##LANES back2 = *(const bytes##LANES *)(bytes + at - 2);                          \
            bytes##LANES back3 = *(const bytes##LANES *)(bytes + at - 3);                          \
            good = first_##NAME((bytes##LANES)(                                                    \
                (now < ' ') | (now == 0x7F) | ((now & 0xFE) == 0xC0) | (now >= 0xF5) |             \
                (((back1 >= 0xC0) | (back2 >= 0xE0) | (back3 >= 0xF0)) ^ ((now & 0xC0) == 0x80)) | \
                ((back1 == 0xE0) & (now < 0xA0)) | ((back1 == 0xED) & (now >= 0xA0)) |             \
                ((back1 == 0xF0) & (now < 0x90)) | ((back1 == 0xF4) & (now >= 0x90))));            \
        }                                                                                          \
        do                                                                                         \
            at--;                                                                                  \
        while ((bytes[at] & 0xC0) == 0x80);                                                        \
        return check_from(bytes, len, at, len);                                                    \
    }

typedef uint8_t bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

#define TARGET_16

#if defined(__x86_64__)
typedef uint8_t bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

#define TARGET_32 __attribute__((target("avx2")))

static size_t first_sse2(bytes16 lanes)
{
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)lanes) | 1U << 16);
}

TARGET_32 static size_t first_avx2(bytes32 lanes)
{
    return (size_t)__builtin_ctzll((uint32_t)_mm256_movemask_epi8((__m256i)lanes) | 1ULL << 32);
}

DEFINE_SCANNER(sse2, 16)
DEFINE_SCANNER(avx2, 32)
#elif defined(HAVE_NEON)
static size_t first_neon(bytes16 lanes)
{
    /* Narrowing leaves four bits for each lane. */
    uint8x8_t narrow = vshrn_n_u16(vreinterpretq_u16_u8((uint8x16_t)lanes), 4);
    uint64_t bits = vget_lane_u64(vreinterpret_u64_u8(narrow), 0);

    return bits ? (size_t)__builtin_ctzll(bits) / 4 : 16;
}

DEFINE_SCANNER(neon, 16)
#endif

static const struct scanner scanners[] = {
    {"scalar", ascii_scalar, utf8_scalar},
#if defined(__x86_64__)
    {"sse2", ascii_sse2, utf8_sse2},
    {"avx2", ascii_avx2, utf8_avx2},
#elif defined(HAVE_NEON)
    {"neon", ascii_neon, utf8_neon},
#endif
};

const struct scanner *scan_available(size_t *count)
{
    *count = COUNT(scanners);
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2"))
        --*count;
#endif
    return scanners;
}
