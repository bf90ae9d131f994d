/* commands.h: the table of slash commands, read for dispatch, help and completion. */
#pragma once
#include "client/feature.h"

/* Every row in the order of /help. `area` may be NULL. NULL past the end. */
const struct command *command_at(size_t index, const char **area);

/* `line` follows the slash. Finds the row that runs it, and what follows its name. */
enum err command_find(const char *line, const struct command **out, const char **args,
                      struct why *why);

/* Reads the line as its row declares, checks what the row needs, and calls its handler. */
enum err command_run(struct client *client, const char *line, struct why *why);
bool command_overtakes(const char *line);
/* For needs that depend on what was typed. `what` is for the error, as "/ai undo". */
enum err command_need(const struct client *client, unsigned needs, const char *what,
                      struct why *why);

/* Whether this word of the usage was typed, in any case of letters. */
bool operands_have(const struct operands *args, const char *choice);
/* ERR_USAGE, with the command's usage. */
enum err command_misused(const struct operands *args, struct why *why);
/* Whether `args` holds nothing but blanks. */
bool command_is_bare(const char *args);

/* An overview that fits 80x24, or with a `topic`, all about one command or area. The caller frees
 * it. */
enum err command_help(const char *topic, char **out, struct why *why);
