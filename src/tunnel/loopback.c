#include "tunnel/loopback.h"

#include <stdlib.h>

#include "base/alloc.h"

enum err loopback_listen(struct event_base *base, struct loopback_port port,
                         listener_accepted *accepted, void *context, struct listener **out,
                         struct why *why)
{
    char *where = xasprintf("127.0.0.1:%u", port.number);
    enum err err = listener_open(base, where, accepted, context, out, why);

    free(where);
    if (err && !port.is_required)
        err = listener_open(base, "127.0.0.1:0", accepted, context, out, why);
    return err;
}
