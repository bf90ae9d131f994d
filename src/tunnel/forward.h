/* forward.h: a loopback port whose connections each become a stream to a published port. */
#pragma once
#include "room/room.h"
#include "tunnel/loopback.h"

/* Those past STREAMS_PER_MEMBER wait their turn. */
#define FORWARD_CONNECTIONS_MAX 512

struct forward;

enum err forward_open(struct event_base *base, struct room *room, unsigned service,
                      struct loopback_port port, struct forward **out, struct why *why);
/* Drops its connections too. */
void forward_free(struct forward *forward);

unsigned forward_port(const struct forward *forward);
