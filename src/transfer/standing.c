#include "transfer/standing.h"

#include <stdlib.h>

#include "base/alloc.h"

#define PEOPLE_MAX 4096

struct standing_offer *standing_find(struct standing_offer *list, const char *path)
{
    while (list && strcmp(list->path, path) != 0)
        list = list->next;
    return list;
}

void standing_drop(struct standing_offer **list, const char *path)
{
    struct standing_offer *offer = standing_find(*list, path);

    if (!offer)
        return;
    UNLINK(list, offer);
    buf_free(&offer->people);
    free(offer->path);
    free(offer->name);
    free(offer);
}

struct standing_offer *standing_add(struct standing_offer **list, const char *path,
                                    const char *name, uint64_t stamp)
{
    struct standing_offer *offer = xmalloc(sizeof *offer), *oldest = offer;

    standing_drop(list, path);
    *offer = (struct standing_offer){*list, xstrdup(path), xstrdup(name), stamp};
    *list = offer;
    for (size_t i = 0; oldest && i < STANDING_MAX; i++)
        oldest = oldest->next;
    if (oldest)
        standing_drop(list, oldest->path);
    return offer;
}

bool standing_note(struct standing_offer *offer, struct id member)
{
    for (size_t at = 0; at < offer->people.len; at += ID_SIZE) {
        if (memcmp(offer->people.data + at, member.bytes, ID_SIZE) == 0)
            return false;
    }
    if (offer->people.len == PEOPLE_MAX * ID_SIZE)
        return false;
    buf_put_span(&offer->people, id_span(&member));
    return true;
}
