#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'join' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand join_subcommand = {
    .name = "join",
    .operands = "",
    .summary = "enter a sealed room",
    .run = run,
};
