/* commands.h: the table of slash commands, read for dispatch, help and completion. */
#pragma once
#include "client/feature.h"

/* Every row in the order of /help. `area` may be NULL. NULL past the end. */
const struct command *command_at(size_t index, const char **area);

/* `line` follows the slash. Finds the row that runs it, and what follows its name. */
enum err command_find(const char *line, const struct command **out, const char **args,
                      struct why *why);

/* For a handler: ERR_USAGE, with the usage of the command called `name`. */
enum err command_misused(const char *name, struct why *why);
/* For a handler: takes the next word of *args as someone present. */
enum err command_take_member(const struct client *client, const char *name, const char **args,
                             const struct member **out, struct why *why);
/* Whether `args` holds nothing but blanks. */
bool command_is_bare(const char *args);
/* Whether they are these words alone, in any case of letters. */
bool command_is_word(const char *args, const char *words);

/* An overview that fits 80x24, or with a `topic`, all about one command or area. The caller frees
 * it. */
enum err command_help(const char *topic, char **out, struct why *why);
