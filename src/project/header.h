/* header.h: what the sandbox says before it sends a project's work. No I/O. Each line is a word, a
 * space and a value, and an empty line ends it:
 *
 *     folder PATH    where the project is in the sandbox
 *     tip ID         the commit that has all of the work
 *     shallow ID     a commit whose parents are not there; any number
 *     stays TEXT     something that is not part of the tip; any number
 *
 * In place of the rest there may be a NUL and the cause of a failure. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define HEADER_MAX ((size_t)1 << 20)
#define HEADER_STAYS_MAX 1000 /* bytes that are shown */

/* Start from {0}. */
struct header {
    char *folder, *tip;
    struct buf shallow; /* as git's file of that name */
    struct buf stays;   /* a list that is safe to print */
};

/* ERR_INCOMPLETE until the empty line. Free `out` whatever the result. */
enum err header_parse(struct span in, struct header *out, struct why *why);
void header_free(struct header *header);
