/* agent.h: a member with a model behind it. It is silent unless asked, and executes nothing: its
 * tasks are steps that the sandbox's owner carries out. */
#pragma once
#include "agent/access.h"
#include "model/profile.h"
#include "room/room.h"
#include "room/task_programs.h"
#include "term/term.h"

#define AGENT_NAME "oracle"

struct agent;
struct event_base;

struct agent_options {
    const struct profile *profile; /* with its model named; it must outlive the agent */
    size_t window_lines, window_tokens;
    size_t recalled_lines; /* 0 for no recall */
    size_t embed_size;     /* dimensions kept of each vector; 0 for all */
    bool sees_screen;
    int turns, seconds; /* of one task */
    size_t output_max;
    long max_calls, max_tokens, task_tokens; /* 0 for no limit */
    struct access_options access;
    struct task_program program; /* its text must outlive the agent */

    void *context;
    const struct term *(*screen)(void *context); /* the shared one, or NULL */
    /* The one that the member watches; NULL until it has come. No member ends the need for it. */
    const struct term *(*screen_seen_by)(void *context, const struct id *member);
};

struct agent *agent_new(struct event_base *base, struct room *room,
                        const struct agent_options *options);
/* Before the room. */
void agent_free(struct agent *agent);
