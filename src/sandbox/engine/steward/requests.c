#include "sandbox/engine/steward/requests.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/process/words.h"
#include "base/reader.h"
#include "sandbox/engine/steward/git_defaults.h"
#include "sandbox/engine/steward/keeper.h"
#include "sandbox/engine/steward/ports.h"
#include "sandbox/engine/steward/shell.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static char *shell_program;
static const char *const *first_command;
static const char *scratch_folder;
static const struct account *shell_account; /* NULL where there is only one user */

struct launch {
    const struct account *account;
    char folder[PATH_MAX];
};

/* It stays empty if there is no such shell. */
static void find_shell_folder(uint32_t id, char folder[PATH_MAX])
{
    struct shell_view shell = conduit_view_shell(id);
    char link[64];

    if (shell.terminal < 0)
        return;
    const struct account *account = shell_account ? &conduit_find(id)->account : NULL;
    pid_t pid = shell_is_at_prompt(&shell) ? tcgetpgrp(shell.terminal) : shell.pid;
    snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    /* Root in a container lacks the capability to look; the shell's own user needs none. */
    account_borrow(account);
    ssize_t len = readlink(link, folder, PATH_MAX - 1);
    account_resume(account);
    folder[MAX(len, 0)] = '\0';
}

static bool prepare_child(const void *context)
{
    const struct launch *launch = context;

    if (launch->account) {
        if (isatty(STDIN_FILENO) && fchown(STDIN_FILENO, launch->account->uid, (gid_t)-1) < 0)
            return false;
        if (!account_become(launch->account))
            return false;
        umask(launch->account->uid ? 002 : 022); /* members share one group, and their files */
    }
    /* As the account, so that it gains nothing by it. Else it stays in the first folder. */
    return chdir(launch->folder) == 0 || chdir(".") == 0 || chdir("/") == 0;
}

static void launch_program(struct conduit *conduit, struct spawn spec, uint64_t group,
                           const struct account *account, uint32_t shell)
{
    struct launch launch = {.account = account};
    struct words env = {0};
    struct spawn_ends theirs;

    if (account) {
        words_printf(&env, "HOME=%s", account->home);
        words_printf(&env, "USER=%s", account->name);
        words_printf(&env, "LOGNAME=%s", account->name);
        /* Nobody should be led to type a password of their own into a shared machine. */
        words_add(&env, "SUDO_PROMPT=No password works here. Press Ctrl-C; the owner gives sudo "
                        "with /sudo NAME. ");
    }
    if (account && access(DESKTOP_SOCKET, F_OK) == 0)
        words_add(&env, "DISPLAY=:1", "XAUTHORITY=" SHELL_HOME "/.Xauthority");
    words_printf(&env, "SHELL=%s", shell_program);
    for (char **entry = environ; *entry; entry++) {
        char *name = xstrndup(*entry, strcspn(*entry, "="));

        if (!words_get(words_list(&env), name))
            words_add(&env, *entry);
        free(name);
    }
    for (const char *const *entry = spec.env; *entry; entry++)
        words_set(&env, *entry);
    if (account && !shell && conduit->kind == CONDUIT_SHELL)
        snprintf(launch.folder, sizeof launch.folder, "%s", account->home);
    find_shell_folder(shell, launch.folder);

    spec.env = words_list(&env);
    spec.prepare = prepare_child;
    spec.context = &launch;
    if (!spawn_open(&spec, false, &conduit->ends, &theirs) ||
        (conduit->keeper = keeper_start(&spec, &theirs, group, &conduit->reports)) < 0) {
        send_failure(conduit->id, "cannot run the program");
        conduit_free(conduit);
    }
    spawn_close(&theirs);
    words_free(&env);
}

static char *read_text(struct reader *r)
{
    struct span text = reader_sized(r, MESSAGE_BODY_MAX);

    return xstrndup((const char *)text.data, text.len);
}

static void read_list(struct reader *r, struct words *out)
{
    for (uint32_t count = reader_u32(r); count && !r->failed; count--) {
        char *text = read_text(r);

        words_add(out, text);
        free(text);
    }
}

static void on_shell(uint32_t id, struct reader *r)
{
    struct spawn spec = {.argv = first_command ? first_command : WORDS(shell_program, "-i"),
                         .env = WORDS("TERM=xterm-256color", "COLORTERM=truecolor")};
    uint32_t beside = reader_u32(r);
    struct account account = {0};
    struct conduit *conduit;

    first_command = NULL;
    spec.cols = reader_u16(r);
    spec.rows = reader_u16(r);
    char *name = read_text(r);
    if (shell_account && !account_ensure(name, shell_program, &account)) {
        send_failure(id, "cannot make the account");
    } else if ((conduit = conduit_new(CONDUIT_SHELL, id))) {
        conduit->account = account;
        launch_program(conduit, spec, 0, shell_account ? &account : NULL, beside);
    }
    free(name);
}

static void on_exec(uint32_t id, struct reader *r)
{
    uint32_t shell = reader_u32(r);
    uint64_t group = reader_u64(r);
    char *name = read_text(r);
    struct words argv = {0}, env = {0};
    struct account account;
    struct conduit *conduit;

    read_list(r, &argv);
    words_add(&env, "TERM=dumb");
    /* It is private to whoever makes it, so each account has one. */
    bool is_shared = !shell_account || strcmp(name, shell_account->name) == 0;
    words_printf(&env, "SANDBOX_SCRATCH=%s%s%s", scratch_folder, is_shared ? "" : "-",
                 is_shared ? "" : name);
    read_list(r, &env);
    if (shell_account && !account_ensure(name, shell_program, &account))
        send_failure(id, "cannot make the account");
    else if ((conduit = conduit_new(CONDUIT_PROGRAM, id)))
        launch_program(conduit, (struct spawn){words_list(&argv), words_list(&env)}, group,
                       shell_account ? &account : NULL, shell);
    words_free(&argv);
    words_free(&env);
    free(name);
}

static void on_connect(uint32_t id, struct reader *r)
{
    ports_connect(id, reader_u16(r), shell_account);
}

static void on_listen(uint32_t id, struct reader *r UNUSED)
{
    ports_listen(id);
}

static void on_ask(uint32_t id, struct reader *r)
{
    struct shell_view shell = conduit_view_shell(reader_u32(r));
    const struct conduit *conduit = conduit_find(shell.channel);

    send_closed(id, conduit && !conduit->pending.len && shell_is_at_prompt(&shell), "");
}

static void on_drop(uint32_t id, struct reader *r)
{
    struct shell_view shell = conduit_view_shell(reader_u32(r));
    struct conduit *conduit = conduit_find(shell.channel);
    size_t spared = reader_u32(r);
    bool is_unread = conduit && (conduit->pending.len || shell_unread_input(&shell) > spared);

    if (is_unread || (conduit && !spared)) {
        conduit_drop_input(conduit);
        shell_drop_unread_input(&shell);
    }
    send_closed(id, is_unread, "");
}

static void on_sudo(uint32_t id, struct reader *r)
{
    bool allowed = reader_u8(r);
    bool is_alone = reader_u8(r);
    char *name = read_text(r);
    struct account account;

    if (!shell_account || (allowed && !spawn_is_found("sudo")))
        send_closed(id, STEWARD_FAILED, "this sandbox has no sudo; use an image that has it");
    else if (!account_ensure(name, shell_program, &account) ||
             !account_set_sudo(name, allowed, is_alone))
        send_failure(id, "cannot change sudoers");
    else
        send_closed(id, 0, "");
    free(name);
}

static void on_mark(uint32_t id UNUSED, struct reader *r)
{
    uint64_t group = reader_u64(r);
    struct shell_view shell = conduit_view_shell(reader_u32(r));

    shell_mark(&shell, group);
}

static void on_unmark(uint32_t id UNUSED, struct reader *r)
{
    uint64_t group = reader_u64(r);
    struct shell_view shell = conduit_view_shell(shell_marked_by(group));

    shell_unmark(&shell, group);
}

static void on_kill(uint32_t id UNUSED, struct reader *r)
{
    uint64_t group = reader_u64(r);
    struct shell_view shell = conduit_view_shell(shell_marked_by(group));
    struct conduit *conduit = conduit_find(shell.channel);

    if (conduit)
        conduit_drop_input(conduit);
    shell_kill_group(&shell, group);
    keepers_kill_group(group);
}

static void on_data(struct conduit *conduit, struct reader *r)
{
    struct shell_view shell = conduit_view_shell(conduit->id);
    struct span bytes = reader_rest(r);

    /* A full terminal would not see Ctrl-C until it had read all that Ctrl-C drops. */
    if (conduit->kind == CONDUIT_SHELL && bytes.len && shell_is_interrupt(&shell, bytes.data[0]) &&
        (conduit->pending.len || shell_unread_input(&shell))) {
        conduit_drop_input(conduit);
        shell_drop_unread_input(&shell);
    }
    conduit_take_input(conduit, bytes);
}

static void on_end(struct conduit *conduit, struct reader *r UNUSED)
{
    conduit_end_input(conduit);
}

static void on_credit(struct conduit *conduit, struct reader *r)
{
    conduit->credit += reader_u32(r);
}

static void on_close(struct conduit *conduit, struct reader *r UNUSED)
{
    /* A shell is hung up on instead, which spares the jobs that were meant to outlive it. */
    if (conduit->keeper && !conduit->exited && conduit->kind != CONDUIT_SHELL)
        keeper_kill(conduit->keeper);
    conduit_free(conduit);
}

static void on_resize(struct conduit *conduit, struct reader *r)
{
    unsigned cols = reader_u16(r);

    spawn_resize(conduit->ends.output, cols, reader_u16(r));
}

static const struct {
    void (*request)(uint32_t id, struct reader *r);
    void (*on_conduit)(struct conduit *conduit, struct reader *r);
} handlers[MESSAGE_KINDS] = {
    [MESSAGE_SHELL] = {on_shell},
    [MESSAGE_EXEC] = {on_exec},
    [MESSAGE_CONNECT] = {on_connect},
    [MESSAGE_LISTEN] = {on_listen},
    [MESSAGE_ASK] = {on_ask},
    [MESSAGE_DROP] = {on_drop},
    [MESSAGE_SUDO] = {on_sudo},
    [MESSAGE_MARK] = {on_mark},
    [MESSAGE_UNMARK] = {on_unmark},
    [MESSAGE_KILL] = {on_kill},
    [MESSAGE_DATA] = {.on_conduit = on_data},
    [MESSAGE_END] = {.on_conduit = on_end},
    [MESSAGE_CREDIT] = {.on_conduit = on_credit},
    [MESSAGE_CLOSE] = {.on_conduit = on_close},
    [MESSAGE_RESIZE] = {.on_conduit = on_resize},
};

void requests_serve(const struct message *message)
{
    struct reader r = reader_over(message->body);
    struct conduit *conduit;

    if (handlers[message->kind].request)
        handlers[message->kind].request(message->channel, &r);
    else if (handlers[message->kind].on_conduit && (conduit = conduit_find(message->channel)))
        handlers[message->kind].on_conduit(conduit, &r);
}

/* As opposed to root in a user namespace, whose capabilities count only there. */
static bool is_real_root(void)
{
    FILE *map = fopen("/proc/self/uid_map", "re");
    char line[64] = "";
    bool maps_all = !map || (fgets(line, sizeof line, map) && strstr(line, " 4294967295"));

    if (map)
        fclose(map);
    return getuid() == 0 && maps_all;
}

static void say_hello(void)
{
    struct buf body = {0};

    buf_put_u8(&body, spawn_is_found("goose"));
    buf_put_u64(&body, network_identity());
    buf_put_u8(&body, is_real_root());
    message_put(&outbox, MESSAGE_HELLO, 0, buf_span(&body));
    buf_free(&body);
}

void requests_run_first(const char *const *command)
{
    first_command = command;
}

bool requests_open(const char *role, const char *shell, const char *scratch)
{
    static struct account account;

    scratch_folder = scratch;
    setenv("PATH", SYSTEM_PATH, false);
    shell_program = shell[0] == '/' ? xstrdup(shell) : spawn_find(shell, getenv("PATH"));
    if (!shell_program)
        shell_program = spawn_find("bash", getenv("PATH"));
    if (!shell_program)
        shell_program = xstrdup("/bin/sh");
    if (strcmp(role, "root") == 0) {
        umask(022);
        setenv("LANG", "C.UTF-8", true);
        unsetenv("LC_ALL");
        if (!accounts_open(shell_program, &account) || chdir(account.home) < 0)
            return false;
        shell_account = &account;
    }
    if (strcmp(role, "jail") == 0 && !accounts_name_self(shell_program))
        return false;
    if (strcmp(role, "user") != 0)
        git_defaults_write();
    say_hello();
    return true;
}
