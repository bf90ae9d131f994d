/* requests.h: what the steward does for each message from hackhouse. */
#pragma once
#include "sandbox/engine/steward/protocol.h"

/* `role` is "root" (it makes accounts), "jail" (one user, who needs a name) or "user" (it changes
 * nothing). `shell` may be empty, for bash or else sh. False with errno set.
 * `scratch` is for hackhouse's own scripts, which make that folder when they need it. */
bool requests_open(const char *role, const char *shell, const char *scratch);
/* The first shell to be opened runs this in place of the shell's program, once. Borrowed. */
void requests_run_first(const char *const *command);
void requests_serve(const struct message *message);
