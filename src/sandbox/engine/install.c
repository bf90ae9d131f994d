#include "sandbox/engine/install.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process/spawn.h"
#include "base/text.h"
#include "sandbox/engine/names.h"

#define ID_RANGE_FIRST 100000UL
#define ID_RANGE_SIZE 65536UL

static const struct manager {
    const char *program, *refresh, *install;
    bool needs_root;
} managers[] = {
    {"apt-get", "apt-get update", "apt-get install -y", true},
    {"dnf", NULL, "dnf install -y", true},
    {"pacman", NULL, "pacman -S --needed --noconfirm", true},
    {"snap", NULL, "snap install", true},
    {"brew", NULL, "brew install", false},
};

static const struct source {
    const char *engine;
    const char *packages[COUNT(managers)];
    const char *home, *afterwards;
} sources[] = {
    {"podman",
     {"podman uidmap slirp4netns fuse-overlayfs", "podman", "podman", NULL, "podman"},
     "https://podman.io/docs/installation"},
    {"docker",
     {"docker.io", "moby-engine", "docker", "docker", "docker"},
     "https://docs.docker.com/engine/install/",
     "start the daemon with 'sudo systemctl enable --now docker', and join the docker group, which "
     "is as good as root, with 'sudo usermod -aG docker $USER' and a new login"},
    {"multipass", {NULL, NULL, NULL, "multipass", NULL}, "https://canonical.com/multipass/install"},
    {"bwrap",
     {"bubblewrap", "bubblewrap", "bubblewrap", NULL, "bubblewrap"},
     "https://github.com/containers/bubblewrap"},
};

static const char *user_name(void)
{
    const struct passwd *user = getpwuid(getuid());

    return user ? user->pw_name : "";
}

/* Whether the user has a range in this file. `free_from` rises past every range that it holds. */
static bool has_id_range(const char *path, unsigned long *free_from)
{
    FILE *file = fopen(path, "re");
    char line[256], number[16];
    bool found = false;

    snprintf(number, sizeof number, "%u", getuid());
    while (file && fgets(line, sizeof line, file)) {
        char *colon = strchr(line, ':'), *end;

        if (!colon)
            continue;
        *colon = '\0';
        unsigned long first = strtoul(colon + 1, &end, 10);
        unsigned long size = *end == ':' ? strtoul(end + 1, NULL, 10) : 0;
        *free_from = MAX(*free_from, first + size);
        found |= strcmp(line, user_name()) == 0 || strcmp(line, number) == 0;
    }
    if (file)
        fclose(file);
    return found;
}

static bool runs_rootless(const struct engine *engine)
{
    return strcmp(engine->name, "podman") == 0 && getuid() != 0;
}

static bool lacks_packages(const struct engine *engine, struct why *lack)
{
    if (!engine_is_installed(engine))
        return fail_with(lack, true, "not installed");
    if (runs_rootless(engine) && !(spawn_is_found("newuidmap") && spawn_is_found("newgidmap")))
        return fail_with(lack, true, "rootless use needs newuidmap and newgidmap");
    return false;
}

static bool lacks_id_ranges(const struct engine *engine, unsigned long *free_from, struct why *lack)
{
    *free_from = ID_RANGE_FIRST;
    if (!runs_rootless(engine))
        return false;
    bool users = has_id_range("/etc/subuid", free_from);
    bool groups = has_id_range("/etc/subgid", free_from);
    if (users && groups)
        return false;
    return fail_with(lack, true, "rootless use needs a range for %s in /etc/subuid and /etc/subgid",
                     user_name());
}

bool install_is_needed(const struct engine *engine, struct why *lack)
{
    unsigned long free_from;

    return lacks_packages(engine, lack) || lacks_id_ranges(engine, &free_from, lack);
}

static void add_words(struct words *step, const char *text)
{
    for (char *word; (word = text_next_word(&text)); free(word))
        words_add(step, word);
}

static struct words *add_step(struct install_plan *plan, bool needs_root, const char *command)
{
    struct words *step = &plan->steps[plan->count++];

    if (needs_root && getuid() != 0)
        words_add(step, "sudo");
    add_words(step, command);
    return step;
}

static enum err add_packages(const struct source *source, struct install_plan *plan,
                             struct why *why)
{
    for (size_t i = 0; i < COUNT(managers); i++) {
        const struct manager *manager = &managers[i];

        if (source->packages[i] && spawn_is_found(manager->program)) {
            if (manager->refresh)
                add_step(plan, manager->needs_root, manager->refresh);
            add_words(add_step(plan, manager->needs_root, manager->install), source->packages[i]);
            plan->afterwards = source->afterwards;
            return ERR_OK;
        }
    }
    return fail_with(why, ERR_UNSUPPORTED, "no package manager here has %s; get it from %s",
                     source->engine, source->home);
}

enum err install_plan_make(const struct engine *engine, struct install_plan *out, struct why *why)
{
    unsigned long first;
    enum err err = ERR_OK;

    *out = (struct install_plan){0};
    for (size_t i = 0; i < COUNT(sources); i++) {
        if (strcmp(sources[i].engine, engine->name) == 0 && lacks_packages(engine, NULL))
            err = add_packages(&sources[i], out, why);
    }
    if (!err && lacks_id_ranges(engine, &first, NULL)) {
        struct words *step = add_step(out, true, "usermod --add-subuids");

        words_printf(step, "%lu-%lu", first, first + ID_RANGE_SIZE - 1);
        words_add(step, "--add-subgids", step->items[step->count - 1], user_name());
        add_step(out, false, "podman system migrate");
    }
    return err;
}

bool install_plan_remedy(const char *reason, struct install_plan *out)
{
    *out = (struct install_plan){0};
    if (!strstr(reason, APPARMOR_PROFILE) || !spawn_is_found("apt-get"))
        return false;
    add_step(out, true, "apt-get update");
    add_step(out, true, "apt-get install -y apparmor-profiles");
    add_step(out, true,
             "install -m 644 /usr/share/apparmor/extra-profiles/" APPARMOR_PROFILE
             " /etc/apparmor.d/");
    add_step(out, true, "apparmor_parser -r /etc/apparmor.d/" APPARMOR_PROFILE);
    return true;
}

void install_plan_free(struct install_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        words_free(&plan->steps[i]);
    *plan = (struct install_plan){0};
}

char *install_step_text(const struct words *step)
{
    struct buf text = {0};

    for (size_t i = 0; i < step->count; i++)
        buf_printf(&text, "%s%s", i ? " " : "", step->items[i]);
    return buf_take_text(&text);
}

void install_plan_put(const struct install_plan *plan, const char *indent, struct buf *out)
{
    for (size_t i = 0; i < plan->count; i++) {
        char *step = install_step_text(&plan->steps[i]);

        buf_printf(out, "%s%s\n", indent, step);
        free(step);
    }
}
