/* driver.h: what an engine supplies, and what machine.c lends it. Private to this folder.
 *
 * A driver gets a steward running, as a chain of steps that each name the next. Stopping a machine
 * cancels whichever step is under way. From then on every engine is the same. */
#pragma once
#include "base/process/collect.h"
#include "base/process/words.h"
#include "sandbox/engine/capabilities.h"
#include "sandbox/engine/machine.h"
#include "sandbox/engine/registration.h"
#include "sandbox/engine/steward_link.h"

#define ENGINE_ANSWER_MS 60000 /* for a command that only asks or removes */

typedef void machine_step(struct machine *machine);
typedef void machine_step_after(struct machine *machine, const struct collected *result);

struct driver {
    machine_step *start;
    /* Ends with machine_saved. Only with ENGINE_SNAPSHOTS. */
    void (*save)(struct machine *machine, const char *label);

    /* The rest is optional, and adds arguments to the engine's program. */
    void (*probe)(struct words *argv); /* succeeds if the engine works */
    void (*list_snapshots)(struct words *argv);
    /* The label in one line of that list, for the caller to free; or NULL. */
    char *(*snapshot_label)(const char *line);
    void (*remove_snapshot)(struct words *argv, const char *label);
    void (*list_sandboxes)(struct words *argv); /* a line each, that starts with its name */
    void (*remove)(struct words *argv, const char *name, bool kept);
    /* What a person types to get the files of one that is stopped, for the caller to free. */
    char *(*recovery)(const char *program, const char *name);
};

extern const struct driver container_driver, multipass_driver, bwrap_driver, local_driver;

enum machine_state {
    MACHINE_STARTING,
    MACHINE_READY,
    MACHINE_RESTARTING, /* in order to save */
    MACHINE_FAILED,
    MACHINE_STOPPING,
};

enum container_phase {
    PHASE_FINAL,
    PHASE_TRYING_CACHE, /* final too, if the cached copy is there */
    PHASE_BUILDING,
};

/* What was asked for and configured, fixed at the start. */
struct recipe {
    char *image, *snapshot, *shell, *home;
    char *goose;          /* the path of the copy to put inside, or NULL */
    struct buf script;    /* for provisioning; empty for none */
    struct words env;     /* for the engine's program */
    struct words command; /* as in machine_options */
    bool gui, wants_goose, offline, bwrap_network, is_command_only;
    long memory_mb, processes, cpus, disk_gb;
    struct capabilities capabilities;
};

enum err recipe_make(const struct engine *engine, const struct machine_options *options,
                     struct recipe *out, struct why *why);
void recipe_free(struct recipe *recipe);

struct machine_shell {
    struct machine *machine; /* NULL for a free slot */
    unsigned number;
    char account[MACHINE_ACCOUNT_SIZE];
    struct channel *channel;
    unsigned cols, rows; /* 0 once it has exited */
    uint64_t marked;     /* the group that is typing */
};

struct machine {
    struct event_base *base;
    const struct engine *engine;
    struct recipe recipe;
    struct machine_events events;
    void *context;
    enum machine_state state;

    char name[64];
    struct registration *registration;
    bool exists; /* the engine may hold something by that name */

    /* The step under way, and what follows it */
    struct collect *command;
    machine_step_after *after_command;
    struct event *timer;
    machine_step *after_timer;
    struct steward_link *steward_link;
    machine_step *after_hello, *after_detach;
    machine_step_after *after_refusal;
    struct script_run *script;

    /* How far a container's start has come */
    enum container_phase phase;
    char *image_id, *image_to_run, *cache_tag;
    bool pulled, committed, without_limits, without_network, keeps_rlimits;
    bool without_network_rights;

    bool incomplete;         /* a step of provisioning failed */
    struct collect *removal; /* of a snapshot */
    char *label_to_save;
    struct why trouble;    /* why saving failed */
    struct words left_out; /* of the last save */

    bool has_goose, has_desktop, shares_network;
    int64_t progress_due;
    struct machine_shell shells[MACHINE_SHELLS_MAX];
    struct question *questions;
    machine_done *saved;
    void *saved_arg;
    void (*stopped)(void *context);
    void *stopped_arg;
};

PRINTF(2, 3) void machine_say(struct machine *machine, const char *format, ...);
PRINTF(2, 3) void machine_warn(struct machine *machine, const char *format, ...);
PRINTF(2, 3) void machine_fail(struct machine *machine, const char *format, ...);
/* Fails with "WHAT: " and the engine's reason. */
void machine_fail_because(struct machine *machine, const char *what, const char *complaints);
/* Any callback may have stopped the machine. The steps below then do nothing. */
bool machine_is_over(const struct machine *machine);

/* Runs the engine's program. With no time-out, what it prints is shown as progress. */
void machine_run(struct machine *machine, const char *const *arguments, int64_t timeout,
                 machine_step_after *next);
/* Runs a command that starts the steward. `refused` may be NULL, to fail with the reason. */
void machine_attach(struct machine *machine, struct spawn spec, bool upload, machine_step *next,
                    machine_step_after *refused);
/* Adds the arguments of a /bin/sh that takes the steward from its input and runs it as root. */
void machine_add_bootstrap(const struct machine *machine, struct words *argv);
/* Ends the steward, and with it all that runs inside. */
void machine_detach(struct machine *machine, machine_step *next);

/* Runs the provisioning script and copies Goose in. A failure warns, and sets `incomplete`. */
void machine_provision(struct machine *machine, machine_step *next);
/* The last step of a start: the desktop if there is to be one, then machine_become_ready. */
void machine_finish_start(struct machine *machine);
void machine_become_ready(struct machine *machine);
void machine_saved(struct machine *machine, const char *failure);

/* Between machine.c and the files that serve it */
enum err machine_exec_now(struct machine *machine, const struct machine_exec *exec,
                          const struct channel_events *events, void *context, struct channel **out,
                          struct why *why);
/* Those that were running before a restart. */
enum err machine_reopen_shells(struct machine *machine, struct why *why);
void machine_forget_questions(struct machine *machine);
void script_run_free(struct script_run *run);
