/* viewer.h: a member's copy of one shell of someone else's sandbox, kept exact by paint. No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"

struct viewer;

struct viewer *viewer_new(struct room *room, unsigned shell);
void viewer_free(struct viewer *viewer);

/* NULL until the first screen arrives. It lasts until control returns to the loop. */
const struct term *viewer_term(const struct viewer *viewer);
/* Whether it waits for a screen from an owner who is there to send one. */
bool viewer_is_catching_up(const struct viewer *viewer);
/* Hurries what the newest `lines` of the scrollback lack. True while it is worth waiting for. */
bool viewer_awaits_lines(struct viewer *viewer, int lines);
