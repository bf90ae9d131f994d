/* dialogue.h: the room's one conversation with an agent's program. The program keeps its own record
 * in the sandbox. Where it cannot take that up again (another account, another sandbox, a turn that
 * was cut short), it is told the recap. No I/O. Start from {0}. */
#pragma once
#include "base/buf.h"

#define RECAP_MAX 32768

struct dialogue {
    char *session; /* the program's, if its last turn ended in order */
    struct buf recap;
    unsigned number; /* changes when it is forgotten */
};

void dialogue_forget(struct dialogue *dialogue);
/* Adds an entry to the recap, whose oldest lines give way. */
void dialogue_add(struct dialogue *dialogue, const char *label, struct span text);
/* Accepts NULL. */
void dialogue_set_session(struct dialogue *dialogue, const char *session);
/* The latest `max` bytes, introduced for a model; NULL if there are none. The caller frees it. */
char *dialogue_recap(const struct dialogue *dialogue, size_t max);
