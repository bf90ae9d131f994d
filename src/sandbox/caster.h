/* caster.h: the owner's copy of the shared screen, and the paint that the room gets from it.
 * No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"

struct caster;

struct caster *caster_new(struct room *room, struct id sandbox, struct term_size size);
void caster_free(struct caster *caster);

/* Takes the shell's output, and appends the answers to its queries to `replies`. */
void caster_feed(struct caster *caster, struct span output, struct buf *replies);
/* Keys have gone to the shell. */
void caster_expect_answer(struct caster *caster);
void caster_resize(struct caster *caster, struct term_size size);
const struct term *caster_term(const struct caster *caster);
