/* tether.h: our end of the connection to a steward. Private to this folder.
 * The steward is inside the sandbox, so nothing that it says is trusted. */
#pragma once
#include "base/process/process.h"
#include "sandbox/engine/channel_set.h"

extern const struct span embedded_steward;

struct tether;

struct tether_events {
    void (*hello)(void *arg, bool has_goose, bool shares_network);
    /* The engine's program has ended. The tether may be freed in this callback and in no other,
     * nor in a channel's. */
    void (*ended)(void *arg, int status);
};

/* With `upload`, the steward is the first thing on the program's input. Otherwise it is the
 * program's descriptor 3. */
enum err tether_open(struct event_base *base, struct spawn spec, bool upload,
                     const struct tether_events *events, void *arg, struct tether **out,
                     struct why *why);
/* Tells the steward to end the sandbox. Nothing more is sent or received. */
void tether_release(struct tether *tether);
void tether_free(struct tether *tether);
/* The end of what the engine's program wrote on standard error. */
const char *tether_complaints(struct tether *tether);
/* Whether the steward is root to the kernel, and not only in a user namespace. */
bool tether_is_real_root(const struct tether *tether);

void tether_send(struct tether *tether, enum message_kind kind, struct span body);
struct channel_set *tether_channels(struct tether *tether);
