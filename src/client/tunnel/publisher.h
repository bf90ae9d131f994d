/* publisher.h: the owner's end of tunnels. It tells the room what is published, and joins a
 * driver's streams to ports inside the sandbox. */
#pragma once
#include "client/feature.h"
#include "tunnel/services.h"

struct publisher;

struct publisher *publisher_new(struct client *client);
void publisher_free(struct publisher *publisher);

/* Empty unless this member has a sandbox that is ready. */
const struct services *publisher_services(const struct publisher *publisher);
/* Both need such a sandbox. */
enum err publisher_add(struct publisher *publisher, unsigned port, bool is_for_all,
                       struct why *why);
enum err publisher_remove(struct publisher *publisher, unsigned port, struct why *why);
