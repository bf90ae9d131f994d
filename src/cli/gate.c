#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'gate' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand gate_subcommand = {
    .name = "gate",
    .operands = "",
    .summary = "say whether a shell plan needs a confirmation",
    .run = run,
};
