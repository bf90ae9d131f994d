#include "relay/privilege.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/platform.h"

uint64_t privilege_raise_descriptors(uint64_t wanted)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {MIN(wanted, limit.rlim_max), limit.rlim_max};

    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        return raised.rlim_cur;
    return limit.rlim_cur;
}

static enum err become(const char *user, struct why *why)
{
    const struct passwd *account = getpwnam(user);

    if (!account)
        return fail_with(why, ERR_USAGE, "there is no user '%s'; make one, or use 'nobody'", user);
    uid_t uid = account->pw_uid;
    gid_t gid = account->pw_gid;

    if (uid == getuid() && uid == geteuid())
        return ERR_OK;
    if (initgroups(user, gid) != 0 || setgid(gid) != 0 || setuid(uid) != 0)
        return fail_with(why, ERR_SYSTEM,
                         "cannot become '%s' (%s); start as root, or leave out --user", user,
                         strerror(errno));
    return ERR_OK;
}

enum err privilege_drop(const char *user, struct why *why)
{
    enum err err = user ? become(user, why) : ERR_OK;

    if (!err && (setrlimit(RLIMIT_CORE, &(struct rlimit){0}) != 0 || !platform_give_up_rights()))
        return fail_with(why, ERR_SYSTEM,
                         "cannot give up privileges (%s); allow prctl, capset and setrlimit",
                         strerror(errno));
    return err;
}
