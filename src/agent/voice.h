/* voice.h: how an agent's replies reach the room: "at work", previews, then chat. A question and a
 * task may both be under way. */
#pragma once
#include "room/room.h"

struct event_base;
struct voice;

struct voice *voice_new(struct event_base *base, struct room *room);
void voice_free(struct voice *voice);

/* In pairs. */
void voice_begin(struct voice *voice);
void voice_end(struct voice *voice);

/* The reply so far; the latest goes out, five times a second at most. */
void voice_preview(struct voice *voice, struct span so_far);
/* Cut, with a mark, to what the room's chat takes. A blank text is not said. */
void voice_say(struct voice *voice, const char *text);
/* Tells the room of a wait for the model that is long enough to be noticed. */
void voice_wait(struct voice *voice, const char *reason, int64_t delay_ms);
/* Tells the room why `asker` gets no answer. */
void voice_fail(struct voice *voice, struct id asker, const char *reason);
