/* private.h: what the host's side of routes and the guest's side share. */
#pragma once
#include "client/connection.h"
#include "client/route/route_commands.h"

#define ROUTES_MAX 4 /* open at once */

/* hosting.c: the routes to the built-in relay. With `client_options.via`, the host enters only once
 * those work. */

struct hosting;
struct route_row;

struct hosting *hosting_new(struct client *client);
void hosting_free(struct hosting *hosting);
/* What comes of it is reported later. */
enum err hosting_open(struct hosting *hosting, const char *name, struct why *why);
/* NULL closes all. */
enum err hosting_close(struct hosting *hosting, const char *name, struct why *why);
enum err hosting_list(struct hosting *hosting, struct why *why);
bool hosting_is_opening(const struct hosting *hosting);
/* The route whose address the invite holds, or NULL. */
const struct route_row *hosting_invite_row(const struct hosting *hosting);

/* following.c: the founder's `addresses` frame, and what a guest does with it. */

struct following;

struct following *following_new(struct client *client);
void following_free(struct following *following);
void following_announce(struct room *room, const struct url *urls, size_t count);

/* route_commands.c */
struct hosting *client_hosting(const struct client *client);
