#include "sandbox/typists.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/authority.h"
#include "room/custody.h"

struct typist {
    struct id member;
    uint64_t until; /* the count of all bytes, after this member's last */
};

void typists_release(struct typists *typists)
{
    free(typists->list);
    *typists = (struct typists){0};
}

void typists_note(struct typists *typists, const struct id *member, size_t bytes)
{
    size_t kept = 0;

    typists->bytes += bytes;
    typists->is_last_known = member;
    if (!member)
        return;
    for (size_t i = 0; i < typists->count; i++) {
        if (!id_equal(typists->list[i].member, *member))
            typists->list[kept++] = typists->list[i];
    }
    if (kept == typists->count)
        typists->list = xreallocarray(typists->list, ++typists->count, sizeof *typists->list);
    typists->list[kept] = (struct typist){*member, typists->bytes};
}

bool typists_last(const struct typists *typists, struct id *out)
{
    if (typists->is_last_known)
        *out = typists->list[typists->count - 1].member;
    return typists->is_last_known;
}

static bool has_lapsed(const struct room *room, struct id id, unsigned shell, bool even_gone)
{
    if (!authority_allows(room, id, RIGHT_ANYONE))
        return true;
    return !custody_drives(room, id, shell) && (even_gone || room_member(room, id)->present);
}

bool typists_take_lapsed(struct typists *typists, const struct room *room, unsigned shell,
                         bool even_gone, uint64_t *since)
{
    size_t count = typists->count;

    typists->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!has_lapsed(room, typists->list[i].member, shell, even_gone)) {
            typists->list[typists->count++] = typists->list[i];
            continue;
        }
        *since = typists->bytes - typists->list[i].until;
        typists->is_last_known &= i + 1 < count;
    }
    return typists->count < count;
}
