/* Apart from file.c, because the static steward cannot link getpwuid. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

static const char *home_folder(void)
{
    const char *home = getenv("HOME");

    if (home && *home)
        return home;
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : "/";
}

char *file_expand_home(const char *path)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        return xasprintf("%s%s", home_folder(), path + 1);
    return xstrdup(path);
}

static char *xdg_path(const char *variable, const char *fallback, const char *name)
{
    const char *folder = getenv(variable);

    if (folder && folder[0] == '/')
        return xasprintf("%s/hackhouse/%s", folder, name);
    return xasprintf("%s/%s/hackhouse/%s", home_folder(), fallback, name);
}

char *file_config_path(const char *name)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", name);
}

char *file_state_path(const char *name)
{
    return xdg_path("XDG_STATE_HOME", ".local/state", name);
}
