/* work.h: an agent's present task, and the harnesses that can carry it out. */
#pragma once
#include "agent/private.h"

#define WORK_NO_TOOLS "My model cannot call tools"
/* Goose says this, and ends its turn as if all were well. */
#define GOOSE_AT_TURN_LIMIT "reached the maximum number of actions"
#define WORK_TURN_LIMIT "it reached the limit of %d turns"

struct work {
    struct agent *agent;
    struct brief brief; /* its text is the assignment's; its meaning is our own copy */
    struct recall_query *query;
    struct model_job *job;
    struct conversation conversation;
    struct buf shown; /* the reply or the output so far */

    struct native *native;
    struct program_turn *turn;
    struct gateway_server *gateway;
};

/* work.c. After the first three, the work may be gone. */

/* `text` is a line for the room, or NULL. */
void work_finish(struct work *work, bool succeeded, const char *text);
/* Starts over with the best harness left, and says why if `excuse` is not NULL. */
void work_step_down(struct work *work, const char *excuse);
/* Starts over with `goose run`. */
void work_fall_back_to_goose_run(struct work *work);
bool work_wants_goose(const struct agent *agent);
/* Serves the model to a program for the rest of the task, and says what that must know. */
struct step_model work_open_gateway(struct work *work);
void work_say(struct work *work, const char *text);
/* Sends the conversation to the code model, and previews its reply. */
void work_chat(struct work *work, const struct model_tool *offered, size_t count,
               void (*done)(void *work, enum err err, const struct why *why,
                            const struct model_reply *reply));
/* Why a reply cannot be acted on; NULL if it can. */
const char *work_fault_in(const struct model_reply *reply);
/* For a step's `output` event. */
void work_show_output(void *context, struct span so_far);

/* simple.c: one plan, typed into the shared shell. */
void simple_start(struct work *work);
void simple_take_reply(struct work *work, const char *reply);

/* native.c: our own loop of tool calls. */
void native_start(struct work *work);
void native_free(struct native *native);

/* program.c: a coding agent in the sandbox, which asks before each step. */
void program_hand_over(struct work *work);
/* Says and records what it had got to, before program_free. */
void program_cut_short(struct program_turn *turn, const char *reason);
void program_free(struct program_turn *turn);

/* goose.c: `goose run`, which asks for nothing. */
void goose_hand_over(struct work *work);
