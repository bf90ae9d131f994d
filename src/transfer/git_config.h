/* git_config.h: rewrites the files in which someone else's repository can name programs for git to
 * run. What is switched off stays, as a comment. No I/O. */
#pragma once
#include "base/buf.h"

#define GIT_OFF_MARK "# switched off by hackhouse: "

/* Both append the new text to `out`, and what they switched off, for a person to read, to `names`.
 */

/* Keeps only settings that are known to run nothing, since git and its add-ons keep gaining ones
 * that do. The file has `depth` folders between it and the top of the copy. */
void git_config_filter(struct span text, size_t depth, struct buf *out, struct buf *names);
/* The steps of a rebase that is under way, without its `exec` lines. */
void git_todo_filter(struct span text, size_t depth, struct buf *out, struct buf *names);
