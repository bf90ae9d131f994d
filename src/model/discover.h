/* discover.h: completes a profile by asking. With no model named, the server's first chat model is
 * taken. With nothing configured, that server is the local Ollama, or else a service whose key is
 * in the environment; failing both, `why` says how to get one. */
#pragma once
#include "model/model.h"
#include "model/profile.h"

struct discovery;

/* `profile` is changed in place, and must last until `done`, which follows the rules of model.h.
 * A profile that names its model needs no request, unless `verify` is set: then the server must
 * answer, and a model that it does not have is ERR_MISSING. */
struct discovery *discover_start(struct event_base *base, struct profile *profile, bool verify,
                                 model_done_fn *done, void *context);
/* Accepts NULL. */
void discover_cancel(struct discovery *discovery);
