/* tools.h: what a model may do within a task, carried out as an assignment's steps. */
#pragma once
#include "agent/assignment.h"
#include "model/conversation.h"
#include "term/term.h"

#define TOOL_COUNT 5
#define TOOL_RUN_SECONDS 120

/* run, read, write, edit, and last screen, which alone needs no task. */
extern const struct model_tool tools[TOOL_COUNT];

/* Also by the names that models know from elsewhere, such as "bash". NULL if there is none. */
const struct model_tool *tool_find(const char *name);

struct tool_call {
    const char *name;
    const json_t *arguments;
    size_t output_max;         /* as in a step */
    const struct term *screen; /* the shared one, or NULL */
};

/* The first two may be NULL. */
struct tool_events {
    void (*held)(void *context, const char *reason);
    void (*output)(void *context, struct span so_far);
    /* What to tell the model, safe to print. The use is gone from the moment this is called. */
    void (*done)(void *context, const char *text, bool failed);
};

struct tool_use;

/* `done` comes from the loop, for a wrong name or argument too. `events` must outlive the use. */
struct event_base;
struct tool_use *tool_start(struct event_base *base, struct assignment *assignment,
                            const struct tool_call *call, const struct tool_events *events,
                            void *context);
/* For a use whose task has ended, or is about to, before `done`. Accepts NULL. */
void tool_drop(struct tool_use *use);
