/* reflow.h: rewraps the main screen and its scrollback to a new size. Private to term/. */
#pragma once
#include "term/screen.h"

/* `cursor` stays on its character, and on the screen. */
void reflow(struct grid *grid, struct history *history, struct pen *cursor, struct term_size size);
