/* owner.h: running the room's sandbox on this machine: its lifetime, and its shells.
 * Every member has one, idle until it summons a sandbox. */
#pragma once
#include "sandbox/shell_set.h"

struct owner;

struct owner *owner_new(struct event_base *base, struct room *room, struct term_size size);
/* Stop it first, and wait until it is idle. */
void owner_free(struct owner *owner);

/* ERR_INCOMPLETE if it soon may. */
enum err owner_may_start(const struct owner *owner, struct why *why);
enum err owner_start(struct owner *owner, const struct engine *engine,
                     const struct machine_options *options, struct why *why);
/* Tells `exited` when the first shell's program ends, in place of telling the room how to start
 * another. NULL undoes that. */
void owner_watch_exit(struct owner *owner, void (*exited)(void *context, int status),
                      void *context);
/* The room's `sandbox_changed` hooks run first, while the machine and its channels still exist,
 * and with owner_machine already NULL. The room hears "stopped" once everything is gone. */
void owner_stop(struct owner *owner);
/* Whether there is no machine, not even one that is still stopping. */
bool owner_is_idle(const struct owner *owner);

struct event_base *owner_base(const struct owner *owner);
struct room *owner_room(const struct owner *owner);
/* The machine, from owner_start until owner_stop; otherwise NULL. */
struct machine *owner_machine(const struct owner *owner);
/* From when the machine is ready until owner_stop; otherwise NULL. */
struct shell_set *owner_shells(const struct owner *owner);
/* The first of them. */
struct shell *owner_shell(const struct owner *owner);
/* The shell that the member watches, if they drive it; otherwise their own, or the first. */
unsigned owner_shell_used_by(const struct owner *owner, struct id member);
/* For the shells that follow the owner's window, in a later sandbox too. */
void owner_resize(struct owner *owner, struct term_size size);

/* Until owner_resize, those shells fit their drivers' windows, or failing that their watchers'. */
void owner_have_no_window(struct owner *owner);

/* Tells a member, perhaps this one, why the owner did not do what they asked. */
void owner_refuse(struct owner *owner, struct id member, const char *reason);
