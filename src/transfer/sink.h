/* sink.h: a file or folder on its way into the download folder. It grows under a hidden name, and
 * takes its own, or a numbered one if that is in use, only when it is whole. Reasons name no path
 * of this machine, so they can be passed to the other side. */
#pragma once
#include <sys/stat.h>

#include "base/err.h"
#include "transfer/notes.h"

struct remover;
struct sink;

struct sink_target {
    const char *folder; /* made if need be */
    const char *name;   /* from name_make_safe */
    bool is_chosen;     /* the person named the folder for this one copy */
    bool is_folder;     /* then the bytes are a tar, which has the modes and times */
    mode_t mode;
    struct timespec modified; /* tv_nsec may be UTIME_OMIT */
    mode_t withheld;          /* permissions that nothing gets, besides those of the umask */
    uint64_t size;            /* to check against the free space; for a folder it may be a guess */
    struct remover *remover;
};

enum err sink_open(const struct sink_target *target, struct sink **out, struct why *why);
/* Unless it has finished, all that was written goes to the remover. */
void sink_free(struct sink *sink);

enum err sink_write(struct sink *sink, struct span bytes, struct why *why);
/* Call it again after ERR_INCOMPLETE, which means that a folder is still being unpacked. */
enum err sink_finish(struct sink *sink, struct why *why);

/* Once it has finished. */
const char *sink_path(const struct sink *sink);
/* Whole by then. The caller may add to them. */
struct notes *sink_notes(struct sink *sink);
