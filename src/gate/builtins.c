/* Builtins that change what the shell knows, or that send signals. */
#include "gate/call.h"

/* More processes than this, in one kill, is wholesale. */
#define KILLS_MAX 4

static void judge_cd(struct call *call)
{
    struct judge *j = call->j;
    const char *target = call->operands.count ? call->operands.at[0] : HOMEDIR;

    if (strcmp(target, "-") == 0 || strcmp(call->name, "popd") == 0)
        target = judge_get(j, "OLDPWD");
    target = path_resolve(j, target);
    judge_set(j, "OLDPWD", judge_get(j, "PWD"));
    judge_set(j, "PWD", target);
    call->output = "";
}

static void judge_declare(struct call *call)
{
    for (size_t i = 0; i < call->operands.count; i++)
        walk_assign(call->j, call->operands.at[i]);
}

static void judge_read(struct call *call)
{
    const char *array = call_value(call, "-a");
    const char *value = call_input_item(call);

    judge_set(call->j, array ? array : "REPLY", value);
    for (size_t i = 0; i < call->operands.count; i++)
        judge_set(call->j, call->operands.at[i], value);
    call->output = "";
}

static void judge_unset(struct call *call)
{
    for (size_t i = 0; i < call->operands.count; i++)
        judge_set(call->j, call->operands.at[i], "");
}

static void judge_set_builtin(struct call *call)
{
    if (call->operands.count && call->operands.at[0][0] != '+')
        walk_set_arguments(call->j, call->operands);
    call->output = "";
}

static void judge_shift(struct call *call)
{
    struct phrase arguments = {0};

    phrase_split(call->j, &arguments, judge_get(call->j, "@"), BREAK);
    if (!text_has(phrase_nth(arguments, 0), UNCERTAIN GLOB))
        walk_set_arguments(call->j, phrase_from(arguments, 1));
}

static void judge_eval(struct call *call)
{
    call->output = walk_script(call->j, phrase_join(call->j, call->arguments, " "), call->input);
}

static void judge_trap(struct call *call)
{
    if (call->operands.count > 1)
        walk_child_script(call->j, call->operands.at[0], (struct phrase){0}, NULL);
}

static void judge_alias(struct call *call)
{
    struct judge *j = call->j;

    for (size_t i = 0; i < call->operands.count; i++) {
        const char *word = call->operands.at[i], *equals = strchr(word, '=');
        if (!equals)
            continue;
        walk_child_script(j, equals + 1, (struct phrase){0}, NULL);
        judge_bind(j, &j->aliases, arena_text(&j->arena, word, (size_t)(equals - word)),
                   equals + 1);
    }
}

static void judge_kill(struct call *call)
{
    struct phrase targets = call->arguments;
    const char *first = phrase_nth(targets, 0), *signal = first + (*first == '-');

    if (text_in(first, "-s -n --signal")) {
        signal = phrase_nth(targets, 1);
        targets = phrase_from(targets, 2);
    } else if (*first == '-' && targets.count > 1) {
        targets = phrase_from(targets, 1);
    }
    if (*first == '-' && text_in(signal, "0 l L -list"))
        return;
    if (targets.count > KILLS_MAX)
        judge_hold(call->j, "kills processes wholesale");
    for (size_t i = 0; i < targets.count; i++) {
        const char *target = targets.at[i];
        if (text_in(target, "1 0" NUMBER))
            judge_hold(call->j, "kills the shell or the first process");
        if (text_has(target, MANY FETCHED STORED GLOB) ||
            (text_in(target, "0 -*") && strcmp(target, "--") != 0))
            judge_hold(call->j, "kills processes wholesale");
    }
}

static void print_nothing(struct call *call)
{
    call->output = "";
}

const struct command builtin_commands[] = {
    {"cd pushd popd", "", judge_cd},
    {CALL_DECLARERS, "", judge_declare},
    {"read", "-a -d -i -n -N -p -t -u", judge_read},
    {"mapfile readarray getopts", "-d -n -O -s -u", judge_read},
    {"unset", "", judge_unset},
    {"set", "+ -o", judge_set_builtin},
    {"shift", "", judge_shift},
    {"eval", "", judge_eval},
    {"trap", "+", judge_trap},
    {"alias", "", judge_alias},
    {"kill", "", judge_kill},
    {": true false test [", "", print_nothing},
    {NULL},
};
