#include "base/process/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static void take(struct words *words, char *word)
{
    words->items = xreallocarray(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){0};
}

const char *const *words_list(const struct words *words)
{
    static const char *const empty[] = {NULL};

    return words->items ? (const char *const *)words->items : empty;
}

void words_extend(struct words *words, const char *const *list)
{
    for (; list && *list; list++)
        take(words, xstrdup(*list));
}

void words_printf(struct words *words, const char *format, ...)
{
    take(words, FORMAT_ARGUMENTS(format));
}

void words_set(struct words *env, const char *entry)
{
    size_t through_equals = strcspn(entry, "=") + 1;
    char *copy = xstrdup(entry);

    for (size_t i = 0; i < env->count; i++) {
        if (strncmp(env->items[i], entry, through_equals) == 0) {
            free(env->items[i]);
            env->items[i] = copy;
            return;
        }
    }
    take(env, copy);
}

const char *words_get(const char *const *env, const char *name)
{
    size_t len = strlen(name);

    for (; env && *env; env++) {
        if (strncmp(*env, name, len) == 0 && (*env)[len] == '=')
            return *env + len + 1;
    }
    return NULL;
}
