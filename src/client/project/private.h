/* private.h: what the files of this folder share. While any of the three kinds of work is under
 * way, a script's later lines wait. */
#pragma once
#include "client/feature.h"
#include "sandbox/git/services.h"
#include "transfer/job.h"

/* A checkout of this machine that is in this member's sandbox. */
struct brought {
    struct brought *next;
    char *checkout, *folder; /* here, and there */
    bool had_commit, had_uncommitted_work;
};

struct projects {
    struct client *client;
    struct room *room;
    struct jobs *jobs;
    struct git_services *services;
    char *waiting; /* the checkout to bring in once the sandbox is ready */
    struct brought *brought;

    /* Each sets its own to NULL as it ends. */
    struct bring *bring;
    struct pull *pull;
    struct review *review;
};

/* bring.c: a checkout goes into this member's sandbox, then its submodules, then the shell. */
void bring_start(struct projects *projects, const char *checkout);
/* It may go on for a moment, to clear up inside. */
void bring_cancel(struct bring *bring, const char *reason);

/* pull.c: the work comes to a branch. With no `path`, of the checkout that it came from. */
enum err pull_start(struct projects *projects, const char *path, struct why *why);
void pull_cancel(struct pull *pull, const char *reason);

/* review.c: asks the owner for a diff, or to undo. Takes over `params`. */
enum err review_start(struct projects *projects, const char *service, json_t *params,
                      const char *subject, struct why *why);
void review_cancel(struct review *review);

/* project_commands.c: the owner's reason for ending a stream, in words that fit any release. */
const char *projects_explain(const char *reason);
void projects_report(struct projects *projects, const char *state, const char *path,
                     const char *branch);
