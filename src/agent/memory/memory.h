/* memory.h: the chat that an agent has heard, in RAM, searched by meaning and by keyword. The
 * oldest lines go when it is full. No I/O. */
#pragma once
#include "wire/id.h"

#define MEMORY_LINES_MAX 5000
#define MEMORY_TEXT_MAX ((size_t)4 << 20)
#define MEMORY_LINE_MAX 6000 /* of a longer line, the two ends are kept */
#define MEMORY_COSINE_MIN 0.35F

struct memory;

struct vector {
    const float *values;
    size_t size;
};

enum origin {
    ORIGIN_MEMBER,
    ORIGIN_UNSURE, /* the author is known only by a name that someone else may have had */
    ORIGIN_TASK,   /* the agent's own report on a task */
};

struct memory_line {
    uint64_t number; /* rises by one a line */
    struct id author;
    enum origin origin;
    char *name, *text;
    struct vector meaning; /* empty until it is set */
    uint32_t *keywords;    /* sorted, each once */
    size_t keyword_count;
    bool is_served; /* the task that it asks for has been ordered */
};

struct memory *memory_new(void);
void memory_free(struct memory *memory);
void memory_forget(struct memory *memory);

void memory_add(struct memory *memory, struct id author, const char *name, const char *text,
                enum origin origin);
size_t memory_count(const struct memory *memory);
/* From the oldest. An index holds until the next memory_add. */
const struct memory_line *memory_at(const struct memory *memory, size_t index);
void memory_set_served(struct memory *memory, size_t index);
/* Copied. Does nothing if that line has gone. */
void memory_set_meaning(struct memory *memory, uint64_t number, struct vector meaning);

struct memory_search {
    const char *text;
    struct vector meaning; /* of the text; may be empty */
    size_t before;         /* only lower indexes count */
    size_t most;
    bool (*allows)(const void *context, size_t index);
    const void *context;
};

/* Writes the indexes of the best lines, oldest first, and returns how many. A line counts if its
 * cosine is at least MEMORY_COSINE_MIN or it shares a keyword. */
size_t memory_search(const struct memory *memory, const struct memory_search *search, size_t *out);
