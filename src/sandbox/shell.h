/* shell.h: a shell of our own sandbox: its terminal, emulator, size and paint. It outlives the
 * programs that run in it. NULL stands for a sandbox that is not ready. */
#pragma once
#include "sandbox/engine/machine.h"
#include "sandbox/screen_sender.h"

struct shell *shell_new(struct room *room, struct machine *machine, struct shell_id id,
                        struct term_size size);
void shell_free(struct shell *shell);

/* Starts its program: the first, or another after the last one exited. */
enum err shell_start(struct shell *shell, struct why *why);
bool shell_is_running(const struct shell *shell);
/* The caller has checked the authority. */
enum err shell_type(struct shell *shell, struct span keys, struct why *why);
void shell_resize(struct shell *shell, struct term_size size);
const struct term *shell_term(const struct shell *shell);

/* What the machine says of it. */
void shell_take_output(struct shell *shell, struct span bytes);
void shell_take_exit(struct shell *shell);
