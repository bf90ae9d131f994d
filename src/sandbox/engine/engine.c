#include "sandbox/engine/engine.h"

#include <strings.h>

#include "sandbox/engine/driver.h"

#define FULL_SYSTEM (ENGINE_IMAGES | ENGINE_ACCOUNTS | ENGINE_DESKTOP | ENGINE_SNAPSHOTS)

static const struct engine engines[] = {
    {"podman", "a rootless container, with no daemon (recommended)", true,
     FULL_SYSTEM | ENGINE_OFFLINE, "docker.io/kalilinux/kali-rolling:latest", "podman",
     &container_driver},
    {"docker", "a container, through the Docker daemon", true, FULL_SYSTEM | ENGINE_OFFLINE,
     "docker.io/parrotsec/core:latest", "docker", &container_driver},
    {"multipass", "an Ubuntu virtual machine", true, FULL_SYSTEM, "24.04", "multipass",
     &multipass_driver},
    {"bwrap", "this machine's programs, read-only and isolated; nothing to download", true,
     ENGINE_OFFLINE, NULL, "bwrap", &bwrap_driver},
    {"local", "your own account, with no isolation", false, 0, NULL, NULL, &local_driver},
};

const struct engine *engine_at(size_t index)
{
    return index < COUNT(engines) ? &engines[index] : NULL;
}

const struct engine *engine_find(const char *name)
{
    for (size_t i = 0; i < COUNT(engines); i++) {
        if (strcasecmp(name, engines[i].name) == 0)
            return &engines[i];
    }
    return NULL;
}

bool engine_is_installed(const struct engine *engine)
{
    return !engine->program || spawn_is_found(engine->program);
}
