/* assignment.h: an agent member's side of a task, with no model in it. The owner orders one task at
 * a time, passes each step through the gate, holds it for a confirmation if it must, shows it to
 * the room and runs it. The order of things:
 *
 *     `ordered`, assignment_begin, then assignment_do and its `done` any number of times, then
 * assignment_end
 *
 * `ended` may cut in at any point. Callbacks never run from inside these calls, and may make any of
 * them but assignment_free. */
#pragma once
#include "room/room.h"
#include "room/task.h"

struct assignment;

struct assignment_task {
    struct id id;
    struct id asker; /* this member, after assignment_propose */
    const char *text;
    bool can_run;       /* steps other than STEP_TYPE and STEP_GOOSE work */
    bool has_goose;     /* STEP_GOOSE works */
    bool runs_programs; /* STEP_PROGRAM, STEP_TOOL, `only_asks` and assignment_note work */
};

struct assignment_events {
    /* Answer with assignment_begin, or assignment_end to decline. */
    void (*ordered)(void *context, const struct assignment_task *task);
    /* The task is over without assignment_end, and its step's `done` will not come: it was
     * cancelled, revoked or out of time, a confirmation lapsed, or the owner was lost. A proposal
     * that was refused or dropped ends here too. `reason` is safe to print. */
    void (*ended)(void *context, const char *reason);
    /* Optional: a task is over, in whichever way. It alone may run from inside these calls, and may
     * make none of them. */
    void (*closed)(void *context, const char *outcome);
};

/* `events` must outlive it. Free it before the room. */
struct assignment *assignment_new(struct room *room, const struct assignment_events *events,
                                  void *context);
void assignment_free(struct assignment *assignment);

/* The present task, until it ends; otherwise NULL. */
const struct assignment_task *assignment_task(const struct assignment *assignment);

/* Asks for a task that nobody gave: `ordered` follows, after any that wait. It needs drive, and
 * only the owner can confirm its steps. */
enum err assignment_propose(struct assignment *assignment, const char *text, struct why *why);
/* Tells the room that the task has started. Called again, it only changes the harness's name.
 * Waiting for a confirmation does not count against `seconds`; 0 means TASK_SECONDS. The limit is
 * kept here too, whatever the owner does. */
void assignment_begin(struct assignment *assignment, const char *harness, int seconds);
/* Drops a step that is under way. After a failure the owner kills what the task started; after a
 * success that lives on, until the agent is revoked. `text` is a line for the room, or NULL. */
void assignment_end(struct assignment *assignment, bool succeeded, const char *text);
/* Ends it as failed, and runs `ended` at once. Not from inside a callback. */
void assignment_give_up(struct assignment *assignment, const char *reason);
/* The task is at work, whatever the owner has said of a confirmation. */
void assignment_resume_clock(struct assignment *assignment);
/* A line for the room about what a program did. The end of `output` is shown with a failure. */
void assignment_note(struct assignment *assignment, bool succeeded, const char *text,
                     struct span output);

struct step_result {
    const char *failure; /* why it did not run to its end, safe to print; or NULL */
    int status;          /* the exit status; always 0 for STEP_TYPE */
    struct span output;  /* raw bytes, standard error included; empty for STEP_TYPE */
    bool clipped;        /* its middle is left out, with a mark */
};

/* All but `done` may be NULL. */
struct step_events {
    void (*held)(void *context, const char *reason);
    /* All of it so far, clipped as in the result; twice a second at most. */
    void (*output)(void *context, struct span so_far);
    void (*done)(void *context, const struct step_result *result);
};

/* One step at a time. `step` is copied; `events` must outlive it. */
enum err assignment_do(struct assignment *assignment, const struct step *step,
                       const struct step_events *events, void *context, struct why *why);
