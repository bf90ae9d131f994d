/* desktop.h: a loopback web page that shows the sandbox's desktop. Each of its WebSockets becomes
 * a stream to the owner. */
#pragma once
#include "room/room.h"
#include "tunnel/loopback.h"

#define DESKTOP_USUAL_PORT 6080
/* Connections that have yet to show the token. One more puts the oldest out. */
#define DESKTOP_TOKENLESS_MAX 64

struct desktop;

enum err desktop_open(struct event_base *base, struct room *room, struct loopback_port port,
                      struct desktop **out, struct why *why);
/* Open pages are told `reason`, if their sockets can take it at once. */
void desktop_free(struct desktop *desktop, const char *reason);

unsigned desktop_port(const struct desktop *desktop);
/* The URL's one secret segment. */
const char *desktop_token(const struct desktop *desktop);
