/* typists.h: whose keys a shell has been given, and how long ago in bytes. No I/O. */
#pragma once
#include "room/room.h"

/* Start from {0}. */
struct typists {
    struct typist *list; /* each member once; the latest last */
    size_t count;
    uint64_t bytes;
    bool is_last_known;
};

void typists_release(struct typists *typists);
/* `member` is NULL for keys that a task or a command typed. */
void typists_note(struct typists *typists, const struct id *member, size_t bytes);
/* Who typed last, if that was a member. */
bool typists_last(const struct typists *typists, struct id *out);
/* Forgets those who no longer drive the shell; false if there are none. `*since` is the bytes that
 * others have typed after theirs. One who typed a command and left is spared, unless `even_gone`.
 */
bool typists_take_lapsed(struct typists *typists, const struct room *room, unsigned shell,
                         bool even_gone, uint64_t *since);
