/* installer.h: /sbx ENGINE install. It shows the commands, waits for /sbx yes, and runs them on the
 * member's own terminal, so that sudo's prompt and the password never pass through hackhouse. */
#pragma once
#include "client/client.h"
#include "sandbox/engine/engine.h"

struct installer;

struct installer *installer_new(struct client *client);
void installer_free(struct installer *installer);

enum err installer_offer(struct installer *installer, const struct engine *engine, struct why *why);
/* Runs what was last offered, once. */
enum err installer_accept(struct installer *installer, struct why *why);
bool installer_is_running(const struct installer *installer);
/* Ends the step under way, if it may be signalled, and gives the terminal back. */
void installer_cancel(struct installer *installer);
