/* split.h: turns a program's output into lines that are safe to print. */
#pragma once
#include "base/buf.h"

#define SPLIT_LINE_MAX 1024 /* bytes kept of one line */

/* `partial` starts as {0} and holds an unfinished line. CR ends a line too, for progress bars.
 * Blank lines are skipped. */
void split_lines(struct buf *partial, struct span bytes,
                 void (*line)(void *context, const char *text), void *context);
