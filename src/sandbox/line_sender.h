/* line_sender.h: answers viewers who ask for lines of a shell's scrollback, in turn and at a
 * bounded rate. No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"
#include "wire/shell_frames.h"

/* `term` outlives the sender. */
struct line_sender *line_sender_new(struct room *room, struct shell_id shell,
                                    const struct term *term);
void line_sender_free(struct line_sender *sender);

static inline struct shell_lines shell_lines_of(struct term_lines lines)
{
    return (struct shell_lines){true, lines.epoch, lines.oldest, lines.from, lines.to};
}
