/* span.h: borrowed bytes. `data` may be NULL when `len` is 0. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const uint8_t *data;
    size_t len;
};

#define SPAN_EMPTY ((struct span){NULL, 0})

static inline struct span span_of(const void *data, size_t len)
{
    return (struct span){data, len};
}

static inline struct span span_text(const char *text)
{
    return span_of(text, strlen(text));
}

/* The first `len` bytes, or all of them if there are fewer. */
static inline struct span span_head(struct span s, size_t len)
{
    return span_of(s.data, len < s.len ? len : s.len);
}

/* What follows the first `len` bytes. */
static inline struct span span_skip(struct span s, size_t len)
{
    return len < s.len ? span_of(s.data + len, s.len - len) : SPAN_EMPTY;
}

/* Takes all up to the first `separator` off `*rest`, and the separator too; or else all of it. */
static inline struct span span_take(struct span *rest, char separator)
{
    const uint8_t *end = rest->len ? memchr(rest->data, separator, rest->len) : NULL;
    struct span taken = end ? span_of(rest->data, (size_t)(end - rest->data)) : *rest;

    *rest = span_skip(*rest, taken.len + 1);
    return taken;
}

/* Not constant-time: compare secrets with sodium_memcmp. */
static inline bool span_equal(struct span a, struct span b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool span_starts(struct span s, const char *prefix)
{
    return span_equal(span_head(s, strlen(prefix)), span_text(prefix));
}
