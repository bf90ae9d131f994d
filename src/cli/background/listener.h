/* listener.h: a named room's socket. It answers `ls` and `stop`, and hands on `attach`. */
#pragma once
#include "base/room_name.h"
#include "cli/background/control.h"
#include "client/client.h"

struct listener;

struct listener_events {
    void *context;
    bool (*is_attached)(void *context);
    /* Takes over the connection and the streams, unless it fails. */
    enum err (*attach)(void *context, int connection, const json_t *request,
                       const int streams[CONTROL_FDS], struct why *why);
};

/* Without `events`, the member has standard streams of its own, and nothing can attach. */
enum err listener_new(struct client *client, const struct room_name *name,
                      const struct listener_events *events, struct listener **out, struct why *why);
/* Takes no more requests. Call it while the client and its loop exist. Accepts NULL. */
void listener_close(struct listener *listener);
/* Tells each `stop` that waits how the room ended, and frees it. False if none did. */
bool listener_finish(struct listener *listener, int status, const char *last_words);
