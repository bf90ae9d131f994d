/* accounts.h: keeps the sudoers entries of our sandbox in step with the room's grants, however
 * those change. */
#pragma once
#include "client/client.h"

struct accounts;

struct accounts *accounts_new(struct client *client);
void accounts_free(struct accounts *accounts);
/* Writes everything again, for a sandbox that has restarted. */
void accounts_rewrite(struct accounts *accounts);

/* /sudo and /unsudo */
enum err accounts_give_sudo(struct client *client, const char *args, struct why *why);
enum err accounts_take_sudo(struct client *client, const char *args, struct why *why);
