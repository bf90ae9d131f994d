/* accounts.h: keeps the sudoers entries of our sandbox in step with the room's grants, however
 * those change. */
#pragma once
#include "client/feature.h"

struct accounts;

struct accounts *accounts_new(struct client *client);
void accounts_free(struct accounts *accounts);
/* Writes everything again, for a sandbox that has restarted. */
void accounts_rewrite(struct accounts *accounts);

/* /sudo and /unsudo */
command_handler accounts_give_sudo, accounts_take_sudo;
