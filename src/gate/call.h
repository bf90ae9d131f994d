/* call.h: one command with its words expanded, and the tables that say what commands do. */
#pragma once
#include "gate/judge.h"

/* Builtins whose arguments are assignments. */
#define CALL_DECLARERS "export local declare typeset readonly"

struct call {
    struct judge *j;
    const char *name;        /* without its directory */
    struct phrase arguments; /* all that follows the name */
    struct phrase operands;
    struct phrase options, values; /* side by side; -rf is there as -r, -f and -rf */
    size_t before_dashes;          /* operands before --, or SIZE_MAX without one */
    const char *input;
    const char *output; /* unknown unless the handler says */
};

/* A table of commands ends with a row whose names are NULL. */
struct command {
    const char *names; /* as for text_in */
    /* The options that take a value. After a leading +, options end at the first operand. */
    const char *valued;
    void (*judge)(struct call *call);
};

extern const struct command builtin_commands[], wrapper_commands[], file_commands[],
    stream_commands[], interpreter_commands[], git_commands[], database_commands[],
    ruled_commands[];

/* Judges a program or builtin and its arguments. Returns what it would print. */
const char *call_judge(struct judge *j, struct phrase argv, const char *input);
struct call call_parse(struct judge *j, const char *name, struct phrase arguments,
                       const char *valued, const char *input);

/* Long options match when abbreviated, too. */
bool call_has(const struct call *call, const char *options);
/* The last value given to one of `options`, or NULL. */
const char *call_value(const struct call *call, const char *options);
/* What one line or word of its input may be. Lines from find keep their directory. */
const char *call_input_item(const struct call *call);
struct phrase call_values(const struct call *call, const char *options);

/* Holds the call if a row of the table in rules.c matches it. */
void rules_judge(const struct call *call);
/* For a program that no table describes. */
void unknown_program_judge(struct call *call);
/* Judges the file at `path` as a program, if the script wrote it. Its #! line picks the language.
 */
void interpreter_run_file(struct call *call, const char *path);
/* Judges source text in a language other than shell. */
void code_judge(struct judge *j, const char *language, const char *source);
