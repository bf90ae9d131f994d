#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'host' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand host_subcommand = {
    .name = "host",
    .operands = "",
    .summary = "open a sealed room and enter it",
    .run = run,
};
