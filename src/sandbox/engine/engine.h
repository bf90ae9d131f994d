/* engine.h: the table of sandbox engines. machine.h runs one. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/err.h"

enum engine_ability {
    ENGINE_IMAGES = 1 << 0,
    ENGINE_ACCOUNTS = 1 << 1, /* one for each member, and sudo */
    ENGINE_DESKTOP = 1 << 2,
    ENGINE_SNAPSHOTS = 1 << 3,
    ENGINE_OFFLINE = 1 << 4, /* can cut the network off */
    ENGINE_RESTARTS_TO_SAVE = 1 << 5,
};

struct engine {
    const char *name;
    const char *summary;
    bool isolates;
    unsigned abilities;
    const char *default_image; /* NULL without ENGINE_IMAGES */
    const char *program;       /* what must be installed; NULL for nothing */
    const struct driver *driver;
};

/* The recommended one comes first. NULL past the end. */
const struct engine *engine_at(size_t index);
/* In any case of letters. NULL if there is none. */
const struct engine *engine_find(const char *name);
/* The same, for a name that a person typed: ERR_USAGE lists the choices. */
enum err engine_choose(const char *name, const struct engine **out, struct why *why);
/* ERR_UNSUPPORTED unless it has all of `abilities`. */
enum err engine_need(const struct engine *engine, unsigned abilities, struct why *why);
bool engine_is_installed(const struct engine *engine);
