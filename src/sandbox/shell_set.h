/* shell_set.h: the shells of our own sandbox. It opens, closes and sizes them as members ask, gives
 * them keys, and shares the owner's time between them. */
#pragma once
#include "sandbox/audience.h"
#include "sandbox/shell.h"

struct shell_set;

/* With the first shell, which the caller starts. `size` is that of the owner's window. */
struct shell_set *shell_set_new(struct room *room, struct machine *machine, struct id sandbox,
                                struct term_size size);
void shell_set_free(struct shell_set *set);

/* NULL if there is none, or no set. */
struct shell *shell_set_find(const struct shell_set *set, unsigned number);
struct audience *shell_set_audience(const struct shell_set *set);
/* As shell.h's functions of these names, for each. Both accept NULL. */
void shell_set_drop_lapsed_keys(struct shell_set *set);
void shell_set_end_reported_pastes(struct shell_set *set);
void shell_set_resize(struct shell_set *set, struct term_size size);
void shell_set_have_no_window(struct shell_set *set);
/* The member's own shell, which is opened if need be. It grants nothing. */
enum err shell_set_open_own(struct shell_set *set, const struct member *member, unsigned *number,
                            struct why *why);

void shell_set_take_output(struct shell_set *set, unsigned number, struct span bytes);
