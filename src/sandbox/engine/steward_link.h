/* steward_link.h: our end of the connection to a steward. Private to this folder.
 * The steward is inside the sandbox, so nothing that it says is trusted. */
#pragma once
#include "base/process/process.h"
#include "sandbox/engine/channel_set.h"

extern const struct span embedded_steward;

struct steward_link;

struct steward_link_events {
    void (*hello)(void *context, bool has_goose, bool shares_network);
    /* The engine's program has ended. The link may be freed in this callback and in no other,
     * nor in a channel's. */
    void (*ended)(void *context, int status);
};

/* With `upload`, the steward is the first thing on the program's input. Otherwise it is the
 * program's descriptor 3. */
enum err steward_link_open(struct event_base *base, struct spawn spec, bool upload,
                           const struct steward_link_events *events, void *context,
                           struct steward_link **out, struct why *why);
/* Tells the steward to end the sandbox. Nothing more is sent or received. */
void steward_link_release(struct steward_link *steward_link);
void steward_link_free(struct steward_link *steward_link);
/* The end of what the engine's program wrote on standard error. */
const char *steward_link_complaints(struct steward_link *steward_link);
/* Whether the steward is root to the kernel, and not only in a user namespace. */
bool steward_link_is_real_root(const struct steward_link *steward_link);

void steward_link_send(struct steward_link *steward_link, enum message_kind kind, struct span body);
struct channel_set *steward_link_channels(struct steward_link *steward_link);
