/* properties.h: what must hold for any bytes, shared by the seeded tests and the fuzz targets. A
 * check that fails says why on standard error and returns false. Not part of the program. */
#pragma once
#include "term/painter.h"

/* In the input of the checks below, this byte and the three after it are an action, such as a
 * resize, instead of output. UTF-8 never holds it. */
#define PROPERTY_ACTION 0xFF

/* Cells, cursor and modes. */
bool property_same_screen(const struct term *a, const struct term *b);
/* Only the subset that docs/terminal.md lists; for a real terminal, no input mode and no bell. */
bool property_is_safe(struct span paint, bool for_terminal);

/* Where the input is split changes nothing, the screen stays well formed, and replies hold nothing
 * that a shell would run. */
bool property_splits_agree(struct span input);
/* Viewers that join at any time, or lose paint and ask again, show what the owner shows. */
bool property_viewers_agree(struct span input);
/* Taken as paint or as chat, the input reaches a real terminal only as the canvas's cells. */
bool property_draws_cells(struct span input);
