#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'relay' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand relay_subcommand = {
    .name = "relay",
    .operands = "",
    .summary = "serve sealed rooms",
    .run = run,
};
