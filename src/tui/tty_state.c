#include "tui/tty_state.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/span.h"

/* The alternate screen, bracketed paste and focus events. */
#define ENTER "\033[?1049h\033[?2004h\033[?1004h"
/* CAN first, as a sequence may have been cut short. */
#define LEAVE "\030" TTY_MOUSE_OFF "\033[?1004l\033[?2004l\033[0m\033[0 q\033[?25h\033[?1049l"
#define LEAVE_PATIENCE_MS 1000

/* Those that end a process, and that the loop does not handle. */
static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGTRAP,  SIGSYS,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGVTALRM};

static struct {
    pid_t process;
    int fd, flags;
    struct termios modes;
    volatile sig_atomic_t taken;
    struct sigaction handlers[COUNT(fatal_signals)];
} found;

void tty_state_restore(void)
{
    struct pollfd output = {.fd = found.fd, .events = POLLOUT};
    struct span left = span_text(LEAVE);

    if (!found.taken || found.process != getpid())
        return;
    found.taken = false;
    while (left.len && poll(&output, 1, LEAVE_PATIENCE_MS) > 0) {
        ssize_t wrote = write(found.fd, left.data, left.len);
        if (wrote <= 0)
            break;
        left = span_skip(left, (size_t)wrote);
    }
    /* Keys meant for the room must not reach the user's own shell. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    tcsetattr(STDIN_FILENO, TCSANOW, &found.modes);
    fcntl(found.fd, F_SETFL, found.flags);
}

const char *tty_state_take(void)
{
    struct termios raw = found.modes;

    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    fcntl(found.fd, F_SETFL, found.flags | O_NONBLOCK);
    found.taken = true;
    return ENTER;
}

static void put_handlers_back(void)
{
    for (size_t i = 0; i < COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &found.handlers[i], NULL);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context UNUSED)
{
    tty_state_restore();
    put_handlers_back();
    /* A fault happens again by itself, at the place that a debugger should see. */
    if (info->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
        raise(number);
}

static void catch_fatal_signals(void)
{
    static char spare_stack[1 << 16];
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    stack_t stack;

    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < COUNT(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &found.handlers[i]);
        if (found.handlers[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

int tty_state_open(void)
{
    const char *path = ttyname(STDOUT_FILENO);

    if (tcgetattr(STDIN_FILENO, &found.modes) != 0)
        return -1;
    /* Opened afresh where we may, so that O_NONBLOCK is not shared with the user's shell. */
    found.fd = path ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
    if (found.fd < 0 && (found.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
        return -1;
    found.flags = fcntl(found.fd, F_GETFL);
    found.process = getpid();
    catch_fatal_signals();
    atexit(tty_state_restore);
    return found.fd;
}

void tty_state_close(void)
{
    put_handlers_back();
    close(found.fd);
}
