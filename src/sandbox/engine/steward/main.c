/* The steward: `steward ROLE SHELL`. protocol.h says what it is for. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"
#include "sandbox/engine/steward/conduit.h"
#include "sandbox/engine/steward/keeper.h"
#include "sandbox/engine/steward/procs.h"
#include "sandbox/engine/steward/requests.h"
#include "sandbox/engine/steward/syscall_filter.h"

#define HANGUP_PATIENCE_MS 150 /* for shells and editors to save their state */
#define SCRATCH "/tmp/.hackhouse-scratch"

static char *own_scratch; /* in place of SCRATCH, with no sandbox around us */

enum {
    OWN_INPUT,
    OWN_OUTPUT,
    OWN_SIGNALS,
    OWN_WATCHES
};

/* These three return false when it is time to end. */
static bool read_requests(struct buf *inbox)
{
    ssize_t got = read(STDIN_FILENO, buf_reserve(inbox, MESSAGE_DATA_MAX), MESSAGE_DATA_MAX);
    struct message message;
    enum err err;

    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    inbox->len += (size_t)got;
    struct span left = buf_span(inbox);
    while (!(err = message_take(&left, &message)))
        requests_serve(&message);
    buf_consume(inbox, inbox->len - left.len);
    return err == ERR_INCOMPLETE;
}

static bool write_outbox(void)
{
    ssize_t written = outbox.len ? write(STDOUT_FILENO, outbox.data, outbox.len) : 0;

    if (written > 0)
        buf_consume(&outbox, (size_t)written);
    return written >= 0 || errno == EAGAIN;
}

static bool read_signal(int fd)
{
    struct signalfd_siginfo info;

    if (read(fd, &info, sizeof info) < 0)
        return false;
    keepers_reap();
    /* As the first process, it heeds only the engine, whose pid cannot be seen from inside. */
    return info.ssi_signo == SIGCHLD || (getpid() == 1 && info.ssi_pid != 0);
}

static void serve(int signals)
{
    static struct pollfd watches[OWN_WATCHES + STEWARD_CHANNELS_MAX * WATCHES];
    static struct conduit *watched[STEWARD_CHANNELS_MAX];
    struct buf inbox = {0};

    while (write_outbox()) {
        size_t count = 0;
        bool busy = false;

        watches[OWN_INPUT] = (struct pollfd){STDIN_FILENO, POLLIN};
        watches[OWN_OUTPUT] = (struct pollfd){outbox.len ? STDOUT_FILENO : -1, POLLOUT};
        watches[OWN_SIGNALS] = (struct pollfd){signals, POLLIN};
        for (size_t i = 0; i < COUNT(conduits); i++) {
            if (conduits[i].kind != CONDUIT_FREE) {
                busy |= conduit_watch(&conduits[i], &watches[OWN_WATCHES + count * WATCHES]);
                watched[count++] = &conduits[i];
            }
        }
        if (poll(watches, OWN_WATCHES + count * WATCHES, busy ? 0 : -1) < 0 && errno != EINTR)
            break;
        for (size_t i = 0; i < count; i++)
            conduit_serve(watched[i], &watches[OWN_WATCHES + i * WATCHES]);
        if ((watches[OWN_SIGNALS].revents && !read_signal(signals)) ||
            (watches[OWN_INPUT].revents && !read_requests(&inbox)))
            break;
    }
    buf_free(&inbox);
}

static int catch_signals(void)
{
    sigset_t caught;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    sigaddset(&caught, SIGHUP);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC);
}

/* On the owner's own disk, where it must be removed, and other users must not guess its name. */
static char *name_own_scratch(void)
{
    unsigned long long random;

    if (getentropy(&random, sizeof random) < 0)
        abort();
    return xasprintf("%s/.hackhouse-%llx", file_temporary_folder(), random);
}

static void end_everything(void)
{
    procs_end(procs_below, getpid(), SIGHUP, HANGUP_PATIENCE_MS);
    procs_end(procs_below, getpid(), SIGKILL, KILL_PATIENCE_MS);
    keepers_reap();
    if (own_scratch)
        file_remove_tree(own_scratch);
}

/* With no namespace, nothing would end the jobs of a steward that is killed. So a keeper stands
 * above it, in another process group, and whichever outlives the other ends them. Only the steward
 * returns; false if it could not be started. */
static bool continue_below_keeper(void)
{
    sigset_t all, before;
    int status;

    platform_adopt_orphans("keeper");
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t steward = fork();
    if (steward <= 0)
        return steward == 0 && setpgid(0, 0) == 0 && sigprocmask(SIG_SETMASK, &before, NULL) == 0;
    platform_close_from(STDIN_FILENO);
    while (waitpid(steward, &status, WNOHANG) != steward) {
        int number = sigwaitinfo(&all, NULL);

        if (number > 0 && number != SIGCHLD)
            kill(steward, number);
    }
    end_everything();
    _exit(spawn_status(status));
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (strcmp(argv[1], "root") == 0)
        unlink(argv[0]); /* it was copied in, and has no place in a snapshot */
    platform_close_from(STDERR_FILENO + 1);
    platform_hide_process();
    if (strcmp(argv[1], "user") == 0)
        own_scratch = name_own_scratch();
    if (own_scratch && !continue_below_keeper()) {
        perror("cannot start the steward");
        return 1;
    }
    if (strcmp(argv[1], "jail") == 0 && !syscall_filter_install()) {
        perror("cannot filter system calls");
        return 1;
    }
    platform_adopt_orphans("steward");
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    /* A pipe of the usual size holds less than one whole message. */
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, (int)STEWARD_WINDOW);
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, (int)STEWARD_WINDOW);

    int signals = catch_signals();
    if (signals < 0 || !requests_open(argv[1], argv[2], own_scratch ? own_scratch : SCRATCH)) {
        perror("cannot set up the shell's account");
        return 1;
    }
    if (argc > 3)
        requests_run_first((const char *const *)argv + 3);
    serve(signals);

    for (size_t i = 0; i < COUNT(conduits); i++) {
        if (conduits[i].kind != CONDUIT_FREE)
            conduit_free(&conduits[i]);
    }
    end_everything();
    return 0;
}
