/* changes.h: which files of this member's sandbox exist nowhere else. It remembers when each place
 * was last safe, and on request looks inside for files that have changed since. */
#pragma once
#include "client/feature.h"

#define UNSAVED_NAMED_MAX 3

struct changes;

struct unsaved {
    bool is_known; /* false if the sandbox could not be searched */
    size_t count;
    const char *names; /* of the first few, safe to print */
};

struct changes *changes_new(struct client *client);
void changes_free(struct changes *changes);

void changes_note_safe(struct changes *changes, const char *path, int64_t moment, const char *tree);
/* A snapshot holds all that there was at that moment, but for these folders. The list ends with
 * NULL. */
void changes_note_saved(struct changes *changes, int64_t moment, const char *const *left_out);

/* Whether there is a sandbox whose files end with it. */
bool changes_can_be_lost(const struct changes *changes);
/* Only then. Answers once, from the loop, unless it is cancelled or asked again. */
void changes_find(struct changes *changes, void (*found)(void *context, const struct unsaved *),
                  void *context);
void changes_cancel(struct changes *changes);
