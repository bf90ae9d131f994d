/* subcommands.h: every subcommand, each defined in the file of its name. */
#pragma once
#include "cli/subcommand.h"

extern const struct subcommand host_subcommand, join_subcommand, agent_subcommand, mcp_subcommand,
    relay_subcommand, serve_subcommand, connect_subcommand, gate_subcommand, doctor_subcommand;

/* In the order of --help; ends with NULL. */
extern const struct subcommand *const subcommands[];
