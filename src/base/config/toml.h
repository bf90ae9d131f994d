/* toml.h: TOML 1.0 without dates and times, keeping line numbers. It reads files as editors save
 * them: UTF-8 or UTF-16, with or without a byte order mark, and with any line ending. */
#pragma once
#include "base/err.h"
#include "base/span.h"

#define TOML_SIZE_MAX (1 << 20)
#define TOML_DEPTH_MAX 32  /* tables and arrays inside one another */
#define TOML_KEYS_MAX 4096 /* in one table */

enum toml_type {
    TOML_TEXT,
    TOML_INTEGER,
    TOML_FLOAT,
    TOML_BOOL,
    TOML_ARRAY,
    TOML_TABLE,
};

/* A value, to be read and not changed. */
struct toml {
    enum toml_type type;
    int line;
    char *key;  /* NULL for the root and for the items of an array */
    char *text; /* valid UTF-8; NULL unless the type is TOML_TEXT */
    int64_t integer;
    double real;
    bool on;
    struct toml **items; /* of an array or a table, in the file's order */
    size_t count;
    int origin; /* the parser's own */
};

/* The caller owns the root table. A failure is ERR_MALFORMED, worded "NAME:LINE: cause". */
enum err toml_parse(struct span bytes, const char *name, struct toml **out, struct why *why);
/* The same from a file: ERR_MISSING if it is not there, ERR_LIMIT past TOML_SIZE_MAX. */
enum err toml_load(const char *path, struct toml **out, struct why *why);
void toml_free(struct toml *root);

/* Whether two keys or choices are the same to a person: ASCII case is ignored, and - equals _. */
bool toml_same_word(const char *a, const char *b);
/* The value under `key`, or failing that under the same word. NULL if there is none, or if `table`
 * is NULL or not a table. */
const struct toml *toml_get(const struct toml *table, const char *key);
/* For messages: "text in quotes", "a whole number", … */
const char *toml_type_name(enum toml_type type);
