/* The `bwrap` engine: this machine's programs, read-only, in namespaces of their own. */
#include <stdlib.h>
#include <unistd.h>

#include "base/platform.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/host_files.h"
#include "sandbox/engine/settings.h"

#define GOOSE_FOLDER "/opt/goose"
#define KEY_LIST "/proc/keys" /* it names the owner's keys */

static void add_system(struct words *argv)
{
    words_add(argv, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000",
              "--cap-drop", "ALL", "--hostname", "sandbox", "--die-with-parent", "--new-session",
              "--proc", "/proc", "--dev", "/dev");
    if (access(KEY_LIST, F_OK) == 0)
        words_add(argv, "--ro-bind", "/dev/null", KEY_LIST);
    host_files_share(argv);
}

static void add_scratch(struct words *argv, const char *path, long megabytes)
{
    words_add(argv, "--size");
    words_printf(argv, "%lld", (long long)megabytes << 20);
    words_add(argv, "--tmpfs", path);
}

static void after_hello(struct machine *machine)
{
    if (machine->shares_network)
        machine_warn(machine, "this sandbox shares the owner's network, loopback included");
    else if (!machine->recipe.offline)
        machine_say(machine, "bwrap has no network, and no limit on memory or processes");
    if (getuid() == 0)
        machine_warn(machine, "bwrap isolates less when root runs it; use an ordinary account");
    machine_become_ready(machine);
}

static void start(struct machine *machine)
{
    const struct recipe *recipe = &machine->recipe;
    char *program = spawn_find("bwrap", getenv("PATH"));
    struct words argv = {0}, env = {0};

    words_add(&argv, program ? program : "bwrap");
    add_system(&argv);
    add_scratch(&argv, "/tmp", recipe->memory_mb);
    if (recipe->home)
        words_add(&argv, "--bind", recipe->home, SHELL_HOME);
    else
        add_scratch(&argv, SHELL_HOME, recipe->memory_mb);
    add_scratch(&argv, "/run", 1);
    /* The steward writes these. */
    words_add(&argv, "--symlink", "/run/passwd", "/etc/passwd", "--symlink", "/run/group",
              "/etc/group", "--symlink", "/run/gitconfig", "/etc/gitconfig", "--symlink", "/tmp",
              "/var/tmp");
    if (recipe->bwrap_network && !recipe->offline) {
        words_add(&argv, "--share-net");
        host_files_share_settings(&argv, "/etc/resolv.conf");
    }
    words_add(&argv, "--symlink", "/run/hosts", "/etc/hosts");
    if (recipe->goose) {
        words_add(&argv, "--ro-bind", recipe->goose);
        words_printf(&argv, "%s/goose", GOOSE_FOLDER);
    }
    words_add(&argv, "--remount-ro", "/", "--chdir", SHELL_HOME, "--as-pid-1", "--",
              PLATFORM_EXTRA_FD_PATH, "jail", recipe->shell);

    words_add(&env, "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:" GOOSE_FOLDER,
              "HOME=" SHELL_HOME, "USER=" SHELL_ACCOUNT, "LOGNAME=" SHELL_ACCOUNT);
    words_printf(&env, "LANG=%s", environment_locale());
    machine_attach(machine, (struct spawn){words_list(&argv), words_list(&env), "/"}, false,
                   after_hello, NULL);
    words_free(&argv);
    words_free(&env);
    free(program);
}

static void probe(struct words *argv)
{
    add_system(argv);
    add_scratch(argv, "/tmp", 1);
    words_add(argv, "--", "true");
}

const struct driver bwrap_driver = {.start = start, .probe = probe};
