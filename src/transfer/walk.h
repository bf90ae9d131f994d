/* walk.h: a folder's entries one at a time, in constant memory, following no link. */
#pragma once
#include <sys/stat.h>

#include "base/buf.h"

#define WALK_DEPTH_MAX 200

struct walk;

/* Borrowed until the next call. */
struct walk_entry {
    int parent; /* for openat and the like */
    const char *name;
    const char *path; /* from the top folder, which is not part of it */
    size_t depth;     /* folders between it and the top */
    struct stat info;
    int error;   /* why it cannot be read or entered; otherwise 0 */
    bool is_end; /* a folder again, after all that it holds */
};

/* Takes over `folder`. NULL with errno set. */
struct walk *walk_start(int folder);
void walk_free(struct walk *walk);
/* False at the end. */
bool walk_next(struct walk *walk, struct walk_entry *entry);
