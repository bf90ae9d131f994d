/* keystrokes.h: the keys that make an interactive shell run a script as a script would. No I/O. */
#pragma once
#include "base/buf.h"

/* Appends them. `can_paste` is whether the shell has asked for bracketed paste. */
void keystrokes_for(struct span script, bool can_paste, struct buf *keys);
