/* machine.h: one running sandbox, whatever its engine. It knows nothing of the room.
 *
 * Nothing here blocks, and callbacks come from the loop, never from inside a call. Any callback may
 * be NULL, and may call anything here, machine_stop included. Event tables and options are copied.
 * Bytes from a sandbox are hostile; lines of text are already safe to print. Requests made before
 * `ready` or after `failed` are refused with ERR_OFFLINE, or ignored if they return nothing. */
#pragma once
#include "base/err.h"
#include "base/span.h"
#include "sandbox/engine/channel.h"
#include "sandbox/engine/engine.h"

struct config;
struct event_base;
struct machine;

/* Lifetime */

struct machine_options {
    const char *image;    /* NULL for the configured or default one */
    const char *snapshot; /* start from this label instead */
    bool gui;
    bool offline;
    const struct config *config; /* its [sandbox] section; may be NULL; read only at the start */
    const char *const *command;  /* `local` alone: what the first shell runs; NULL for a shell */
    bool is_command_only;        /* nothing else is run, not even once that has ended */
    const char *home; /* a folder of this machine to be the home, where there are no snapshots */
};

struct machine_events {
    void (*progress)(void *context, const char *line);
    void (*warning)(void *context, const char *line);
    void (*ready)(void *context);
    /* It could not start, or it has died. Channels have closed. Call machine_stop. */
    void (*failed)(void *context, const char *why);
    void (*shell_output)(void *context, unsigned shell, struct span bytes);
    void (*shell_exited)(void *context, unsigned shell, int status);
};

/* Fails at once for a missing engine, bad options or settings, or something the engine lacks. */
enum err machine_start(struct event_base *base, const struct engine *engine,
                       const struct machine_options *options, const struct machine_events *events,
                       void *context, struct machine **out, struct why *why);
/* The only way to free a machine, in any state. It ends all that runs there and removes it,
 * unless machine_is_kept. The machine and its channels must not be used again, and make no more
 * callbacks. Keep the loop running until `stopped`, which may be NULL. */
void machine_stop(struct machine *machine, void (*stopped)(void *context), void *context);

const struct engine *machine_engine(const struct machine *machine);
/* The engine's own name for it. */
const char *machine_name(const struct machine *machine);
bool machine_is_ready(const struct machine *machine);
bool machine_is_saving(const struct machine *machine);
bool machine_has_desktop(const struct machine *machine);
/* Whether its loopback is apart from this machine's. */
bool machine_has_own_network(const struct machine *machine);
/* Whether `goose` was on the sandbox's PATH when it became ready. */
bool machine_has_goose(const struct machine *machine);

/* The snapshot that it started from, or NULL. */
const char *machine_origin(const struct machine *machine);
/* The folder of this machine in which its home outlasts it, or NULL. */
const char *machine_kept_home(const struct machine *machine);
/* ERR_DENIED if it is for one command only. */
enum err machine_may_run_more(const struct machine *machine, struct why *why);

/* Shells, each named by a number that the caller chooses. The first is 0. */

#define MACHINE_SHELLS_MAX 64
#define MACHINE_SHELL_INPUT_MAX CHANNEL_QUEUE_MAX

/* After `ready`, and again after `shell_exited` for another with the files intact. With an account
 * it starts in that account's home; with NULL, as the shared account in the first shell's folder.
 */
enum err machine_shell_open(struct machine *machine, unsigned shell, const char *account,
                            unsigned cols, unsigned rows, struct why *why);
/* Hangs up on it, with no `shell_exited`, and forgets it. */
void machine_shell_close(struct machine *machine, unsigned shell);
/* ERR_LIMIT, and nothing is typed, past MACHINE_SHELL_INPUT_MAX unread bytes. */
enum err machine_shell_write(struct machine *machine, unsigned shell, struct span keys);
/* Drops all input that the shell has not read, unless that is within the newest `spared` bytes.
 * `answer` may be NULL, and is told whether there was any. */
void machine_shell_drop_input(struct machine *machine, unsigned shell, uint64_t spared,
                              void (*answer)(void *context, bool dropped), void *context);
void machine_shell_resize(struct machine *machine, unsigned shell, unsigned cols, unsigned rows);
/* While it is paused its output waits, and soon the program that writes it does too. */
void machine_shell_pause(struct machine *machine, unsigned shell, bool paused);

/* Whether the shell has read all that was typed before this call and waits with no foreground
 * job. Cheap enough to poll on every engine. Answered once, unless cancelled by its `context`. */
void machine_shell_ask(struct machine *machine, unsigned shell,
                       void (*answer)(void *context, bool at_prompt), void *context);
void machine_shell_cancel_ask(struct machine *machine, void *context);

/* Groups: a number other than 0, chosen by the caller, that names the processes of one task. */

/* From now on, what the shell starts belongs to `group`; older jobs do not. */
void machine_shell_mark(struct machine *machine, unsigned shell, uint64_t group);
/* Ends that span: what the shell has started stays in the group, and later jobs do not join. */
void machine_shell_unmark(struct machine *machine, uint64_t group);
/* Kills the group's processes inside the sandbox: background, setsid and sudo children too, and
 * those of execs that have returned. If the group's mark still stands, the shell's unread input is
 * dropped and its command line interrupted. The shell itself lives. */
void machine_kill_group(struct machine *machine, uint64_t group);

/* Accounts */

#define MACHINE_ACCOUNT_SIZE 33

/* A safe Unix name for any member name. Two ids get two names, even if the members share one.
 * It stays the same when the room adds #SUFFIX to a name. The account is made when it first runs a
 * program or is given sudo. */
void machine_account_name(const char *member, struct span id, char out[MACHINE_ACCOUNT_SIZE]);

/* `failure` is NULL on success. Not called after machine_stop. */
typedef void machine_done(void *context, const char *failure);

enum sudo_reach {
    SUDO_NONE,
    SUDO_SHARED, /* the shared shell's account has it too, while any has this: tell the room so */
    SUDO_ALONE,
};

enum err machine_set_sudo(struct machine *machine, const char *account, enum sudo_reach reach,
                          machine_done *done, void *context, struct why *why);

/* Programs and ports */

#define MACHINE_EXEC_MAX ((size_t)1 << 20) /* arguments and environment together */
#define MACHINE_DESKTOP_PORT 5901          /* raw VNC with no password, for machine_connect */

struct machine_exec {
    const char *account; /* made if need be; NULL for the shell's */
    const char *const *argv;
    const char *const *env; /* NAME=VALUE on top of the sandbox's own; may be NULL */
    uint64_t group;         /* 0 for none */
    unsigned shell;
};

/* Runs a program in the shell's present folder. The channel is its standard input, and its
 * standard output and error together. */
enum err machine_exec(struct machine *machine, const struct machine_exec *exec,
                      const struct channel_events *events, void *context, struct channel **out,
                      struct why *why);
/* Connects to a loopback port inside. It may be written to at once; a refusal comes as `closed`. */
enum err machine_connect(struct machine *machine, unsigned port,
                         const struct channel_events *events, void *context, struct channel **out,
                         struct why *why);
/* Listens on a free loopback port inside, with `listening` and `accepted`, until channel_close. */
enum err machine_listen(struct machine *machine, const struct channel_events *events, void *context,
                        struct channel **out, struct why *why);

/* Snapshots. To load one, start a machine from it; survey.h lists them. */

enum err machine_save(struct machine *machine, const char *label, machine_done *done, void *context,
                      struct why *why);
/* In the background, if the engine can. One at a time; a failure leaves it there. */
void machine_remove_snapshot(struct machine *machine, const char *label);
/* The folders that the last save could not hold. The list ends with NULL. */
const char *const *machine_left_out(const struct machine *machine);
/* From the start of a save until one succeeds, the files outlast machine_stop, and this process. */
bool machine_is_kept(const struct machine *machine);
/* Makes it so. Only with ENGINE_SNAPSHOTS. */
void machine_keep(struct machine *machine);
