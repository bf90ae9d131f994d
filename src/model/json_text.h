/* json_text.h: jansson, made forgiving of what model servers send. */
#pragma once
#include <jansson.h>

#include "base/json_field.h"
#include "base/span.h"

/* Valid UTF-8, with U+FFFD for each bad byte and NUL. The caller frees it. */
char *json_text_repair(struct span bytes);
/* NULL if it is not JSON. Bad bytes, lone surrogates and NULs in strings become U+FFFD. */
json_t *json_text_parse(struct span bytes);
/* For the caller to free. */
char *json_text_dump(const json_t *value);

/* The whole number under `key`, or 0. */
long json_number_at(const json_t *object, const char *key);
