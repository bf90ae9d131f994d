#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'serve' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand serve_subcommand = {
    .name = "serve",
    .operands = "",
    .summary = "serve a classic room",
    .run = run,
};
