#include "wire/sealed/kept.h"

#include <stdlib.h>

#include "base/alloc.h"

static void drop_oldest(struct kept *kept)
{
    struct kept_line *oldest = kept->oldest;

    kept->oldest = oldest->next;
    kept->count--;
    kept->bytes -= oldest->line.plain.len;
    buf_free(&oldest->body);
    free(oldest);
}

struct kept_line *kept_add(struct kept *kept, const struct signed_line *line)
{
    size_t len = line->plain.len;
    struct kept_line *added = xmalloc(sizeof *added + len);

    *added = (struct kept_line){.line = *line};
    added->line.plain = span_of(memcpy(added->plain, line->plain.data, len), len);
    while (kept->oldest && (kept->count >= KEPT_LINES_MAX || kept->bytes + len > KEPT_BYTES_MAX))
        drop_oldest(kept);
    *(kept->oldest ? &kept->newest->next : &kept->oldest) = added;
    kept->newest = added;
    kept->count++;
    kept->bytes += len;
    return added;
}

struct kept_line *kept_find(const struct kept *kept, struct id author, uint64_t number)
{
    struct kept_line *at = kept->oldest;

    while (at && (at->line.number != number || !id_equal(at->line.author, author)))
        at = at->next;
    return at;
}

void kept_clear(struct kept *kept)
{
    while (kept->oldest)
        drop_oldest(kept);
}
