/* ports.h: connections to and from the sandbox's own loopback. */
#pragma once
#include "sandbox/engine/steward/accounts.h"
#include "sandbox/engine/steward/conduit.h"

/* `desktop_owner` is whose rights reach the desktop's socket; NULL where there can be none. */
void ports_connect(uint32_t id, unsigned port, const struct account *desktop_owner);
/* True once the conduit is a socket. It may have been freed otherwise. */
bool ports_finish_connecting(struct conduit *conduit);
void ports_listen(uint32_t id);
void ports_accept(struct conduit *listener);
