/* task_messages.h: the four frames of a task. docs/protocol.md says which fields each op has.
 *
 * To make a frame, leave out what does not apply. What is parsed borrows from the frame: its text
 * is as the sender made it and never NULL, and an id that is absent is all zeros. A parser returns
 * false if the frame is of another kind, or lacks an id that it must have. */
#pragma once
#include "room/task.h"
#include "room/task_changes.h"

/* Anyone to the supervisor. */
struct task_request {
    enum {
        TASK_START,
        TASK_CONFIRM,
        TASK_CANCEL,
        TASK_REFUSE,
        TASK_REQUEST_UNKNOWN
    } op;
    struct id agent, task;
    const char *hash;
    struct span text;
};

/* The supervisor to an agent. An `end` with no task turns down a proposal. */
struct task_order {
    enum {
        ORDER_START,
        ORDER_HELD,
        ORDER_OUTPUT,
        ORDER_RESULT,
        ORDER_END,
        ORDER_UNKNOWN
    } op;
    struct id task, agent, asker;
    bool can_run, has_goose, runs_programs, clipped;
    int status;
    const char *reason; /* for the hold or the end, or why a step has no status */
    struct span bytes;
};

/* An agent to the supervisor. */
struct task_action {
    enum {
        ACTION_PROPOSE,
        ACTION_BEGIN,
        ACTION_STEP,
        ACTION_END,
        ACTION_NOTE,
        ACTION_UNKNOWN
    } op;
    struct id task;
    struct span bytes; /* a proposal, or the output of the failure that a note tells of */
    const char *harness, *text;
    int seconds; /* 0 means TASK_SECONDS */
    bool succeeded;
    struct step step; /* parsed, its numbers are in range; step_check does the rest */
};

enum task_state {
    TASK_STARTED,
    TASK_DONE,
    TASK_FAILED,
    TASK_STOPPED,
    TASK_STATE_UNKNOWN
};

/* The supervisor to the room, as `task`. */
struct task_news {
    enum {
        NEWS_STATE,
        NEWS_HELD,
        NEWS_NOTE,
        NEWS_UNKNOWN
    } op;
    struct id task, agent, asker;
    enum task_state state;
    const char *text; /* for NEWS_HELD, the reason */
    const char *harness, *hash, *output;
    bool failed, knows_changes, can_refuse;
    struct task_changes changes; /* whoever parses frees them */
    struct span commands;
};

const char *task_state_name(enum task_state state);

struct frame task_request_frame(const struct task_request *request);
struct frame task_order_frame(const struct task_order *order);
struct frame task_action_frame(const struct task_action *action);
struct frame task_news_frame(const struct task_news *news);

bool task_request_parse(const struct frame *frame, struct task_request *out);
bool task_order_parse(const struct frame *frame, struct task_order *out);
bool task_action_parse(const struct frame *frame, struct task_action *out);
bool task_news_parse(const struct frame *frame, struct task_news *out);
