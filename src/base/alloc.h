/* alloc.h: allocation that ends the program when memory runs out. Release with free(). */
#pragma once
#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t max);
NEVER_NULL PRINTF(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF(1, 0) char *xvasprintf(const char *format, va_list args);
/* In a function that takes `format, ...`: the text that they make, for the caller to free. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    __extension__({                                                                                \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *text_ = xvasprintf(format, arguments_);                                              \
        va_end(arguments_);                                                                        \
        text_;                                                                                     \
    })

/* Zeroes `size` bytes, then frees them. Accepts NULL. */
void free_wiped(void *secret, size_t size);
