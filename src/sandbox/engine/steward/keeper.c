#include "sandbox/engine/steward/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "sandbox/engine/steward/procs.h"

static struct keeper {
    pid_t pid;
    uint64_t group;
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

void keepers_reap(void)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) > 0;) {
        for (size_t i = 0; i < keeper_count; i++) {
            if (keepers[i].pid == ended)
                keepers[i] = keepers[--keeper_count];
        }
    }
}

void keeper_kill(pid_t keeper)
{
    for (size_t i = 0; i < keeper_count; i++) {
        if (keepers[i].pid == keeper)
            procs_end_below(keeper, SIGKILL, KILL_PATIENCE_MS);
    }
}

void keepers_kill_group(uint64_t group)
{
    for (size_t i = 0; i < keeper_count; i++) {
        if (group && keepers[i].group == group)
            procs_end_below(keepers[i].pid, SIGKILL, KILL_PATIENCE_MS);
    }
}
