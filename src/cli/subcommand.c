#include "cli/subcommand.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define HELP_COLUMN 26

struct given {
    const struct flag *flag; /* NULL for an operand */
    const char *value;
};

struct args {
    struct given *given;
    int count;
};

static const struct flag help_flag[] = {{"help", NULL, "show this help", 'h'}, {0}};

const struct flag *subcommand_flag_at(const struct subcommand *command, int index)
{
    for (int group = 0; group < FLAG_GROUPS_MAX && command->flags[group]; group++) {
        for (const struct flag *flag = command->flags[group]; flag->name; flag++) {
            if (index-- == 0)
                return flag;
        }
    }
    return index == 0 ? help_flag : NULL;
}

static enum err find_flag(const struct subcommand *command, const char *word,
                          const struct flag **out, struct why *why)
{
    bool is_long = word[1] == '-';
    char *name = xstrndup(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
    const struct flag *near = NULL;

    for (int i = 0; (*out = subcommand_flag_at(command, i)); i++) {
        if (is_long ? strcmp(name, (*out)->name) == 0 : word[1] == (*out)->letter && !word[2])
            break;
        if (!near && text_distance(name, (*out)->name) <= strlen(name) / 3)
            near = *out;
    }
    if (!*out && near)
        why_write(why, "unknown flag %s%s; did you mean --%s?", is_long ? "--" : "-", name,
                  near->name);
    else if (!*out)
        why_write(why, "unknown flag %s%s; see 'hackhouse %s --help'", is_long ? "--" : "-", name,
                  command->name);
    free(name);
    return *out ? ERR_OK : ERR_USAGE;
}

static enum err take_flag(const struct subcommand *command, char **argv, int *at,
                          struct given *given, struct why *why)
{
    const char *equals = strchr(argv[*at], '=');
    enum err err = find_flag(command, argv[*at], &given->flag, why);

    if (err)
        return err;
    const struct flag *flag = given->flag;
    if (!flag->value && equals)
        return fail_with(why, ERR_USAGE, "--%s takes no value", flag->name);
    given->value = !flag->value ? "" : equals ? equals + 1 : argv[++*at];
    if (!given->value)
        return fail_with(why, ERR_USAGE, "--%s needs a value: --%s %s", flag->name, flag->name,
                         flag->value);
    return ERR_OK;
}

enum err args_parse(const struct subcommand *command, int argc, char **argv, struct args **out,
                    struct why *why)
{
    struct args *args = xcalloc(1, sizeof *args);
    bool only_operands = false;
    int operands = 0;
    enum err err = ERR_OK;

    args->given = xcalloc((size_t)argc, sizeof *args->given);
    for (int at = 0; at < argc && !err; at++) {
        if (!only_operands && strcmp(argv[at], "--") == 0) {
            only_operands = true;
        } else if (!only_operands && argv[at][0] == '-' && argv[at][1]) {
            err = take_flag(command, argv, &at, &args->given[args->count++], why);
        } else {
            args->given[args->count++].value = argv[at];
            operands++;
        }
    }
    if (!err && !args_has(args, "help") &&
        (operands < command->min_operands || operands > command->max_operands))
        err = fail_with(why, ERR_USAGE, "too %s arguments; usage: hackhouse %s [FLAGS] %s",
                        operands < command->min_operands ? "few" : "many", command->name,
                        command->operands);
    if (err)
        args_free(args);
    *out = err ? NULL : args;
    return err;
}

void args_free(struct args *args)
{
    if (args)
        free(args->given);
    free(args);
}

const char *args_nth(const struct args *args, const char *name, int n)
{
    for (int i = 0; i < args->count; i++) {
        const struct flag *flag = args->given[i].flag;
        bool matches = name ? flag && strcmp(flag->name, name) == 0 : !flag;
        if (matches && n-- == 0)
            return args->given[i].value;
    }
    return NULL;
}

const char *args_operand(const struct args *args, int n)
{
    return args_nth(args, NULL, n);
}

bool args_has(const struct args *args, const char *name)
{
    return args_nth(args, name, 0) != NULL;
}

const char *args_text(const struct args *args, const char *name, const char *fallback)
{
    const char *value;

    for (int n = 0; (value = args_nth(args, name, n)); n++)
        fallback = value;
    return fallback;
}

enum err args_number(const struct args *args, const char *name, uint64_t min, uint64_t max,
                     uint64_t *out, struct why *why)
{
    const char *text = args_text(args, name, NULL);

    if (text && !text_to_number(text, min, max, out))
        return fail_with(why, ERR_USAGE, "--%s takes a whole number from %ju to %ju, not '%s'",
                         name, (uintmax_t)min, (uintmax_t)max, text);
    return ERR_OK;
}

void subcommand_print_help(const struct subcommand *command, FILE *out)
{
    const struct flag *flag;

    fprintf(out, "usage: hackhouse %s [FLAGS]%s%s\n\n%s\n\n", command->name,
            *command->operands ? " " : "", command->operands, command->summary);
    for (int i = 0; (flag = subcommand_flag_at(command, i)); i++) {
        int width = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "  ");
        width += fprintf(out, "--%s %s", flag->name, flag->value ? flag->value : "");
        if (width >= HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
}

int subcommand_fail(enum err err, const struct why *why)
{
    fprintf(stderr, "hackhouse: %s\n", why->text);
    return err == ERR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
