/* ascii.h: for a terminal that cannot show UTF-8. */
#pragma once
#include "term/canvas.h"

/* Replaces every other character with the nearest ASCII, or with question marks. */
void ascii_reduce(struct canvas *canvas);
