/* id.h: the 128-bit names of members, rooms, sandboxes and tasks. */
#pragma once
#include "base/span.h"

#define ID_SIZE 16

struct id {
    uint8_t bytes[ID_SIZE];
};

struct id_text {
    char text[2 * ID_SIZE + 1];
};

struct id id_random(void);
struct id_text id_hex(struct id id);
/* Exactly 32 hex digits. Accepts NULL, which is no id. */
bool id_parse(const char *hex, struct id *out);

static inline bool id_equal(struct id a, struct id b)
{
    return memcmp(a.bytes, b.bytes, ID_SIZE) == 0;
}

static inline struct span id_span(const struct id *id)
{
    return span_of(id->bytes, ID_SIZE);
}
