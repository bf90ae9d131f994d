#include "term/extras.h"

#include <stdlib.h>

#include "base/alloc.h"

#define NUMBER_MAX (EXTRA_MASK >> EXTRA_SHIFT)

struct entry {
    uint32_t number;
    uint32_t underline_color;
    char *link;
};

struct extras_table {
    uint32_t newest;
    struct entry ring[TERM_EXTRAS_MAX];
    uint32_t by_hash[2 * TERM_EXTRAS_MAX]; /* a collision only costs a second entry */
};

void extras_release(struct extras *extras)
{
    for (size_t i = 0; extras->table && i < TERM_EXTRAS_MAX; i++)
        free(extras->table->ring[i].link);
    free(extras->table);
    extras->table = NULL;
}

/* FNV-1a. */
uint32_t extras_hash(struct extra extra)
{
    uint32_t hash = (2166136261U ^ extra.underline_color) * 16777619U;

    for (const char *at = extra.link; at && *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619U;
    return hash ^ hash >> 16;
}

bool extras_same_link(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

struct extra extras_find(const struct extras *extras, uint32_t attrs)
{
    uint32_t number = attrs >> EXTRA_SHIFT;

    if (!number || !extras || !extras->table)
        return (struct extra){0};

    const struct entry *entry = &extras->table->ring[number % TERM_EXTRAS_MAX];
    return entry->number == number ? (struct extra){entry->underline_color, entry->link}
                                   : (struct extra){0};
}

uint32_t extras_add(struct extras *extras, struct extra extra)
{
    if (!extra.underline_color && !extra.link)
        return 0;
    if (!extras->table)
        extras->table = xcalloc(1, sizeof *extras->table);

    struct extras_table *table = extras->table;
    uint32_t *number = &table->by_hash[extras_hash(extra) % COUNT(table->by_hash)];
    struct extra known = extras_find(extras, *number << EXTRA_SHIFT);
    /* One that is about to go is not handed out again. */
    bool is_recent = ((table->newest - *number) & NUMBER_MAX) < TERM_EXTRAS_MAX / 2;
    if (is_recent && known.underline_color == extra.underline_color &&
        extras_same_link(known.link, extra.link))
        return *number << EXTRA_SHIFT;

    char *link = extra.link ? xstrdup(extra.link) : NULL;
    *number = table->newest = table->newest % NUMBER_MAX + 1;

    struct entry *entry = &table->ring[*number % TERM_EXTRAS_MAX];
    free(entry->link);
    *entry = (struct entry){*number, extra.underline_color, link};
    return *number << EXTRA_SHIFT;
}
