/* own_tmux.h: a shared `tmux attach` to the session that we are running in would show itself inside
 * itself, smaller each time. */
#pragma once
#include "base/err.h"

/* ERR_USAGE, with what to do instead, if `command` would do that. It waits for tmux's answer. */
enum err own_tmux_check(const char *const *command, struct why *why);
