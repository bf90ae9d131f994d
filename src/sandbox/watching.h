/* watching.h: which shells this member watches, its copies of their screens, and what it has heard
 * of the others. One shell is in front; any number more can be held. No I/O. */
#pragma once
#include "room/custody.h"
#include "term/term.h"

struct watching;

struct watching *watching_new(struct room *room);
void watching_free(struct watching *watching);

unsigned watching_front(const struct watching *watching);
/* It ends any following. */
void watching_choose(struct watching *watching, unsigned shell);
void watching_hold(struct watching *watching, unsigned shell, bool held);
void watching_set_window(struct watching *watching, struct term_size size);
/* NULL to stop. */
void watching_follow(struct watching *watching, const struct id *member);
const struct id *watching_followed(const struct watching *watching);

/* As in viewer.h; NULL and false for a shell that is not watched. */
const struct term *watching_term(const struct watching *watching, unsigned shell);
bool watching_is_catching_up(const struct watching *watching, unsigned shell);
bool watching_awaits_lines(struct watching *watching, unsigned shell, int lines);
bool watching_has_unseen_output(const struct watching *watching, unsigned shell);
struct shell_use watching_use_of(const struct watching *watching, struct id member);
