/* audience.h: the owner's record of who watches and types in which shell, of which it tells the
 * room. A member who has not said, as a released client cannot, watches the first. No I/O. */
#pragma once
#include "room/room.h"
#include "term/term.h"
#include "wire/shell_frames.h"

struct audience;

/* `changed` is called when a shell's watchers, or their windows, may have changed. */
struct audience *audience_new(struct room *room, struct id sandbox, void (*changed)(void *context),
                              void *context);
void audience_free(struct audience *audience);

/* The shell that the member has in front. */
unsigned audience_shell_of(const struct audience *audience, struct id member);
/* Everyone present who wants its paint, this member too. The caller frees the list. */
struct id *audience_of(const struct audience *audience, unsigned shell, size_t *count);
/* The smallest window among those who have it in front, or among those of them who drive it. False
 * if none has a window. */
bool audience_smallest_window(const struct audience *audience, unsigned shell, bool of_drivers,
                              struct term_size *out);
/* Whether the member's client can watch a shell other than the first. */
bool audience_can_choose(const struct audience *audience, struct id member);

/* Takes the member to that shell, now or once its client has said that it can go. */
void audience_show(struct audience *audience, struct id member, unsigned shell);
void audience_note_keys(struct audience *audience, struct id member, unsigned shell);
void audience_note_output(struct audience *audience, unsigned shell);
void audience_note_closed(struct audience *audience, unsigned shell);
