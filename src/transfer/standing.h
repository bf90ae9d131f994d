/* standing.h: what we have offered to the whole room, which newcomers are offered too. Private to
 * transfer/. */
#pragma once
#include "room/room.h"

/* Past it, the oldest is no longer offered. */
#define STANDING_MAX 32

struct standing_offer {
    struct standing_offer *next; /* an older one */
    char *path, *name;
    uint64_t stamp;    /* as it was when it was first offered */
    struct buf people; /* the ids of those who have had the offer */
};

/* It takes the place of any other for this path. */
struct standing_offer *standing_add(struct standing_offer **list, const char *path,
                                    const char *name, uint64_t stamp);
struct standing_offer *standing_find(struct standing_offer *list, const char *path);
/* Accepts a path that is not there. */
void standing_drop(struct standing_offer **list, const char *path);
/* Notes that this member has had it. False if they had already, or too many have. */
bool standing_note(struct standing_offer *offer, struct id member);
