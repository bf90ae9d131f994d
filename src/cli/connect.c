#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'connect' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand connect_subcommand = {
    .name = "connect",
    .operands = "",
    .summary = "enter a classic room",
    .run = run,
};
