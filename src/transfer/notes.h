/* notes.h: what became of the entries of a folder that are not plain files. Start from {0}. */
#pragma once
#include "base/buf.h"

struct room;

struct notes {
    struct buf lines;
    size_t shown, more_kept, more_left_out;
};

void notes_kept_link(struct notes *notes, const char *path);
void notes_left_out(struct notes *notes, const char *path, const char *cause);
/* One notice about the folder called `name`, if there is anything to say. */
void notes_tell(const struct notes *notes, struct room *room, const char *name);
void notes_free(struct notes *notes);
