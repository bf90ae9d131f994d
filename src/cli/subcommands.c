#include "cli/subcommands.h"

const struct subcommand *const subcommands[] = {
    &host_subcommand,    &join_subcommand,
    &share_subcommand,   &ls_subcommand,
    &attach_subcommand,  &stop_subcommand,
    &agent_subcommand,   &mcp_subcommand,
    &relay_subcommand,   &serve_subcommand,
    &connect_subcommand, &gate_subcommand,
    &doctor_subcommand,  NULL,
};
