/* unpacker.h: takes a pack that came from a sandbox into a checkout on this machine, under git's
 * object checks, and points a branch at it. Nothing else in the checkout changes. A folder that is
 * missing or empty becomes a new checkout. */
#pragma once
#include "project/git.h"
#include "project/header.h"

struct unpacker;

enum branch_outcome {
    BRANCH_MADE,
    BRANCH_MOVED,
    BRANCH_UNCHANGED,
};

struct unpacked {
    const char *checkout, *branch;
    enum branch_outcome outcome;
    bool is_new_checkout;
    bool is_renamed;        /* the branch that was asked for is checked out, or has other commits */
    const char *endangered; /* ignored files that a merge would overwrite, one a line; or NULL */
};

struct unpacker_events {
    /* The commits that need not be sent, one a line. The pack may be written from now on. */
    void (*has)(void *context, const char *commits);
    /* unpacker_is_full is false again. */
    void (*drained)(void *context);
    /* The last call. One of the two is NULL. */
    void (*done)(void *context, const struct unpacked *result, const char *failure);
};

/* `header`, `branch` and `events` must outlive it. */
enum err unpacker_start(struct event_base *base, const char *path, const struct header *header,
                        const char *branch, const struct unpacker_events *events, void *context,
                        struct unpacker **out, struct why *why);
void unpacker_write(struct unpacker *unpacker, struct span bytes);
bool unpacker_is_full(const struct unpacker *unpacker);
void unpacker_end(struct unpacker *unpacker);
/* At any time, also in `done`. Unless the branch was set, nothing is left behind. Accepts NULL. */
void unpacker_free(struct unpacker *unpacker);
