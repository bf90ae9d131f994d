/* git.h: runs the user's own git in one folder of this machine, one command at a time. No hook
 * runs, and it reaches no other repository. */
#pragma once
#include "base/process/process.h"
#include "base/process/words.h"

struct git;

/* `output` has no final newline. `failure` is NULL on success, and otherwise what git said, safe to
 * print. It may run the next command, or free the git. */
typedef void git_done(void *context, const char *output, const char *failure);

/* All but `done` may be NULL. */
struct git_events {
    /* Takes the output as it comes, in place of `done`. */
    void (*output)(void *context, struct span bytes);
    /* With this, the input stays open for git_process. */
    void (*drained)(void *context);
    git_done *done;
};

struct git *git_new(struct event_base *base, const char *folder, void *context);
/* Kills what runs. Accepts NULL. */
void git_free(struct git *git);

/* NAME=VALUE, for every later command. */
PRINTF(2, 3) void git_set_env(struct git *git, const char *format, ...);
/* `args` follow the word git. `done` comes from the loop. */
void git_run(struct git *git, const char *const *args, git_done *done);
void git_start(struct git *git, const char *const *args, const struct git_events *events);
/* The same for a program other than git. */
void git_start_other(struct git *git, const char *const *argv, const struct git_events *events);
/* The command that runs; NULL if it could not start. */
struct process *git_process(const struct git *git);

/* Whether it is an object's full name, by either hash. */
bool git_is_object_id(struct span text);
/* The hash that gives names as long as this one. */
const char *git_object_format(const char *id);
