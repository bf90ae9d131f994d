/* checkpoint.h: the files of a shell's folder before and after each task, for showing its change
 * and taking it back. checkpoint.sh does the work, one call at a time and in order. */
#pragma once
#include "room/task_changes.h"
#include "sandbox/owner.h"

#define DIFF_MAX ((size_t)4 << 20)

struct checkpoints;

/* Called once, never from inside a call made here. As `done` in sandbox/script.h. */
typedef void checkpoint_done(void *context, struct span output, const char *failure);

struct checkpoints *checkpoints_new(struct owner *owner);
void checkpoints_free(struct checkpoints *checkpoints);

/* The task counts as under way from now until checkpoint_after or checkpoint_drop, with the same
 * `context`. */
void checkpoint_before(struct checkpoints *checkpoints, struct id task, unsigned shell,
                       checkpoint_done *done, void *context);
/* Its output is for checkpoint_read_changes. */
void checkpoint_after(struct checkpoints *checkpoints, struct id task, unsigned shell,
                      struct id agent, checkpoint_done *done, void *context);
/* No more callbacks for `context`. What has begun still runs to its end. */
void checkpoint_drop(struct checkpoints *checkpoints, void *context);

/* These two are about the last task that ended, of `agent` unless that is NULL. */

/* Its output is a unified diff, cut one byte past DIFF_MAX. */
enum err checkpoint_diff(struct checkpoints *checkpoints, const struct id *agent,
                         checkpoint_done *done, void *context, struct why *why);
/* Its output is for checkpoint_describe_undo. */
enum err checkpoint_undo(struct checkpoints *checkpoints, const struct id *agent,
                         checkpoint_done *done, void *context, struct why *why);

/* checkpoint_output.c: no I/O. */

/* Paths start at the folder that the shell was in. False if it is not such output. */
bool checkpoint_read_changes(struct span output, struct task_changes *out);
/* Appends what became of the files, as in "2 files are back as they were". */
void checkpoint_describe_undo(struct span output, struct buf *out);
