/* private.h: what the parts of an agent share. */
#pragma once
#include "agent/agent.h"
#include "agent/assignment.h"
#include "agent/harness/dialogue.h"
#include "agent/ledger.h"
#include "agent/memory/recall.h"
#include "agent/request.h"
#include "agent/voice.h"
#include "model/model.h"

struct agent {
    struct event_base *base;
    struct room *room;
    struct agent_options options;
    struct model *model; /* for tasks: all that it is asked counts against the present one */
    struct model *answering_model;
    struct id answering_for;
    struct ledger *ledger;
    struct admission *admission;
    struct voice *voice;
    struct memory *memory;
    struct recall *recall;
    struct assignment *assignment;
    struct dialogue dialogue;

    struct question *questions; /* the first is being answered */
    struct work *work;          /* the present task */
    bool lacks_tools;           /* the code model is known not to call any */
    bool has_called_tools;
    int tasks_without_calls;
    char *task_reply;  /* the last one said, to be known again when it comes back */
    char *last_excuse; /* for not using the harness that was asked for */
};

/* The model for tasks. */
const char *agent_code_model(const struct agent *agent);
/* The one that it would like: native, simple, or its program's name. */
const char *agent_harness(const struct agent *agent);
/* NULL if there is none, or if the agent is not to see it. */
const struct term *agent_screen(const struct agent *agent);

/* admission.c: every question and task comes in here. */

extern const struct assignment_events admission_assignment_events;
struct admission *admission_new(struct agent *agent);
void admission_free(struct admission *admission);
void admission_take_question(struct admission *admission, struct id asker, enum request_kind kind,
                             const char *text);

/* questions.c: what is answered in words, one at a time. */

void questions_add(struct agent *agent, struct id asker, enum request_kind kind, const char *text);
/* Drops those that this member may stop. */
void questions_cancel(struct agent *agent, const struct member *by);
/* Drops those of the askers that `is_out` picks, without a word. */
void questions_drop(struct agent *agent, bool (*is_out)(const void *context, struct id asker),
                    const void *context);
void questions_free(struct agent *agent);

/* prompt.c */

enum purpose {
    PURPOSE_ANSWER,
    PURPOSE_ADVICE,
    /* These can act, so they hold only lines of people who may task the agent. */
    PURPOSE_PLAN,
    PURPOSE_TOOLS,
};

struct brief {
    enum purpose purpose;
    struct id asker;
    const char *text;
    struct vector meaning;     /* of the text; may be empty */
    const char *files;         /* what the folder holds, or NULL */
    const struct term *screen; /* NULL for the one that the agent watches */
};

void prompt_write(const struct agent *agent, const struct brief *brief, struct conversation *out);
/* Whether the chat holds this member's /ai line for that task. A line serves once. */
bool prompt_take_request(struct agent *agent, struct id asker, const char *text);
/* For a harness that has a prompt of its own: only what the agent knows. The caller frees it. */
char *prompt_background(const struct agent *agent, const struct brief *brief);

/* harness/work.c */

extern const struct assignment_events work_assignment_events;
void work_free(struct work *work);
