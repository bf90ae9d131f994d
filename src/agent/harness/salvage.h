/* salvage.h: reads the tool calls of models that write them badly. No I/O. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

#define SALVAGE_CALLS_MAX 16

/* A new object, or NULL. It forgives single quotes, bare keys, raw newlines, unknown escapes, last
 * commas, missing closing braces, and an object inside a string; never a string that is cut off. */
json_t *salvage_arguments(const char *text);
/* The calls of our tools that a reply has in its text, as JSON or as <function=NAME> tags: a new
 * array of objects with `name` and `arguments`. */
json_t *salvage_calls(const char *text);
/* Whether it has the tags of a call, readable or not. */
bool salvage_sees_attempt(const char *text);
