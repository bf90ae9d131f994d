#include "tui/tty_state.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/span.h"
#include "tui/tty.h"

/* The alternate screen, bracketed paste and focus events. */
#define ENTER "\033[?1049h\033[?2004h\033[?1004h"
#define LEAVE_PATIENCE_MS 1000

/* Those that end a process, and that the loop does not handle. */
static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGTRAP,  SIGSYS,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGVTALRM};

/* What a signal handler must reach. */
static struct {
    pid_t process;
    const struct tty_state *volatile taken;
    struct sigaction handlers[COUNT(fatal_signals)];
} rescue;

const char *const tty_extra_ends[TTY_EXTRAS] = {
    [TTY_FULL_KEYS] = TTY_FULL_KEYS_OFF,
    [TTY_TITLE] = "\033]2;\033\\\033[23;0t",
    [TTY_THEME_REPORTS] = TTY_THEME_REPORTS_OFF,
};

static bool write_patiently(int output, const char *text)
{
    struct span left = span_text(text);

    while (left.len && poll(&(struct pollfd){output, POLLOUT}, 1, LEAVE_PATIENCE_MS) > 0) {
        ssize_t wrote = write(output, left.data, left.len);
        if (wrote <= 0)
            break;
        left = span_skip(left, (size_t)wrote);
    }
    return !left.len;
}

void tty_state_restore(void)
{
    const struct tty_state *state = rescue.taken;
    bool listens = true;

    if (!state || rescue.process != getpid())
        return;
    rescue.taken = NULL;
    for (enum tty_extra extra = 0; listens && extra < TTY_EXTRAS; extra++) {
        if (state->extras[extra])
            listens = write_patiently(state->output, "\030") &&
                      write_patiently(state->output, tty_extra_ends[extra]);
    }
    if (listens)
        write_patiently(state->output, TTY_LEAVE);
    /* Keys meant for the room must not reach the user's own shell. */
    tcflush(state->input, TCIFLUSH);
    tcsetattr(state->input, TCSANOW, &state->modes);
    fcntl(state->output, F_SETFL, state->output_flags);
}

const char *tty_state_take(const struct tty_state *state)
{
    struct termios raw = state->modes;

    cfmakeraw(&raw);
    tcsetattr(state->input, TCSANOW, &raw);
    fcntl(state->output, F_SETFL, state->output_flags | O_NONBLOCK);
    rescue.taken = state;
    return ENTER;
}

static void put_handlers_back(void)
{
    for (size_t i = 0; i < COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &rescue.handlers[i], NULL);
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
        sigaction(fatal_signals[i], NULL, &rescue.handlers[i]);
        if (rescue.handlers[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

bool tty_state_open(struct tty_state *state, int input, int output)
{
    const char *path = ttyname(output);

    state->input = input;
    if (tcgetattr(input, &state->modes) != 0)
        return false;
    /* Opened afresh where we may, so that O_NONBLOCK is not shared with the user's shell. */
    state->output = path ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
    if (state->output < 0 && (state->output = fcntl(output, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    state->output_flags = fcntl(state->output, F_GETFL);
    if (!rescue.process)
        atexit(tty_state_restore);
    rescue.process = getpid();
    catch_fatal_signals();
    return true;
}

void tty_state_close(const struct tty_state *state)
{
    put_handlers_back();
    close(state->output);
}
