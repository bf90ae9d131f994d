/* loopback.h: where a member's end of a tunnel listens. */
#pragma once
#include "net/listener.h"

struct loopback_port {
    unsigned number;  /* 0 for any */
    bool is_required; /* otherwise a free one will do if it is taken */
};

/* On 127.0.0.1, and never anywhere else. */
enum err loopback_listen(struct event_base *base, struct loopback_port port,
                         listener_accepted *accepted, void *context, struct listener **out,
                         struct why *why);
