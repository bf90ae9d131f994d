/* describe.h: reports in words, for the front ends that people read. The caller frees them. */
#pragma once
#include "room/room.h"

/* NULL for a report that is shown some other way, or not at all: chat, the roster, screens,
 * diffs, projects, previews and progress. It may have several lines. */
char *describe_report(const struct report *report);
/* The files that a task changed: a heading, a line for each of the first few, and what to do next.
 * NULL if the report does not say. */
char *describe_changes(const struct report *report);
char *describe_roster(const struct room *room);
/* "1.5 MiB" */
char *describe_size(uint64_t bytes);
