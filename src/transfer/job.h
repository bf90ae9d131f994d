/* job.h: the transfers under way, as a person sees them: listed, with progress, and cancellable. */
#pragma once
#include "room/room.h"

struct event_base;

struct jobs {
    struct room *room;
    struct job *first;       /* the newest */
    struct remover *remover; /* for what a failed job has written */
    struct outcome *held;
};

void jobs_open(struct jobs *jobs, struct event_base *base, struct room *room);
/* Finishes any removal, however long that takes. */
void jobs_close(struct jobs *jobs);

/* Part of whatever does the work. Its holder sets the first group of fields. */
struct job {
    const char *name;
    struct id peer;
    uint64_t total; /* 0 if unknown */
    void *context;
    /* It must end the job, and may end others. */
    void (*cancel)(void *context, const char *reason);
    /* Optional. For a job that was named by its member, where `cancel` would end others. */
    void (*cancel_alone)(void *context, const char *reason);
    bool needs_sandbox; /* this member's own */

    const char *waits_for; /* NULL while it moves */
    int64_t busy_until;    /* how long a member at the end of its input stays for it */

    struct jobs *jobs;
    struct job *next;
    char *label;
    uint64_t key, done, per_second, measured_done;
    int64_t measured_at;
    bool is_shown;
};

PRINTF(3, 4) void job_start(struct jobs *jobs, struct job *job, const char *label, ...);
/* Does nothing unless it has started. */
void job_end(struct job *job);
/* Reports progress, a few times a second. */
void job_advance(struct job *job, uint64_t done);
void job_wait(struct job *job, const char *what, int64_t busy_until);

/* The `file` event. `failure` is NULL on success. A failure is told once the remover has finished,
 * so that whoever hears of it finds no part left. */
void jobs_report_outcome(struct jobs *jobs, bool is_sending, const char *path, const char *peer,
                         const char *failure);
bool jobs_are_busy(const struct jobs *jobs);

/* Whether `pattern`, as typed after /accept or /cancel, is this file's name, this member's, or
 * "FILE from MEMBER". An empty one, and "all", match everything. */
bool job_is_meant(const struct room *room, const char *pattern, const char *name, struct id peer);

/* What one word has been found to mean. Start from {0}. */
struct meanings {
    size_t count;
    struct id peer; /* of the first */
    bool differ;    /* they are not all one member's */
    struct buf choices;
};

void meanings_add(struct meanings *meanings, const struct room *room, const char *pattern,
                  const char *name, struct id peer);
/* Frees them. ERR_USAGE, with the choices, if the word leaves open whose file is meant. */
enum err meanings_settle(struct meanings *meanings, const char *pattern, struct why *why);

/* ERR_USAGE, with the choices, if `pattern` is one job's file and another's member. */
enum err jobs_check_meaning(const struct jobs *jobs, const char *pattern, struct why *why);
/* The newest that is meant, or with "all", every one. False if there is none. */
bool jobs_cancel(struct jobs *jobs, const char *pattern, const char *reason);
