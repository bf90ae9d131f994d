#include "base/process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"

#define FALLBACK_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    EXTRA_FD = 3,
    REPORT_FD = 4
};

static bool open_pipe(int *reading, int *writing)
{
    int fds[2];

    if (!platform_pipe(fds))
        return false;
    *reading = fds[0];
    *writing = fds[1];
    return true;
}

static bool open_terminal(const struct spawn *spec, struct spawn_ends *ours,
                          struct spawn_ends *theirs)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    struct termios modes;
    char name[64];
    int master = posix_openpt(flags);

    ours->input = ours->output = master;
    if (master < 0 || grantpt(master) || unlockpt(master) || ptsname_r(master, name, sizeof name))
        return false;
    theirs->input = theirs->output = open(name, flags);
    if (theirs->input < 0 || tcgetattr(theirs->input, &modes) < 0)
        return false;
    modes.c_iflag |= IUTF8; /* so that Backspace erases a whole character */
    spawn_resize(master, spec->cols, spec->rows);
    return tcsetattr(theirs->input, TCSANOW, &modes) == 0;
}

bool spawn_open(const struct spawn *spec, bool errors_apart, struct spawn_ends *ours,
                struct spawn_ends *theirs)
{
    *ours = *theirs = (struct spawn_ends){-1, -1, -1};
    bool opened = spec->cols ? open_terminal(spec, ours, theirs)
                             : open_pipe(&theirs->input, &ours->input) &&
                                   open_pipe(&ours->output, &theirs->output) &&
                                   (!errors_apart || open_pipe(&ours->errors, &theirs->errors));
    if (!opened) {
        spawn_close(ours);
        spawn_close(theirs);
        return false;
    }
    fcntl(ours->input, F_SETFL, O_NONBLOCK);
    fcntl(ours->output, F_SETFL, O_NONBLOCK);
    if (ours->errors >= 0)
        fcntl(ours->errors, F_SETFL, O_NONBLOCK);
    return true;
}

void spawn_close(struct spawn_ends *ends)
{
    int saved = errno;

    if (ends->input >= 0)
        close(ends->input);
    if (ends->output >= 0 && ends->output != ends->input)
        close(ends->output);
    if (ends->errors >= 0)
        close(ends->errors);
    *ends = (struct spawn_ends){-1, -1, -1};
    errno = saved;
}

static bool place_descriptors(const struct spawn *spec, const struct spawn_ends *theirs,
                              int *report)
{
    int fds[] = {theirs->input, theirs->output,
                 theirs->errors >= 0 ? theirs->errors : theirs->output,
                 spec->extra_fd ? spec->extra_fd : *report, *report};

    /* All move clear of the low numbers first, since any may sit where another belongs. */
    for (size_t i = 0; i < COUNT(fds); i++) {
        fds[i] = fcntl(fds[i], F_DUPFD, (int)COUNT(fds));
        if (fds[i] < 0)
            return false;
    }
    for (size_t i = 0; i < COUNT(fds); i++)
        dup2(fds[i], (int)i);
    *report = REPORT_FD;
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    if (!spec->extra_fd)
        close(EXTRA_FD);
    platform_close_from(REPORT_FD + 1);
    return true;
}

static bool stand_apart(const struct spawn *spec)
{
    if (!spec->foreground)
        return setsid() >= 0;
    signal(SIGTSTP, SIG_IGN); /* nobody would resume it */
    return setpgid(0, 0) == 0 && tcsetpgrp(spec->foreground, getpid()) == 0;
}

static _Noreturn void become(const struct spawn *spec, const struct spawn_ends *theirs, int report)
{
    static const char *const no_env[] = {NULL};
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (stand_apart(spec) && place_descriptors(spec, theirs, &report) &&
        (!spec->cols || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
        (!spec->folder || chdir(spec->folder) == 0) &&
        (!spec->prepare || spec->prepare(spec->context))) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        environ = (char **)(spec->env ? spec->env : no_env);
        execvp(spec->argv[0], (char *const *)spec->argv);
    }
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 126 : 127);
}

pid_t spawn_start(const struct spawn *spec, const struct spawn_ends *theirs)
{
    int reading, writing, cause;
    sigset_t all, before;

    if (!open_pipe(&reading, &writing))
        return -1;
    /* Blocked across the fork, so that none of our handlers runs in the child. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become(spec, theirs, writing);
    cause = errno;
    close(writing);
    if (pid > 0 && read(reading, &cause, sizeof cause) == sizeof cause) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(reading);
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return pid;
}

void spawn_resize(int terminal, unsigned cols, unsigned rows)
{
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_row = rows, .ws_col = cols});
}

int spawn_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

char *spawn_find(const char *program, const char *path)
{
    for (const char *at = path ? path : FALLBACK_PATH; *at; at += *at == ':') {
        int len = (int)strcspn(at, ":");
        char *candidate = xasprintf("%.*s/%s", len, at, program);
        struct stat about;

        if (len && stat(candidate, &about) == 0 && S_ISREG(about.st_mode) &&
            access(candidate, X_OK) == 0)
            return candidate;
        free(candidate);
        at += len;
    }
    return NULL;
}

bool spawn_is_found(const char *program)
{
    if (strchr(program, '/'))
        return access(program, X_OK) == 0;

    char *path = spawn_find(program, getenv("PATH"));
    bool found = path;

    free(path);
    return found;
}
