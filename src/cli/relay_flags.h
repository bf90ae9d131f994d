/* relay_flags.h: the flags of every subcommand that runs a server: limits and trusted proxies. */
#pragma once
#include "cli/subcommand.h"
#include "relay/server.h"

extern const struct flag relay_server_flags[];
/* How many rooms, and how large, for a relay that has more than one. */
extern const struct flag relay_room_flags[];

/* Changes the limits that the flags name. The caller frees `options->trusted_proxies`. */
enum err relay_flags_read(const struct args *args, struct server_options *options, struct why *why);
