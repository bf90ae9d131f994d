#include "sandbox/engine/steward/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"

static struct keeper {
    pid_t pid;
    uint64_t group;
    bool killed; /* and reaped; remembered until its group is killed */
} * keepers;
static size_t keeper_count;

static void report(int fd, struct keeper_report what)
{
    if (write(fd, &what, sizeof what) < 0)
        close(fd); /* the steward has stopped listening */
}

static _Noreturn void keep(const struct spawn *spec, const struct spawn_ends *theirs, int reports)
{
    int status;

    platform_adopt_orphans("keeper");
    pid_t program = spawn_start(spec, theirs);
    if (program < 0) {
        report(reports, (struct keeper_report){KEEPER_FAILED, errno});
        _exit(1);
    }
    dup2(reports, 0);
    platform_close_from(1);
    report(0, (struct keeper_report){KEEPER_STARTED, program});
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (ended == program)
            report(0, (struct keeper_report){KEEPER_EXITED, spawn_status(status)});
    }
    _exit(0);
}

pid_t keeper_start(const struct spawn *spec, const struct spawn_ends *theirs, uint64_t group,
                   int *reports)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0)
        keep(spec, theirs, fds[1]);
    close(fds[1]);
    if (pid < 0) {
        close(fds[0]);
        return -1;
    }
    keepers = xreallocarray(keepers, keeper_count + 1, sizeof *keepers);
    keepers[keeper_count++] = (struct keeper){pid, group};
    *reports = fds[0];
    return pid;
}

static struct keeper *find_living(pid_t pid)
{
    for (size_t i = 0; i < keeper_count; i++) {
        if (keepers[i].pid == pid && !keepers[i].killed)
            return &keepers[i];
    }
    return NULL;
}

void keepers_reap(void)
{
    int status;

    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct keeper *keeper = find_living(ended);

        if (keeper && keeper->group && WIFSIGNALED(status))
            keeper->killed = true;
        else if (keeper)
            *keeper = keepers[--keeper_count];
    }
}

bool keepers_have_lost(const struct proc *proc)
{
    return proc->parent == getpid() && !find_living(proc->pid);
}

void keepers_list_with_strays(pid_t keeper, struct procs *out)
{
    struct procs all = {0};

    procs_below(getpid(), &all);
    out->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct proc *top = &all.items[i];

        while (top->parent != getpid())
            top = procs_find(&all, top->parent);
        if (keepers_have_lost(top) || (top->pid == keeper && top != &all.items[i]))
            procs_add(out, &all.items[i]);
    }
    procs_free(&all);
}

static bool was_killed(pid_t keeper)
{
    siginfo_t end = {0};

    return waitid(P_PID, (id_t)keeper, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid &&
           end.si_code != CLD_EXITED;
}

static void list_kept(pid_t keeper, struct procs *out)
{
    procs_below(keeper, out);
    /* Asked afterwards, since what is being killed may strike at any moment. */
    if (was_killed(keeper))
        keepers_list_with_strays(keeper, out);
}

static void kill_kept(const struct keeper *keeper)
{
    if (keeper->killed) {
        procs_end(keepers_list_with_strays, 0, SIGKILL, KILL_PATIENCE_MS);
        return;
    }
    procs_end(list_kept, keeper->pid, SIGKILL, KILL_PATIENCE_MS);
    kill(keeper->pid, SIGCONT); /* it may have been stopped instead */
}

void keeper_kill(pid_t pid)
{
    for (size_t i = 0; i < keeper_count; i++) {
        if (keepers[i].pid == pid)
            kill_kept(&keepers[i]);
    }
}

void keepers_kill_group(uint64_t group)
{
    for (size_t i = keeper_count; group && i-- > 0;) {
        if (keepers[i].group != group)
            continue;
        kill_kept(&keepers[i]);
        if (keepers[i].killed)
            keepers[i] = keepers[--keeper_count];
    }
}
