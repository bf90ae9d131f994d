/* source.h: a file's bytes, or a folder's as a tar, a little at a time. While nothing on the disk
 * changes, every reading gives the same bytes. Reasons do not name the path, so they can be passed
 * to the other side. */
#pragma once
#include <sys/stat.h>

#include "base/err.h"
#include "transfer/notes.h"

#define SOURCE_SLICE (128 * 1024)
#define SOURCE_CHANGED "it changed while it was being sent; send it again"

struct source;

/* `files`, `stamp` and `notes` are whole once the source has been read to its end. */
struct source_facts {
    char *name;
    bool is_folder, is_executable;
    mode_t mode; /* the nine permission bits that the copy should have */
    struct timespec modified;
    uint64_t size; /* of a file; 0 for a folder */
    uint64_t files;
    uint64_t stamp; /* of sizes and times: it differs if something has changed */
    struct notes notes;
};

struct source_options {
    uint64_t offset;       /* where reading starts */
    bool keeps_hard_links; /* otherwise each name is a file of its own */
    bool keeps_every_link; /* and not only those that stay inside */
    /* Several accounts of one group work where it goes: the group gets the owner's permissions.
     * What its owner has hidden from the group, by more than the umask, stays as it is. */
    bool is_shared;
    /* Optional, and borrowed. An empty file beside the top folder, and last, since a tar that is
     * cut short can look whole. */
    const char *end_mark;
};

enum err source_open(const char *path, struct source_options options, struct source **out,
                     struct why *why);
void source_free(struct source *source);
const struct source_facts *source_facts(const struct source *source);

/* About `want` bytes, at most SOURCE_SLICE and a few headers, borrowed until the next call. There
 * may be none while it works towards the offset. */
enum err source_read(struct source *source, size_t want, struct span *out, struct why *why);
bool source_is_at_end(const struct source *source);
