/* source.h: a file's bytes, or a folder's as a tar, a little at a time. While nothing on the disk
 * changes, every reading gives the same bytes. Reasons do not name the path, so they can be passed
 * to the other side. */
#pragma once
#include "base/err.h"
#include "transfer/notes.h"

#define SOURCE_SLICE (128 * 1024)
#define SOURCE_CHANGED "it changed while it was being sent; send it again"

struct source;

/* `files`, `stamp` and `notes` are whole once the source has been read to its end. */
struct source_facts {
    char *name;
    bool is_folder, is_executable;
    uint64_t size; /* of a file; 0 for a folder */
    uint64_t files;
    uint64_t stamp; /* of sizes and times: it differs if something has changed */
    struct notes notes;
};

/* Reading starts at `offset`. */
enum err source_open(const char *path, uint64_t offset, struct source **out, struct why *why);
void source_free(struct source *source);
const struct source_facts *source_facts(const struct source *source);

/* About `want` bytes, at most SOURCE_SLICE and a few headers, borrowed until the next call. There
 * may be none while it works towards the offset. */
enum err source_read(struct source *source, size_t want, struct span *out, struct why *why);
bool source_is_at_end(const struct source *source);
