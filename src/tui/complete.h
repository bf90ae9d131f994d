/* complete.h: what Tab offers, read from the command table. Start from {0}. */
#pragma once
#include "room/room.h"

#define COMPLETIONS_MAX 500

struct completions {
    size_t start; /* each word replaces the line from here on */
    char **words; /* sorted; a finished one ends in a space */
    size_t count;
};

/* `line` is the text before the cursor. */
void completions_find(struct completions *out, const struct room *room, const char *line);
void completions_clear(struct completions *completions);
/* The start that all the words share. */
struct span completions_shared(const struct completions *completions);
