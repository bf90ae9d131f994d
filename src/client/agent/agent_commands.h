/* agent_commands.h: what others need of the /ai feature. */
#pragma once
#include "client/client.h"

/* How the line starts in which an agent tells its own user where the chat will be sent. */
#define AI_MODEL_NOTICE "the model is "

struct checkpoints;
struct config_section;

extern const struct config_section agent_config;

struct checkpoints *client_checkpoints(const struct client *client);

/* For /panic: an agent that is still starting gets no grant. */
void ai_drop_pending_grants(struct client *client);

/* Under an owner who takes only keys, lets this agent run Goose in that container on its own
 * machine. The strings must outlive the client. */
void ai_allow_exec(struct client *client, const char *engine, const char *container);
