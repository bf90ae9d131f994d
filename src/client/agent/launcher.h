/* launcher.h: agents that this member runs as child processes, for /ai start and /ai stop. They end
 * when it does, however it does. */
#pragma once
#include "client/client.h"

struct launcher;

struct launcher *launcher_new(struct client *client);
void launcher_free(struct launcher *launcher);

/* `coder` is a program, and `word` a profile, a program or a model; either may be NULL. With
 * `allow` the agent gets a grant, once, as soon as it is in the room and this member owns a
 * sandbox. */
enum err launcher_start(struct launcher *launcher, const char *coder, const char *word, bool allow,
                        struct why *why);
/* The one called `name`, or with NULL all. ERR_MISSING if there is none. */
enum err launcher_stop(struct launcher *launcher, const char *name, struct why *why);
/* Those started with `allow` that have yet to get their grant will not. */
void launcher_drop_grants(struct launcher *launcher);
bool launcher_is_idle(const struct launcher *launcher);
