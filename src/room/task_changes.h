/* task_changes.h: the files that a task changed, and how they travel in its last `task` frame. */
#pragma once
#include <jansson.h>

#include "base/span.h"
#include "room/report.h"

#define CHANGES_LISTED_MAX 1000
#define CHANGES_BYTES_MAX 48000 /* of the list as JSON, so that it fits a frame's fields */

/* Start from {0}. */
struct task_changes {
    struct file_change *files;
    size_t count;
    size_t more; /* files past those listed */
    size_t bytes;
};

/* Makes the path safe to print. Past the limits it only counts the file. */
void task_changes_add(struct task_changes *changes, struct span path, int64_t added,
                      int64_t removed);
void task_changes_free(struct task_changes *changes);

void task_changes_put(const struct task_changes *changes, json_t *fields);
/* False if the fields do not say. */
bool task_changes_take(const json_t *fields, struct task_changes *out);
