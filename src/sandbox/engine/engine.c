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
    {"multipass", "an Ubuntu virtual machine", true, FULL_SYSTEM | ENGINE_RESTARTS_TO_SAVE, "24.04",
     "multipass", &multipass_driver},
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

enum err engine_choose(const char *name, const struct engine **out, struct why *why)
{
    struct buf known = {0};

    if ((*out = engine_find(name)))
        return ERR_OK;
    for (size_t i = 0; i < COUNT(engines); i++)
        buf_printf(&known, "%s%s", i ? ", " : "", engines[i].name);
    why_write(why, "there is no engine '%.40s'; choose from %s", name, buf_text(&known));
    buf_free(&known);
    return ERR_USAGE;
}

enum err engine_need(const struct engine *engine, unsigned abilities, struct why *why)
{
    static const struct {
        enum engine_ability ability;
        const char *lack;
    } lacks[] = {
        {ENGINE_IMAGES, "takes no image"},
        {ENGINE_ACCOUNTS, "has one account for everyone, and no sudo to give"},
        {ENGINE_DESKTOP, "has no desktop"},
        {ENGINE_SNAPSHOTS, "has no snapshots"},
        {ENGINE_OFFLINE, "cannot cut the network off"},
    };

    for (size_t i = 0; i < COUNT(lacks); i++) {
        if (abilities & ~engine->abilities & lacks[i].ability)
            return fail_with(why, ERR_UNSUPPORTED, "%s %s; use /sbx podman for that", engine->name,
                             lacks[i].lack);
    }
    return ERR_OK;
}

bool engine_is_installed(const struct engine *engine)
{
    return !engine->program || spawn_is_found(engine->program);
}
