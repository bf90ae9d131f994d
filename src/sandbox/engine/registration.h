/* registration.h: which sandboxes are this user's, and which of those still have a living owner.
 *
 * A registration is a locked file in the user's state folder, named after the sandbox. The lock
 * goes with the process, however it dies, so a file with no lock is what a kill -9 has left. */
#pragma once
#include <stdbool.h>

#include "base/process/words.h"
#include "sandbox/engine/engine.h"

#define SANDBOX_NAME_PREFIX "hackhouse-"

struct registration;

/* NULL if a living process holds it. With no state folder it succeeds, and records nothing. */
struct registration *registration_take(const struct engine *engine, const char *name);
/* With `gone`, the sandbox needs no more cleaning and the record goes too. Accepts NULL. */
void registration_release(struct registration *registration, bool gone);

/* The sandbox holds snapshots: it is to be stopped, never removed. */
void registration_keep(struct registration *registration);
bool registration_is_kept(const struct registration *registration);

/* The sandbox holds files that a save did not get. It too is only stopped, and its record stays.
 * The mark is the file's sticky bit, which can be set on a full disk. */
void registration_set_unsaved(struct registration *registration, bool unsaved);
bool registration_is_unsaved(const struct registration *registration);
const char *registration_path(const struct registration *registration);

/* The names of all that are recorded for the engine, held or not. */
void registrations_list(const struct engine *engine, struct words *out);
