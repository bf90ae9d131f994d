/* task.h: what the two sides of a task agree on. room/task_messages.h has the frames. */
#pragma once
#include "room/room.h"

#define TASK_TEXT_MAX 65536
#define TASK_SECONDS 300
#define TASK_SECONDS_MAX 86400
#define STEP_SCRIPT_MAX 65536
#define STEP_FILE_MAX ((size_t)512 * 1024)
#define STEP_PATH_MAX 4096
#define STEP_OUTPUT 16384
#define STEP_OUTPUT_MIN 256
#define TASK_TURNS 15
#define TASK_TURNS_MAX 1000
#define TASK_OUTPUT_MAX 65536 /* relayed to chat */
/* The stream service by which Goose reaches the agent's model. */
#define TASK_GATEWAY_SERVICE "gateway"

enum step_kind {
    STEP_TYPE,  /* `bytes` is shell, typed into the shared shell; done at the next prompt */
    STEP_RUN,   /* `bytes` is shell, run apart from the shared shell but in its folder */
    STEP_READ,  /* the file at `path` */
    STEP_WRITE, /* `bytes` to the file at `path`, whose folders are made */
    STEP_GOOSE, /* Goose, on the task's own text; `bytes` adds to its system prompt */
    STEP_UNKNOWN,
};

struct step {
    enum step_kind kind;
    struct span bytes;
    const char *path;
    size_t output_max; /* up to STEP_FILE_MAX; 0 means STEP_OUTPUT */
    int seconds;       /* a program is killed after this long; 0 for the task's limit alone */
    struct {
        const char *provider, *model;
        int turns, context_tokens;
    } goose;
};

/* For a step that was parsed. */
enum err step_check(const struct step *step, struct why *why);

/* hack-house has no tasks: its owner takes only keys, and its agent types them. These four
 * questions are all that follows from it. */

/* Who runs this member's tasks, if it is an agent: the sandbox's owner; or, under an owner who
 * takes only keys, this member itself. False if the room has no sandbox. */
bool task_supervisor(const struct room *room, struct id *out);
/* Whether this member is the supervisor of `agent`. */
bool task_is_ours_to_run(const struct room *room, struct id agent);
/* Whether it is an agent that reads every /ai line for itself, and types for whoever asks. */
bool task_agent_is_unsupervised(const struct member *member);
/* Whether `asker` gets no task frames, and must be told in chat. */
bool task_is_told_in_chat(const struct room *room, struct id asker);
