/* keywords.h: the words of a text that are worth searching by, as hashes. No I/O. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sorted, each once, for the caller to free. Case and common English endings do not count. */
uint32_t *keywords_of(const char *text, size_t *count);
bool keywords_have(const uint32_t *keywords, size_t count, uint32_t keyword);
