/* prompt.h: asking for one line before the room opens. */
#pragma once
#include "base/err.h"

#include <stdbool.h>

#define PROMPT_ANSWER_MAX 4096

/* Reads a line from standard input, and not a byte more, after showing `question` if that is a
 * terminal. ERR_USAGE, worded as `missing`, at the end of input. The caller frees *out. */
enum err prompt_line(const char *question, bool hidden, const char *missing, char **out,
                     struct why *why);
/* Whether more input is there already, as the rest of a paste would be. */
bool prompt_has_more(void);
