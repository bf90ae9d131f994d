/* packer.h: turns a checkout on this machine into git objects: its history, its index, and the
 * files that git does not ignore. The checkout is only read. */
#pragma once
#include "project/git.h"

struct packer;

struct checkout_facts {
    char *branch; /* the whole ref; empty for a detached head */
    char *commit; /* empty if there is none yet */
    char *staged_tree, *working_tree;
    bool has_uncommitted_work;
    bool lacks_history;      /* a partial clone, of which only the last commit is packed */
    size_t lfs_files;        /* which are packed as their pointers */
    struct words submodules; /* those that are checked out, from the top; not packed */
    size_t absent_submodules;
};

struct packer_events {
    /* Nothing is in the way. Call packer_send. The facts last as long as the packer. */
    void (*ready)(void *context, const struct checkout_facts *facts);
    /* What `take` in sandbox/git/project.sh reads. */
    void (*data)(void *context, struct span bytes);
    /* The last call. `failure` is NULL on success. */
    void (*done)(void *context, const char *failure);
};

/* Checks that `path` is the top of a checkout, and gives its full path, for the caller to free. */
enum err packer_find_checkout(const char *path, char **out, struct why *why);

/* `checkout` comes from packer_find_checkout. `events` must outlive it. */
struct packer *packer_start(struct event_base *base, const char *checkout,
                            const struct packer_events *events, void *context);
void packer_send(struct packer *packer);
void packer_pause(struct packer *packer, bool paused);
/* No more callbacks. The facts stay. */
void packer_stop(struct packer *packer);
/* At any time, also in `done`. Accepts NULL. */
void packer_free(struct packer *packer);
