/* subcommand.h: a subcommand is one record. Its flags are described once, and that description
 * drives parsing and --help. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/err.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2
};

/* A list of flags ends with a row whose name is NULL. */
struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls its value; NULL for a switch */
    const char *help;
    char letter; /* the short form, if it has one */
};

struct args;

#define FLAG_GROUPS_MAX 10

struct subcommand {
    const char *name;
    const char *operands; /* as --help shows them */
    const char *summary;
    int min_operands, max_operands;
    const struct flag *flags[FLAG_GROUPS_MAX];
    int (*run)(const struct args *args); /* returns the exit status */
    bool calls_nobody;                   /* on the network, so it starts without libcurl */
};

/* Its flags in order, then --help; NULL past that. */
const struct flag *subcommand_flag_at(const struct subcommand *command, int index);

/* `argv` holds what follows the subcommand's name, and must outlive *out. */
enum err args_parse(const struct subcommand *command, int argc, char **argv, struct args **out,
                    struct why *why);
void args_free(struct args *args);

bool args_has(const struct args *args, const char *name);
/* The last value given, or `fallback`. */
const char *args_text(const struct args *args, const char *name, const char *fallback);
/* The value of the flag's nth use, from 0; NULL past the last. */
const char *args_nth(const struct args *args, const char *name, int n);
/* Leaves *out alone when the flag is absent. ERR_USAGE unless it is a number in min..max. */
enum err args_number(const struct args *args, const char *name, uint64_t min, uint64_t max,
                     uint64_t *out, struct why *why);
/* NULL past the last. */
const char *args_operand(const struct args *args, int n);

void subcommand_print_help(const struct subcommand *command, FILE *out);
/* Prints the one line of a failure, and returns its exit status: 2 for ERR_USAGE, otherwise 1. */
int subcommand_fail(enum err err, const struct why *why);
