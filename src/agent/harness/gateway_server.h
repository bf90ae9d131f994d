/* gateway_server.h: answers the HTTP requests that the owner carries here from Goose, for as long
 * as one task lives. model/gateway.h decides which are passed on. */
#pragma once
#include "model/model.h"
#include "room/room.h"

struct gateway_server;

/* `name` is the model that answers, and must outlive the server. */
struct gateway_server *gateway_server_new(struct room *room, struct model *model, const char *name,
                                          unsigned apis, struct id task);
void gateway_server_free(struct gateway_server *server);

/* Why the last chat request failed; NULL if it did not. */
const char *gateway_server_failure(const struct gateway_server *server);
/* Whether that was for its tools, and none had succeeded before. */
bool gateway_server_lacks_tools(const struct gateway_server *server);
