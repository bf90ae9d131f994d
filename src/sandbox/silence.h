/* silence.h: tells a driver whose keys meet no answer from the owner. A dead link says nothing for
 * a long time, and neither does a password prompt, so the owner is first asked for the screen,
 * which every release answers. No I/O. */
#pragma once
#include "room/room.h"

#define SILENCE_ASK_MS 1500
#define SILENCE_TELL_MS 4000

struct silence;

struct silence *silence_new(struct room *room);
void silence_free(struct silence *silence);
/* Keys have just been sent. */
void silence_expect(struct silence *silence, struct id owner);
