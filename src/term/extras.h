/* extras.h: what few cells have, a link and an underline's colour, kept apart so that a cell stays
 * small. A style holds the number of its extra, which means nothing in another table. Private to
 * term/. */
#pragma once
#include "term/term.h"

#define EXTRA_SHIFT 11
#define EXTRA_MASK (UINT32_MAX << EXTRA_SHIFT)

_Static_assert(!(ATTR_UNDERLINE_MASK & EXTRA_MASK), "the number lies above the attributes");

struct extra {
    uint32_t underline_color;
    const char *link; /* or NULL; borrowed until the next extras_add */
};

/* Start from {0}. Cells lose their extra once TERM_EXTRAS_MAX newer ones have come. */
struct extras {
    struct extras_table *table;
};

void extras_release(struct extras *extras);
/* Returns the bits for a style's `attrs`. */
uint32_t extras_add(struct extras *extras, struct extra extra);
struct extra extras_find(const struct extras *extras, uint32_t attrs);

/* The same for the same link, in every process. */
uint32_t extras_hash(struct extra extra);
bool extras_same_link(const char *a, const char *b);
