#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'doctor' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand doctor_subcommand = {
    .name = "doctor",
    .operands = "",
    .summary = "say what works on this machine",
    .run = run,
};
