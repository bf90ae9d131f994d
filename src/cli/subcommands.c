#include "cli/subcommands.h"

const struct subcommand *const subcommands[] = {
    &host_subcommand,    &join_subcommand,
    &agent_subcommand,   &mcp_subcommand,
    &relay_subcommand,   &serve_subcommand,
    &connect_subcommand, &gate_subcommand,
    &doctor_subcommand,  NULL,
};
