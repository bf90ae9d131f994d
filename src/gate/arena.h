/* arena.h: many small allocations that are released together. Start from {0}. */
#pragma once
#include "base/buf.h"

struct arena {
    struct arena_block *blocks;
    size_t used; /* in bytes, for the caller's limit */
};

/* Zeroed, and never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
char *arena_text(struct arena *arena, const void *text, size_t len);
PRINTF(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
/* A copy of the buffer's text. The buffer is freed. */
char *arena_take(struct arena *arena, struct buf *buf);
void arena_free(struct arena *arena);
