/* tunnel_ends.h: a member's ends of tunnels. Each stays open, through lost connections, for as long
 * as its service is published to this member. */
#pragma once
#include "client/tunnel/publisher.h"

struct tunnel_ends;

/* `publisher` is borrowed. */
struct tunnel_ends *tunnel_ends_new(struct client *client, const struct publisher *publisher);
void tunnel_ends_free(struct tunnel_ends *ends);

/* What the room's sandbox has published. */
const struct services *tunnel_ends_services(const struct tunnel_ends *ends);
/* NULL unless it is open. */
const char *tunnel_ends_url(const struct tunnel_ends *ends, unsigned service);

/* Opens it unless it is open, and reports its URL. `local_port` is NULL for the usual one. */
enum err tunnel_ends_open(struct tunnel_ends *ends, unsigned service, const unsigned *local_port,
                          struct why *why);
/* False unless it was open. */
bool tunnel_ends_close(struct tunnel_ends *ends, unsigned service);
