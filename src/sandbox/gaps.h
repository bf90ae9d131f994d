/* gaps.h: the lines that a viewer's scrollback lacks. It marks each gap, and fills it from the
 * owner once the output rests, or at once for a reader. No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"
#include "wire/shell_frames.h"

/* `term` outlives them. */
struct gaps *gaps_new(struct room *room, struct shell_id shell, struct term *term);
void gaps_free(struct gaps *gaps);

/* The term has been fed a paint or a screen that held these. */
void gaps_take_paint(struct gaps *gaps, struct shell_lines lines);
/* If the owner numbers no lines, marks a likely gap above the `newer` newest. */
void gaps_suspect(struct gaps *gaps, int newer);
/* A reader wants the newest `lines`. True while some are missing that can still come. A reader who
 * keeps asking waits for no gap that opened meanwhile. */
bool gaps_await(struct gaps *gaps, int lines);
