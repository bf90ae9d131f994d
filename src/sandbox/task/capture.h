/* capture.h: the start and the end of a program's output, in bounded memory. No I/O. */
#pragma once
#include "base/buf.h"

/* Start from {.max = N}, with N at least STEP_OUTPUT_MIN. */
struct capture {
    size_t max;
    uint64_t total;
    struct buf head, tail;
};

void capture_free(struct capture *capture);
void capture_add(struct capture *capture, struct span bytes);
/* Appends at most `max` bytes: all of it, or else its two ends around a mark, cut between
 * characters, and then returns true. Unless it `has_ended`, half a character at the end waits. */
bool capture_render(const struct capture *capture, bool has_ended, struct buf *out);
