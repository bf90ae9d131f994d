/* acp_call.h: what a program's tool call does, in the terms that the gate judges. The protocol
 * leaves a call's input to each program, so this knows their spellings. No I/O. */
#pragma once
#include <jansson.h>

#include "base/buf.h"
#include "room/task.h"

/* One of the call's steps, of which it has at least one; false past the last. Paths within
 * `folder` become relative. The step borrows from `call` and `scratch`. */
bool acp_call_step(const json_t *call, const char *folder, size_t index, struct buf *scratch,
                   struct step *out);
/* Appends a few words, such as "runs: make", as the program wrote them. */
void acp_call_describe(const json_t *call, const char *folder, struct buf *out);
/* Appends the text that an ended call gave. */
void acp_call_output(const json_t *call, struct buf *out);
/* Appends a plan's entries as a checklist. */
void acp_plan_describe(const json_t *entries, struct buf *out);
