#include "wire/sealed/kept.h"

#include <stdlib.h>

#include "base/alloc.h"

/* The line after `before`; with NULL, the oldest. */
static void drop_after(struct kept *kept, struct kept_line *before)
{
    struct kept_line **at = before ? &before->next : &kept->oldest, *line = *at;

    *at = line->next;
    if (kept->newest == line)
        kept->newest = before;
    kept->count--;
    kept->bytes -= line->line.plain.len;
    buf_free(&line->body);
    free(line);
}

/* What stands before the author's oldest line, once the others are down to their quarter. */
static struct kept_line *before_flood(const struct kept *kept, struct id author)
{
    bool by_count = kept->count >= KEPT_LINES_MAX;
    size_t spared = (by_count ? KEPT_LINES_MAX : KEPT_BYTES_MAX) / 4, others = 0;
    struct kept_line *before = NULL;

    if (id_equal(kept->oldest->line.author, author))
        return NULL;
    for (struct kept_line *at = kept->oldest; at && others <= spared; at = at->next) {
        if (id_equal(at->line.author, author))
            continue;
        others += by_count ? 1 : at->line.plain.len;
        if (!before && at->next && id_equal(at->next->line.author, author))
            before = at;
    }
    return others <= spared ? before : NULL;
}

struct kept_line *kept_add(struct kept *kept, const struct signed_line *line)
{
    size_t len = line->plain.len;
    struct kept_line *added = xmalloc(sizeof *added + len);

    *added = (struct kept_line){.line = *line};
    added->line.plain = span_of(memcpy(added->plain, line->plain.data, len), len);
    while (kept->oldest && (kept->count >= KEPT_LINES_MAX || kept->bytes + len > KEPT_BYTES_MAX))
        drop_after(kept, before_flood(kept, line->author));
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
        drop_after(kept, NULL);
}
