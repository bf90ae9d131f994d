#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'agent' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand agent_subcommand = {
    .name = "agent",
    .operands = "",
    .summary = "enter a room as an AI agent",
    .run = run,
};
