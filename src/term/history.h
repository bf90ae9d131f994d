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
void history_drop_newest(struct history *history, int count);
void history_set_limit(struct history *history, int limit);
