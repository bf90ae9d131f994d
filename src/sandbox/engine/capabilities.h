/* capabilities.h: the kernel capabilities of a container's root, beside its engine's defaults. */
#pragma once
#include "base/config/config.h"
#include "base/process/words.h"

/* One bit for each. */
struct capabilities {
    uint64_t added, dropped;
};

/* From `capabilities` under [sandbox]. */
enum err capabilities_read(const struct config *config, struct capabilities *out, struct why *why);
/* Adds the flags of `podman run` and `docker run`. `over_network` also gives what ping and nmap
 * need, unless the setting drops it: the kernel refuses to run a file that is marked with a
 * capability which the container lacks. */
void capabilities_add_flags(struct capabilities capabilities, bool over_network,
                            struct words *argv);
