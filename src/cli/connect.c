/* hackhouse connect: a member of a classic room, in place of hack-house's client. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/prompt.h"
#include "cli/settings.h"
#include "cli/visit_classic.h"

static const struct flag flags[] = {
    {"ca", "FILE", "also trust this CA's certificates for the relay"},
    {0},
};

/* With no name anywhere, a person is asked; an empty answer takes the login name. */
static enum err choose_name(struct visit *visit, struct why *why)
{
    const char *name = args_operand(visit->args, 2);
    char *answer = NULL;
    enum err err = ERR_OK;

    if (!name && !args_has(visit->args, "name") && isatty(STDIN_FILENO) &&
        !config_text(visit->config, &general_config, "name"))
        err = prompt_line("Your name: ", false, "no name; give it after PORT", &answer, why);
    if (!err)
        err = visit_name(visit, answer && *answer ? answer : name, false, why);
    free(answer);
    return err;
}

static int run(const struct args *args)
{
    struct visit visit = {0};
    struct why why;
    enum err err;

    if (!(err = visit_begin(&visit, args, &why)) && !(err = choose_name(&visit, &why)) &&
        !(err = visit_classic(&visit, NULL, true, &why)))
        err = visit_run(&visit, &why);
    return visit_end(&visit, err, &why);
}

const struct subcommand connect_subcommand = {
    .name = "connect",
    .operands = "HOST PORT [NAME]",
    .summary = "enter a classic room, on hack-house's relay or ours",
    .min_operands = 2,
    .max_operands = 3,
    .flags = {classic_flags, flags, member_flags, front_end_flags, lasting_flags},
    .run = run,
};
