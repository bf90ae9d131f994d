#include "gate/arena.h"

#include <stdlib.h>

#include "base/alloc.h"

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = xcalloc(1, sizeof *block + size);

    block->next = arena->blocks;
    arena->blocks = block;
    arena->used += sizeof *block + size;
    return block->data;
}

char *arena_text(struct arena *arena, const void *text, size_t len)
{
    char *copy = arena_alloc(arena, len + 1);

    if (len)
        memcpy(copy, text, len);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    char *copy = arena_text(arena, text, strlen(text));
    free(text);
    return copy;
}

char *arena_take(struct arena *arena, struct buf *buf)
{
    char *copy = arena_text(arena, buf->data, buf->len);

    buf_free(buf);
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->used = 0;
}
