/* arguments.h: a tool's arguments against the part of JSON Schema that our tools use: `required`,
 * and properties that are strings, booleans, or integers with a `minimum` and a `maximum`. */
#pragma once
#include <jansson.h>

#include "base/err.h"

/* Also drops nulls, which some clients send for what they leave out, and turns 5.0 into 5. */
enum err arguments_check(const json_t *schema, json_t *arguments, struct why *why);
