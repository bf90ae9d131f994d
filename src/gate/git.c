/* Git. Each subcommand is passed to the rule table as git-NAME; here is what a row cannot say. */
#include "gate/call.h"

#define DISCARDS "discards uncommitted changes with git %s"

/* git checkout takes a branch or a path in the same place. */
static bool looks_like_path(const char *word)
{
    const char *dot = strrchr(path_name(word), '.');

    if (text_has(word, GLOB "*") ||
        text_in(word, ". .. ./* ../* */ :/* src lib src/* README Makefile Dockerfile " WORKDIR "*"))
        return true;
    return dot && dot[1] >= 'a' && dot[1] <= 'z' && strcmp(dot, ".x") != 0;
}

static void judge_checkout(const struct call *git)
{
    if (git->before_dashes < git->operands.count || git->operands.count > 1 ||
        (!call_has(git, "-b -B") && looks_like_path(phrase_nth(git->operands, 0))))
        judge_hold(git->j, DISCARDS, "checkout");
}

static void run_script(const struct call *git, const char *script)
{
    if (script)
        walk_child_script(git->j, script, (struct phrase){0}, NULL);
}

/* An alias is a subcommand, or shell after a !. */
static void judge_git_alias(const struct call *git, const char *value)
{
    run_script(git, *value == '!' ? value + 1 : arena_printf(&git->j->arena, "git %s", value));
}

static void judge_git(struct call *call)
{
    struct judge *j = call->j;
    const char *verb = phrase_nth(call->operands, 0);
    struct call git = call_parse(
        j, arena_printf(&j->arena, "git-%s", verb), phrase_from(call->operands, 1),
        text_in(verb, "checkout") ? "-b -B --orphan" : "-m -e --exclude --exec --message", NULL);
    struct phrase settings = call_values(call, "-c");

    if (text_has(verb, UNCERTAIN))
        judge_hold(j, "runs a git command that cannot be known beforehand");
    for (size_t i = 0; i < settings.count; i++)
        if (text_in(settings.at[i], "alias.*=*"))
            judge_git_alias(&git, strchr(settings.at[i], '=') + 1);
    if (call_has(&git, "--help"))
        return;
    rules_judge(&git);
    if (text_in(verb, "checkout")) {
        judge_checkout(&git);
    } else if (text_in(verb, "rm") && !call_has(&git, "--cached -n --dry-run")) {
        for (size_t i = 0; i < git.operands.count; i++)
            path_remove(j, text_replace(j, git.operands.at[i], "*", GLOB));
    } else if (text_in(verb, "submodule bisect") &&
               text_in(phrase_nth(git.operands, 0), "foreach run")) {
        struct call inner = call_parse(j, verb, phrase_from(git.arguments, 1), "+", NULL);
        run_script(&git, phrase_join(j, inner.operands, " "));
    } else if (text_in(verb, "rebase")) {
        git = call_parse(j, git.name, git.arguments, "-x --exec", NULL);
        run_script(&git, call_value(&git, "-x --exec"));
    }
}

const struct command git_commands[] = {
    {"git", "+ -C -c --git-dir --work-tree --namespace", judge_git},
    {NULL},
};
