/* history.h: the scrollback, packed to a byte for each ASCII character. Private to term/. */
#pragma once
#include "term/row.h"

/* Start from {.limit = LINES}. */
struct history {
    int limit;
    int count;
    struct buf bytes;
    size_t *starts; /* of each line in `bytes`; the oldest is at `first` */
    size_t first;
    size_t room;
};

/* Empties it; the limit stays. */
void history_clear(struct history *history);
void history_push(struct history *history, const struct row *row);
/* Line 0 is the oldest. A line that is wider than `out` is cropped. */
void history_read(const struct history *history, int line, struct row *out);
/* The bytes that a line takes here, which is roughly what it takes to paint. */
size_t history_line_bytes(const struct history *history, int line);
/* Puts `lines` in the place of those from `first` up to `end`. */
void history_replace(struct history *history, int first, int end, const struct history *lines);
void history_drop_newest(struct history *history, int count);
void history_set_limit(struct history *history, int limit);
