/* outlets.h: a member's ends of tunnels. Each stays open, through lost connections, for as long as
 * its service is published and the member has drive. */
#pragma once
#include "client/tunnel/publisher.h"

struct outlets;

/* `publisher` is borrowed. */
struct outlets *outlets_new(struct client *client, const struct publisher *publisher);
void outlets_free(struct outlets *outlets);

/* What the room's sandbox has published. */
const struct services *outlets_services(const struct outlets *outlets);
/* NULL unless it is open. */
const char *outlets_url(const struct outlets *outlets, unsigned service);

/* Opens it unless it is open, and reports its URL. `local_port` is NULL for the usual one. */
enum err outlets_open(struct outlets *outlets, unsigned service, const unsigned *local_port,
                      struct why *why);
/* False unless it was open. */
bool outlets_close(struct outlets *outlets, unsigned service);
