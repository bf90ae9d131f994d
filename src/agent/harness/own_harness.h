/* own_harness.h: the state of the two harnesses that are ours. A task can pass from `native` to
 * `simple` midway, so they share one record, which native_free ends. */
#pragma once
#include "agent/harness/work.h"

struct native {
    int turns;
    bool has_called;
    const struct model_call *calls; /* the conversation's own, until it is next sent */
    size_t calls_left;
    struct tool_use *use;
    char *last_call, *last_result;
    int repeats;

    char *words; /* what the model said in place of a first call */
    int retries;
    char *failed_plan, *plan;
    struct why failure; /* of the failed plan */
    char mark[32];      /* precedes the plan's exit status on the screen */
    struct event *status_timer;
    int status_polls;
};

/* Whether a reply has a shell block, fit to type or not. */
bool simple_sees_plan(const char *text);
/* Starts over without tools. Any `words` stand if the model then has no plan either. */
void simple_start_instead(struct work *work, const char *words);
