/* route_commands.h: /via, and what a member knows of how far its invite reaches. Returned strings
 * are the caller's. */
#pragma once
#include "client/feature.h"

extern const struct feature route_feature;

/* If the invite works only nearby: a line that says so, with the cure for a host. Or NULL. */
char *route_reach_warning(const struct client *client);
/* For a host whose invite leads through a route: a short line on who carries it. Or NULL. */
char *route_carrier_note(const struct client *client);
/* Who serves the page that the invite's link opens, if that is the carrier of one of our routes.
 * Borrowed; otherwise NULL. */
const char *route_page_server(const struct client *client);
/* Adds the likely cause to why a guest could not reach the address in its invite. */
void route_add_likely_cause(const struct url *url, enum err err, struct why *why);
