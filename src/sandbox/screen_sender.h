/* screen_sender.h: the paint that the room gets from a shell's emulator, and when. No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"
#include "wire/shell_frames.h"

/* `term` is blank, and outlives the sender. */
struct screen_sender *screen_sender_new(struct room *room, struct shell_id shell,
                                        const struct term *term);
void screen_sender_free(struct screen_sender *sender);

/* It paints for these alone, who may include this member. Until told, it takes the first shell to
 * be watched by everyone, and a later one by nobody. */
void screen_sender_set_watchers(struct screen_sender *sender, const struct id *members,
                                size_t count);
/* The emulator has changed. */
void screen_sender_update(struct screen_sender *sender);
/* Keys have gone to the shell. `typist` may be NULL. */
void screen_sender_expect_answer(struct screen_sender *sender, const struct id *typist);
/* Before a resize: viewers must have the same lines before they rewrap them. */
void screen_sender_flush(struct screen_sender *sender);
