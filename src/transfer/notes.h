/* notes.h: what became of the entries of a folder that were not simply copied. Start from {0}. */
#pragma once
#include "base/buf.h"

#define NOTE_NO_SETUID "without its setuid or setgid bit"

struct room;

enum fate {
    FATE_LEFT_OUT,
    FATE_SWITCHED_OFF,
    FATE_CHANGED,
    FATE_KEPT_LINK,
    FATE_COUNT
};

/* Each fate has a share of its own, so that many of one cannot hide another. */
struct notes {
    struct buf lines[FATE_COUNT];
    size_t counts[FATE_COUNT];
};

/* `cause` may be NULL. */
void notes_add(struct notes *notes, enum fate fate, const char *path, const char *cause);
/* One notice about the folder called `name`, if there is anything to say. */
void notes_tell(const struct notes *notes, struct room *room, const char *name);
void notes_free(struct notes *notes);
