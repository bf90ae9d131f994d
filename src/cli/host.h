/* host.h: opening a room, for `host` and for `share`, which takes all its flags. */
#pragma once
#include "cli/visit_sealed.h"

extern const struct flag host_flags[];

#define HOST_FLAG_GROUPS host_flags, member_flags, front_end_flags, lasting_flags, sealed_flags

/* In place of --sbx. */
struct host_hooks {
    /* The client exists, and the loop has yet to run. */
    void (*begin)(void *context, struct visit *visit);
    /* The loop has ended, and the client is about to be freed. */
    void (*end)(void *context);
};

/* `hooks` may be NULL. Returns the exit status. */
int host_run(const struct args *args, const struct host_hooks *hooks, void *context);
