/* readable.h: what terminals and programs show, as text for a model or a chat line. The caller
 * frees the strings, which are safe to print. No I/O. */
#pragma once
#include "term/term.h"

/* The screen under at most `scrollback` older lines, with wrapped rows joined and no blank rows at
 * the end. Of more than `max` bytes, the last are kept. */
char *readable_screen(const struct term *term, int scrollback, size_t max);
/* Without escape sequences, and without what a carriage return has overwritten. */
char *readable_output(struct span raw);
