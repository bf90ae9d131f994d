/* classic_args.h: the address and password of a classic room, taken as hack-house takes them. */
#pragma once
#include "cli/subcommand.h"
#include "net/url.h"

#define PASSWORD_VARIABLE "CMD_CHAT_PASSWORD"
#define PASSWORD_FLAG                                                                              \
    {                                                                                              \
        "password", "TEXT", "the room's password ($" PASSWORD_VARIABLE ", or asked for)", 'p'      \
    }

/* From the first two operands, HOST and PORT. Only a relay may give port 0. */
enum err classic_args_address(const struct args *args, bool is_relay, struct url *out,
                              struct why *why);
/* From --password, the environment or, if `may_ask`, standard input. It is then blanked in the
 * first two, to keep it from `ps` and from child processes. The caller frees *out. */
enum err classic_args_password(const struct args *args, bool may_ask, char **out, struct why *why);
/* The command line that enters the room at `url`, for the caller to free. */
char *classic_args_command(const struct url *url, bool insecure);
