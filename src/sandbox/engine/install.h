/* install.h: what an engine lacks on this machine, and the commands that supply it. */
#pragma once
#include "base/buf.h"
#include "base/err.h"
#include "base/process/words.h"
#include "sandbox/engine/engine.h"

#define INSTALL_STEPS_MAX 4

struct install_plan {
    struct words steps[INSTALL_STEPS_MAX]; /* each a whole command, with sudo where it needs it */
    size_t count;
    const char *afterwards; /* what is left for the person to do, or NULL */
};

/* True, with what is lacking, if the engine is missing or its rootless prerequisites are. */
bool install_is_needed(const struct engine *engine, struct why *lack);
/* Fails, saying where to get the engine, if no package manager here has it. */
enum err install_plan_make(const struct engine *engine, struct install_plan *out, struct why *why);
/* For an engine that is installed and does not work: true if there are commands that cure the
 * `reason` which its probe gave. */
bool install_plan_remedy(const char *reason, struct install_plan *out);
void install_plan_free(struct install_plan *plan);
/* Appends the steps, a line each. */
void install_plan_put(const struct install_plan *plan, const char *indent, struct buf *out);
/* A step as one would type it, for the caller to free. */
char *install_step_text(const struct words *step);
