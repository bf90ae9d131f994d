/* task.h: what the two sides of a task agree on. room/task_messages.h has the frames. */
#pragma once
#include "room/room.h"

#define TASK_TEXT_MAX 65536
#define TASK_SECONDS 300 /* if the agent names no limit */
#define TASK_SECONDS_DEFAULT 1800
#define TASK_SECONDS_MAX 86400
#define STEP_SCRIPT_MAX 65536
#define STEP_FILE_MAX ((size_t)512 * 1024)
#define STEP_PATH_MAX 4096
#define STEP_OUTPUT 16384
#define STEP_OUTPUT_MIN 256
#define TASK_TURNS 100
#define TASK_TURNS_MAX 1000
#define TASK_OUTPUT_MAX 65536 /* relayed to chat */
/* The agent's stream services: a program's calls to the model, and its input and output. */
#define TASK_GATEWAY_SERVICE "gateway"
#define TASK_PROGRAM_SERVICE "program"

/* A first look at the folder. The owner knows this text, and tells the room of it in words.
 * Hidden files are left out, since they are where secrets are kept. A bare name could be taken for
 * one of find's actions. */
#define STEP_LOOK_SCRIPT                                                                           \
    "(ls -p; find ./* -mindepth 1 -maxdepth 2 -type f ! -path '*/.*' | cut -c3-) 2>/dev/null | "   \
    "head -n 30 | "                                                                                \
    "while read -r f; do echo \"$f\"; "                                                            \
    "[ -f \"$f\" ] && grep -Im3 '' -- \"$f\" | cut -c-80 | sed 's/^/  | /'; done; true"

enum step_kind {
    STEP_TYPE,  /* `bytes` is shell, typed into the shared shell; done at the next prompt */
    STEP_RUN,   /* `bytes` is shell, run apart from the shared shell but in its folder */
    STEP_READ,  /* the file at `path` */
    STEP_WRITE, /* `bytes` to the file at `path`, whose folders are made */
    STEP_GOOSE, /* Goose, on the task's own text; `bytes` adds to its system prompt */
    /* Starts the program that `path` names (room/task_programs.h), or with `bytes` that shell
     * command. It is done at once, and the program runs on beside later steps. */
    STEP_PROGRAM,
    STEP_TOOL, /* any other tool of a program: `path` is its kind, and `bytes` describes the call */
    STEP_UNKNOWN,
};

struct step_model {
    const char *provider, *name;
    int turns, context_tokens;
};

struct step {
    enum step_kind kind;
    struct span bytes;
    const char *path;
    size_t output_max;       /* up to STEP_FILE_MAX; 0 means STEP_OUTPUT */
    int seconds;             /* a program is killed after this long; 0 for the task's limit alone */
    struct step_model model; /* for STEP_GOOSE and STEP_PROGRAM */
    bool resumes;            /* the program keeps what it stored in its last task */
    bool installs;           /* the task's program, which is missing; such a step always waits */
    bool only_asks;          /* a program will do it itself, unless the step fails */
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
