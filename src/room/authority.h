/* authority.h: the one place that says who may do what. It is asked about the authenticated sender,
 * never about a field inside a frame. */
#pragma once
#include "room/room.h"
#include "wire/shell_frames.h"

enum right {
    RIGHT_NOBODY,
    RIGHT_ANYONE,
    RIGHT_FOUNDER,
    RIGHT_AGENT,
    RIGHT_OWNER,
    RIGHT_TASK_SUPERVISOR, /* see room/task.h */
    /* The rest hold only on the owner's machine, where they are exercised. */
    RIGHT_ASK_OWNER,    /* anyone */
    RIGHT_DRIVER,       /* the owner; with drive, a person or an agent that has no tasks */
    RIGHT_ACTING_AGENT, /* an agent with drive */
};

/* In the room, and its sandbox as a whole. */
bool authority_allows(const struct room *room, struct id member, enum right right);
/* On one shell. Nobody has a right on a shell that the room does not have. */
bool authority_allows_on(const struct room *room, struct id member, enum right right,
                         struct shell_id shell);
/* Whether it is ignored from a member who is muted, or may only watch. */
bool authority_is_speech(const struct frame *frame);
/* The right that its kind needs, on the shell that it would act on. */
bool authority_allows_frame(const struct room *room, struct id sender, const struct frame *frame);

/* Whether the agent has drive, and the asker has too or the agent's grant is open. Any member can
 * ask; the owner's answer is the one that counts. */
bool authority_may_task(const struct room *room, struct id asker, struct id agent);
