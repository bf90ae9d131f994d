/* task.h: what the two sides of a task agree on. docs/protocol.md has the frames. */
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

/* The fields of the `task_action` that asks for `step`. */
json_t *step_fields(const struct step *step, struct id task);
/* The reverse. *out borrows from the frame, and has its numbers filled in and in range. */
enum err step_parse(const struct frame *frame, struct step *out, struct why *why);

/* Who runs this member's tasks, if it is an agent: the sandbox's owner; or, under an owner who
 * takes only keys, this member itself. False if the room has no sandbox. */
bool task_supervisor(const struct room *room, struct id *out);
/* Whether it is the second. */
bool task_is_self_kept(const struct room *room);
