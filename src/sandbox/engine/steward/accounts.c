#include "sandbox/engine/steward/accounts.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sandbox/engine/steward/protocol.h"

#define FIRST_ID 1000
#define LAST_ID 59999
#define SUDOERS_FOLDER "/etc/sudoers.d"
#define SUDOERS_PREFIX SUDOERS_FOLDER "/hackhouse-"
#define ALONE_PREFIX SUDOERS_FOLDER "/hackhouse_"

static PRINTF(3, 4) bool write_line(const char *path, int flags, const char *format, ...)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0644);
    va_list args;

    if (fd < 0)
        return false;
    va_start(args, format);
    bool written = vdprintf(fd, format, args) > 0;
    va_end(args);
    return close(fd) == 0 && written;
}

/* Makes the file if it is missing, and ends its last line, so that another can follow. */
static void prepare_for_lines(const char *path, mode_t mode)
{
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, mode);
    char last = '\n';

    if (fd < 0)
        return;
    if (lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 && last != '\n')
        dprintf(fd, "\n");
    close(fd);
}

static bool name_is_safe(const char *name)
{
    size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

    errno = EINVAL;
    return name[0] >= 'a' && !name[len] && len <= 32;
}

/* The readers of files, not getpwnam: a static program cannot load the name service's modules. */
static bool find_user(const char *name, struct account *out)
{
    FILE *file = fopen("/etc/passwd", "re");
    struct passwd *user = NULL;

    *out = (struct account){.uid = FIRST_ID};
    while (file && (user = fgetpwent(file)) && strcmp(user->pw_name, name) != 0) {
        if (user->pw_uid >= out->uid && user->pw_uid < LAST_ID)
            out->uid = user->pw_uid + 1;
    }
    snprintf(out->name, sizeof out->name, "%s", name);
    snprintf(out->home, sizeof out->home, "/home/%s", name);
    if (user) {
        snprintf(out->home, sizeof out->home, "%s", user->pw_dir);
        out->uid = user->pw_uid;
        out->gid = user->pw_gid;
    }
    if (file)
        fclose(file);
    return user;
}

static bool ensure_shared_group(gid_t *gid)
{
    FILE *file = fopen("/etc/group", "re");
    struct group *group = NULL;

    *gid = FIRST_ID;
    while (file && (group = fgetgrent(file)) && strcmp(group->gr_name, SHELL_ACCOUNT) != 0) {
        if (group->gr_gid >= *gid && group->gr_gid < LAST_ID)
            *gid = group->gr_gid + 1;
    }
    if (group)
        *gid = group->gr_gid;
    if (file)
        fclose(file);
    return group || write_line("/etc/group", O_APPEND | O_CREAT, SHELL_ACCOUNT ":x:%u:\n", *gid);
}

static bool has_shadow_line(const char *name)
{
    FILE *file = fopen("/etc/shadow", "re");
    const struct spwd *line = NULL;

    while (file && (line = fgetspent(file)) && strcmp(line->sp_namp, name) != 0)
        ;
    if (file)
        fclose(file);
    return line;
}

/* No password matches a star, and sudo and su want the line to be there. */
static void ensure_shadow_line(const char *name)
{
    if (!has_shadow_line(name))
        write_line("/etc/shadow", O_APPEND, "%s:*:::::::\n", name);
}

static bool add_user(const struct account *account, const char *shell)
{
    return write_line("/etc/passwd", O_APPEND | O_CREAT, "%s:x:%u:%u::%s:%s\n", account->name,
                      account->uid, account->gid, account->home, shell);
}

bool account_ensure(const char *name, const char *shell, struct account *out)
{
    if (!name_is_safe(name))
        return false;
    if (!find_user(name, out) &&
        !(ensure_shared_group(&out->gid) && (mkdir(out->home, 0700) == 0 || errno == EEXIST) &&
          lchown(out->home, out->uid, out->gid) == 0 && add_user(out, shell)))
        return false;
    ensure_shadow_line(name);
    return true;
}

static size_t count_sudoers(const char *pattern, bool remove)
{
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

    for (size_t i = 0; remove && i < count; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static bool set_entry(const char *prefix, const char *name, bool allowed)
{
    char *path = xasprintf("%s%s", prefix, name);
    bool done =
        allowed ? write_line(path, O_CREAT | O_TRUNC, "%s ALL=(ALL:ALL) NOPASSWD: ALL\n", name) &&
                      chmod(path, 0440) == 0
                : unlink(path) == 0 || errno == ENOENT;

    free(path);
    return done;
}

bool account_set_sudo(const char *name, bool allowed, bool is_alone)
{
    mkdir(SUDOERS_FOLDER, 0755);
    return name_is_safe(name) && set_entry(ALONE_PREFIX, name, allowed && is_alone) &&
           set_entry(SUDOERS_PREFIX, name, allowed && !is_alone) &&
           set_entry(SUDOERS_PREFIX, SHELL_ACCOUNT, false) &&
           (!count_sudoers(SUDOERS_PREFIX "*", false) ||
            set_entry(SUDOERS_PREFIX, SHELL_ACCOUNT, true));
}

bool accounts_open(const char *shell, struct account *shell_account)
{
    struct account root;

    /* A small image may lack any of these. */
    mkdir("/etc", 0755);
    mkdir("/home", 0755);
    prepare_for_lines("/etc/passwd", 0644);
    prepare_for_lines("/etc/group", 0644);
    prepare_for_lines("/etc/shadow", 0600);
    if (!find_user("root", &root))
        add_user(&(struct account){.name = "root", .home = "/root"}, shell);
    ensure_shadow_line("root");
    count_sudoers(SUDOERS_PREFIX "*", true);
    count_sudoers(ALONE_PREFIX "*", true);
    return account_ensure(SHELL_ACCOUNT, shell, shell_account) &&
           chmod(shell_account->home, 0775) == 0;
}

bool accounts_name_self(const char *shell)
{
    struct account self = {SHELL_ACCOUNT, SHELL_HOME, getuid(), getgid()};

    return write_line("/etc/group", O_CREAT, SHELL_ACCOUNT ":x:%u:\n", self.gid) &&
           write_line("/etc/hosts", O_CREAT, "127.0.0.1 localhost sandbox\n::1 localhost\n") &&
           add_user(&self, shell);
}

bool account_become(const struct account *account)
{
    return setgroups(1, &account->gid) == 0 && setgid(account->gid) == 0 &&
           setuid(account->uid) == 0;
}

void account_borrow(const struct account *account)
{
    if (account && (setegid(account->gid) < 0 || seteuid(account->uid) < 0))
        abort();
}

void account_resume(const struct account *account)
{
    if (account && (seteuid(0) < 0 || setegid(0) < 0))
        abort();
}
