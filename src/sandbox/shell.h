/* shell.h: a shell of our own sandbox: its terminal, emulator, size and paint. It outlives the
 * programs that run in it. NULL stands for a sandbox that is not ready. */
#pragma once
#include "room/custody.h"
#include "sandbox/engine/machine.h"
#include "sandbox/screen_sender.h"

/* A person's own runs as that person's account, where the engine has accounts. */
struct shell *shell_new(struct room *room, struct machine *machine, struct id sandbox,
                        const struct shell_entry *entry, struct term_size size);
void shell_free(struct shell *shell);

/* Starts its program: the first, or another after the last one exited. */
enum err shell_start(struct shell *shell, struct why *why);
bool shell_is_running(const struct shell *shell);
/* The caller has checked the authority. */
enum err shell_type(struct shell *shell, struct span keys, struct why *why);
/* The same for a member, who then gets what programs copy. */
enum err shell_type_for(struct shell *shell, const struct id *member, struct span keys,
                        struct why *why);
/* Drops the unread keys of those without drive, even if they have left. For those who are present
 * that happens by itself. */
void shell_drop_lapsed_keys(struct shell *shell);
/* Replaces its program, if the owner has been told that it runs a paste of someone without drive,
 * and it still does. */
void shell_end_reported_paste(struct shell *shell);
void shell_set_colors(struct shell *shell, const struct screen_colors *colors);
void shell_resize(struct shell *shell, struct term_size size);
void shell_set_watchers(struct shell *shell, const struct id *members, size_t count);
void shell_set_size_rule(struct shell *shell, enum size_rule rule);
const struct shell_entry *shell_entry(const struct shell *shell);
const struct term *shell_term(const struct shell *shell);

/* What the machine says of it. */
void shell_take_output(struct shell *shell, struct span bytes);
void shell_take_exit(struct shell *shell);
