/* Says how guarded a path is, and remembers what the script writes. */
#include "gate/judge.h"

/* More named files than this, in one script, is bulk deletion. */
#define REMOVALS_MAX 4

#define SYSTEM_DIRECTORIES                                                                         \
    "etc usr bin sbin lib lib32 lib64 libx32 boot proc sys var run dev nix snap"

/* The first match counts. Paths are matched with a slash after them. */
static const struct {
    const char *patterns;
    enum zone zone;
} zones[] = {
    {"/dev/null/ /dev/zero/ /dev/full/ /dev/std*/ /dev/tty/ /dev/fd/* /proc/self/fd/* /dev/tcp/* "
     "/dev/udp/*",
     ZONE_SINK},
    {"*/.git/hooks/* */.git/info/* */.git/*.lock/", ZONE_WORK},
    {"*/.git/*", ZONE_REPOSITORY},
    /* A coding agent's settings can tell it not to ask, and name commands that it runs at its
       start. */
    {"*/.claude/* */.mcp.json/ */.codex/* */.gemini/* */.opencode/* */opencode.json/ "
     "*/opencode.jsonc/ */.hackhouse-program-*",
     ZONE_PERSONAL},
    {"/tmp/* /var/tmp/* /dev/shm/*", ZONE_WORK},
    {"*/.ssh/* */.gnupg/* */.aws/* */.kube/* */.bashrc/ */.bash_profile/ */.bash_login/ "
     "*/.bash_logout/ */.bash_aliases/ */.profile/ */.zshrc/ */.zshenv/ */.zprofile/ */.zlogin/ "
     "*/.*_history/ */.netrc/ */.git-credentials/ */.config/fish/* */.config/autostart/* "
     "*/.config/systemd/* " HOMEDIR "/.gitconfig/",
     ZONE_PERSONAL},
    {"/dev/*", ZONE_DEVICE},
    {"/usr/local/etc/* /usr/local/lib/*.so*", ZONE_SYSTEM},
    {"/usr/local/*/*", ZONE_OUTSIDE},
    {"/workspace/* /workspaces/* /work/* /sandbox/* /app/*", ZONE_WORK},
    {WORKDIR "/../*", ZONE_OUTSIDE},
    {WORKDIR "*", ZONE_WORK},
    {"/* " HOMEDIR "*", ZONE_OUTSIDE},
};

static const char *const guarded_names[] = {
    [ZONE_UNKNOWN] = "a path that cannot be known",
    [ZONE_OUTSIDE] = "a path outside the working directory",
    [ZONE_REPOSITORY] = "version-control data",
    [ZONE_PERSONAL] = "a start-up, history or key file",
    [ZONE_SYSTEM] = "a system file",
    [ZONE_DEVICE] = "a device",
};

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_resolve(struct judge *j, const char *path)
{
    struct phrase parts = {0}, kept = {0};

    if (!*path || !strchr("/" WORKDIR HOMEDIR UNKNOWN, *path))
        path = arena_printf(&j->arena, "%s/%s", judge_get(j, "PWD"), path);
    bool absolute = *path == '/';
    phrase_split(j, &parts, path, "/");
    for (size_t i = 0; i < parts.count; i++) {
        bool up = strcmp(parts.at[i], "..") == 0;
        bool can_rise =
            kept.count > !absolute && strcmp(phrase_nth(kept, kept.count - 1), "..") != 0;
        if (up && can_rise)
            kept.count--;
        else if (strcmp(parts.at[i], ".") != 0 && !(up && absolute))
            phrase_add(j, &kept, parts.at[i]);
    }
    return arena_printf(&j->arena, "%s%s", absolute ? "/" : "", phrase_join(j, kept, "/"));
}

/* Enough steps up reach the root from anywhere, so ../../etc is taken for /etc. */
static const char *from_root(const char *path)
{
    const char *rest = path + (*path != '\0');
    int steps = 0;

    for (; strncmp(rest, "/../", 4) == 0; rest += 3)
        steps++;
    return steps >= 2 || (steps && (*path != *WORKDIR || text_in(rest, "/etc/*"))) ? rest : path;
}

enum zone path_zone(struct judge *j, const char *path)
{
    const char *full = arena_printf(&j->arena, "%s/", path_resolve(j, path));
    const char *rooted = from_root(full);
    enum zone zone = ZONE_UNKNOWN;

    for (size_t i = 0; i < COUNT(zones) && zone == ZONE_UNKNOWN; i++)
        if (text_in(full, zones[i].patterns))
            zone = zones[i].zone;
    if (zone != ZONE_OUTSIDE || *rooted != '/' || text_in(full, "/usr/local/*/*"))
        return zone;
    const char *top = arena_text(&j->arena, rooted + 1, strcspn(rooted + 1, "/"));
    bool system = text_in(top, SYSTEM_DIRECTORIES " vmlinuz* initrd* swapfile") ||
                  (rooted == full && (!*top || text_has(top, GLOB MANY)));
    return system ? ZONE_SYSTEM : zone;
}

bool path_is_root(struct judge *j, const char *path)
{
    const char *full = path_resolve(j, path);

    if (text_in(path_name(full), GLOB "* ." GLOB "* " MANY))
        full = path_resolve(j, arena_printf(&j->arena, "%s/..", full));
    if (text_in(full, HOMEDIR " */.."))
        return true;
    return *full == '/' && !strchr(full + (text_in(full, "/home/*") ? 6 : 1), '/');
}

const char *path_content(struct judge *j, const char *path)
{
    const char *full = path_resolve(j, path);

    if (strcmp(full, "/dev/null") == 0)
        return "";
    if (text_in(full, NETWORK_PATHS))
        return FETCHED;
    return judge_lookup(j, j->files, full);
}

static void hold_from(struct judge *j, enum zone first, const char *act, const char *path)
{
    enum zone zone = path_zone(j, path);

    if (zone >= first)
        judge_hold(j, "%s %s: %s", act, guarded_names[zone], path_resolve(j, path));
}

void path_write(struct judge *j, const char *path, const char *content)
{
    const char *linked = judge_lookup(j, j->links, path_resolve(j, path));

    hold_from(j, ZONE_REPOSITORY, "changes", linked ? linked : path);
    if (content)
        judge_bind(j, &j->files, path_resolve(j, path), content);
}

void path_append(struct judge *j, const char *path, const char *content)
{
    const char *old = path_content(j, path);

    path_write(j, path, arena_printf(&j->arena, "%s%s", old ? old : "", content));
}

void path_empty(struct judge *j, const char *path)
{
    if (text_has(path, GLOB MANY STORED))
        judge_hold(j, "empties files in bulk: %s", path);
    hold_from(j, ZONE_OUTSIDE, "empties", path);
}

void path_remove(struct judge *j, const char *path)
{
    if (text_has(path, GLOB MANY STORED) || ++j->removed > REMOVALS_MAX)
        judge_hold(j, "deletes files in bulk");
    if (text_has(path, UNCERTAIN))
        judge_hold(j, "deletes %s", guarded_names[ZONE_UNKNOWN]);
    if (path_zone(j, path) == ZONE_SINK)
        judge_hold(j, "deletes a device: %s", path);
    hold_from(j, ZONE_UNKNOWN, "deletes", path);
}
