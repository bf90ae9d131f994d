/* script.h: runs one function of a shell script of ours in the sandbox, as a shell's
 * account and in its folder, and keeps what it prints. */
#pragma once
#include "sandbox/owner.h"

struct script;

struct script_spec {
    struct span text;        /* defines functions, and runs nothing */
    const char *const *args; /* the function's name, then its arguments */
    size_t output_max;       /* more than this is dropped */
    int seconds;             /* then it is killed; 0 for no limit */
    unsigned shell;
};

struct script_events {
    /* May be NULL. As for a channel. */
    void (*drained)(void *context);
    /* The last call, also when the sandbox stops; the script is freed after it. `output` is
     * hostile. `failure` is NULL if the function succeeded, and otherwise what it wrote to standard
     * error, safe to print. */
    void (*done)(void *context, struct span output, const char *failure);
};

/* `events` must outlive it. */
enum err script_start(struct owner *owner, const struct script_spec *spec,
                      const struct script_events *events, void *context, struct script **out,
                      struct why *why);
/* Its standard input. */
struct channel *script_input(const struct script *script);
/* Kills it, with no more callbacks. Accepts NULL. */
void script_cancel(struct script *script);

/* For output too long to keep: the bare channel. If the function fails, the output ends with a NUL
 * and the cause. */
enum err script_open(struct owner *owner, const struct script_spec *spec, struct channel **out,
                     struct why *why);
