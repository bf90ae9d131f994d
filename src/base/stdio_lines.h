/* stdio_lines.h: lines from standard input and bytes to standard output, without blocking the loop.
 * The descriptors are shared with other programs, so their flags are left alone. */
#pragma once
#include "base/span.h"

/* Output held for a reader who is behind. Past it, no more input is read until they catch up;
 * a writer that input does not drive keeps within stdio_lines_space. */
#define STDIO_OUTPUT_MAX (64 * 1024 * 1024)

struct event_base;
struct stdio_lines;

struct stdio_events {
    void *context;
    /* Without its LF or CRLF, or a byte order mark. */
    void (*line)(void *context, struct span line);
    /* In place of a line that is too long. */
    void (*overlong)(void *context);
    void (*end)(void *context);
    /* Nobody reads standard output any more. */
    void (*broken)(void *context);
    /* May be NULL. The reader was behind, and has now taken everything. */
    void (*caught_up)(void *context);
};

struct stdio_lines *stdio_lines_new(struct event_base *base, size_t line_max,
                                    const struct stdio_events *events);
/* Writes what is held, for as long as the reader keeps taking it. */
void stdio_lines_free(struct stdio_lines *stdio);

/* Drops what is held, and whatever is written later. */
void stdio_lines_abandon(struct stdio_lines *stdio);

/* Lines that have been read already are still delivered. */
void stdio_lines_pause(struct stdio_lines *stdio, bool paused);
/* How much more may be written within STDIO_OUTPUT_MAX. */
size_t stdio_lines_space(const struct stdio_lines *stdio);
/* Takes all of it, and never waits. */
void stdio_lines_write(struct stdio_lines *stdio, struct span bytes);
