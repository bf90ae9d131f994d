#include "cli/subcommands.h"

static int run(const struct args *args UNUSED)
{
    fputs("hackhouse: 'mcp' is not built yet\n", stderr);
    return EXIT_FAILED;
}

const struct subcommand mcp_subcommand = {
    .name = "mcp",
    .operands = "",
    .summary = "enter a room for an MCP client",
    .run = run,
};
