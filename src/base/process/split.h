/* split.h: cuts a program's output, which comes in pieces, into lines and records. */
#pragma once
#include "base/buf.h"

#define SPLIT_LINE_MAX 1024 /* bytes kept of one line */

/* `partial` starts as {0} and holds an unfinished line. CR ends a line too, for progress bars.
 * Blank lines are skipped. */
void split_lines(struct buf *partial, struct span bytes,
                 void (*line)(void *context, const char *text), void *context);
/* The same for a whole text. */
void split_text(const char *text, void (*line)(void *context, const char *text), void *context);

/* Moves bytes to `record` up to the next `end`, and drops that. True if it came. What would take
 * the record past `max` bytes is dropped too. */
bool split_record(struct buf *record, struct span *bytes, char end, size_t max);
