/* screen_sender.h: the owner's copy of the shared screen, and the paint that the room gets from it.
 * No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"

struct screen_sender;

struct screen_sender *screen_sender_new(struct room *room, struct id sandbox,
                                        struct term_size size);
void screen_sender_free(struct screen_sender *screen_sender);

/* Takes the shell's output, and appends the answers to its queries to `replies`. */
void screen_sender_feed(struct screen_sender *screen_sender, struct span output,
                        struct buf *replies);
/* Keys have gone to the shell. */
void screen_sender_expect_answer(struct screen_sender *screen_sender);
void screen_sender_resize(struct screen_sender *screen_sender, struct term_size size);
const struct term *screen_sender_term(const struct screen_sender *screen_sender);
