/* plan.h: takes the shell plan out of a model's Markdown reply. No I/O. */
#pragma once
#include "base/err.h"
#include "base/span.h"

#define PLAN_COMMANDS_MAX 20
#define PLAN_BYTES_MAX 8192

struct plan {
    char *script; /* complete shell text, LF line ends, ending in one; NULL on failure */
    char *prose;  /* the reply without the script's blocks; never NULL, not yet cleaned */
    size_t commands;
};

/* Always fills *plan: release it with plan_free. ERR_MISSING: the reply has no shell block, so it
 * is only prose. ERR_LIMIT: too many commands or bytes. ERR_MALFORMED: an unclosed fence, shell
 * that is incomplete or wrong, or control characters. The plan has not been through the gate. */
enum err plan_from_reply(struct span reply, struct plan *plan, struct why *why);
/* Frees the fields. */
void plan_free(struct plan *plan);
