/* project_commands.h: what others need of the /project feature. */
#pragma once
#include "client/client.h"

/* As /project, once this member has a sandbox that is ready. `checkout` is from
 * packer_find_checkout. */
void project_bring_when_ready(struct client *client, const char *checkout);
/* /ai diff and /ai undo. `agent` may be NULL. */
enum err project_review_task(struct client *client, bool is_undo, const struct id *agent,
                             struct why *why);
