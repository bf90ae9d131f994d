/* look.h: whether one name can be taken for another, by eye or as it is typed. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct look {
    /* Digests of its shape with case dropped last, as for "aIice", and first, as for "ALICE". */
    uint8_t shapes[2][16];
    bool needs_suffix; /* it shows nothing, or could pass for a name with an id suffix */
};

struct look look_of(const char *name);
bool looks_alike(const struct look *a, const struct look *b);

/* From scripts/lookalikes.py, in order. */
extern const struct lookalike {
    uint32_t codepoint;
    char looks[36];
} lookalikes[];
extern const size_t lookalike_count;
