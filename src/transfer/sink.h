/* sink.h: a file or folder on its way into the download folder. It grows under a hidden name, and
 * takes its own, or a numbered one if that is in use, only when it is whole. Reasons name no path
 * of this machine, so they can be passed to the other side. */
#pragma once
#include "base/err.h"
#include "transfer/notes.h"

struct sink;

struct sink_target {
    const char *folder; /* made if need be */
    const char *name;   /* from name_make_safe */
    bool is_folder;     /* then the bytes are a tar */
    bool is_executable;
    uint64_t size; /* to check against the free space; 0 if unknown */
};

enum err sink_open(const struct sink_target *target, struct sink **out, struct why *why);
/* Unless it has finished, this removes all that was written. */
void sink_free(struct sink *sink);

enum err sink_write(struct sink *sink, struct span bytes, struct why *why);
/* Call it again after ERR_INCOMPLETE, which means that a folder is still being unpacked. */
enum err sink_finish(struct sink *sink, struct why *why);

/* Once it has finished. */
const char *sink_path(const struct sink *sink);
const struct notes *sink_notes(const struct sink *sink);
