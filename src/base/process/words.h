/* words.h: a growing list of strings that ends in NULL, for arguments and environments. Start
 * from {0}. Everything added is copied. */
#pragma once
#include <stddef.h>

#include "base/macros.h"

struct words {
    char **items;
    size_t count;
};

void words_free(struct words *words);
/* Borrowed until the next change. Never NULL. */
const char *const *words_list(const struct words *words);

/* Accepts NULL. */
void words_extend(struct words *words, const char *const *list);
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define words_add(words, ...) words_extend(words, WORDS(__VA_ARGS__))
PRINTF(2, 3) void words_printf(struct words *words, const char *format, ...);

/* Adds NAME=VALUE, in place of an earlier value of NAME. */
void words_set(struct words *env, const char *entry);
/* The value of `name` in an environment, which may be NULL; or NULL. */
const char *words_get(const char *const *env, const char *name);
