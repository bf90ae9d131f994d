/* recap.h: tells whoever enters what has become of the tasks that had a step held, since they may
 * have missed it. Idle unless this member owns the sandbox. */
#pragma once
#include "room/room.h"

struct recap;

struct recap *recap_new(struct room *room);
void recap_free(struct recap *recap);

/* Each `task` frame that this member posts. */
void recap_remember(struct recap *recap, const struct frame *frame);

/* If `frame` is a recap, *out is the `task` frame that it repeats, borrowed from it. */
bool recap_unwrap(const struct frame *frame, struct frame *out);
