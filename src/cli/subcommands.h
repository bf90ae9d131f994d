/* subcommands.h: every subcommand, each defined in the file of its name. */
#pragma once
#include "cli/subcommand.h"

extern const struct subcommand host_subcommand, join_subcommand, share_subcommand, agent_subcommand,
    mcp_subcommand, relay_subcommand, serve_subcommand, connect_subcommand, gate_subcommand,
    doctor_subcommand;
/* In rooms.c. */
extern const struct subcommand ls_subcommand, attach_subcommand, stop_subcommand;
/* Says on standard error which rooms wait for a terminal. */
void subcommands_mention_rooms(void);

/* In the order of --help; ends with NULL. */
extern const struct subcommand *const subcommands[];
