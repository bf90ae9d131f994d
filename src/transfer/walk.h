/* walk.h: a folder's entries one at a time, in constant memory, following no link. */
#pragma once
#include <sys/stat.h>

#include "base/buf.h"

/* Folders within folders, below the top one. The deepest may hold files. */
#define WALK_DEPTH_MAX 199
#define WALK_TOO_DEEP "it is more than 199 folders deep; pack it with tar first"

struct walk;

/* Borrowed until the next call. */
struct walk_entry {
    int parent; /* for openat and the like */
    const char *name;
    const char *path; /* from the top folder, which is not part of it */
    size_t depth;     /* folders between it and the top */
    struct stat info;
    int error;        /* why it cannot be read or entered; otherwise 0 */
    bool is_too_deep; /* then `error` is set too */
    bool is_end;      /* a folder again, after all that it holds */
};

/* Takes over `folder`. NULL with errno set. */
struct walk *walk_start(int folder);
void walk_free(struct walk *walk);
/* From now on, folders are given the mode 0700 as they are entered, so that they can be emptied. */
void walk_unlock_folders(struct walk *walk);
/* False at the end. */
bool walk_next(struct walk *walk, struct walk_entry *entry);
