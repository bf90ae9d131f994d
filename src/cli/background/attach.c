#include "cli/background/attach.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/process/spawn.h"
#include "tui/tty.h"

#define LET_GO_PATIENCE_MS 3000
#define STILL_ATTACHED (-1)

static const int passed_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT};
static const int fatal_signals[] = {SIGHUP,  SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,
                                    SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

struct attachment {
    int connection;
    const char *name;
    pid_t child;       /* the room's process, if this one started it */
    bool has_terminal; /* the room uses our standard streams until the end */
    bool has_asked_to_detach;
    sigset_t waiting_mask;
};

/* What the signal handlers must reach. */
static volatile sig_atomic_t heard[NSIG], dying_connection;

static void on_signal(int number)
{
    heard[number] = true;
}

/* The shell prompts as soon as we are gone, so the room has to give the terminal back first. */
static void on_fatal_signal(int number)
{
    shutdown(dying_connection, SHUT_WR);
    poll(&(struct pollfd){.fd = dying_connection}, 1, LET_GO_PATIENCE_MS);
    signal(number, SIG_DFL);
    raise(number);
}

void attach_block_signals(sigset_t *before)
{
    sigset_t passed;

    sigemptyset(&passed);
    for (size_t i = 0; i < COUNT(passed_signals); i++)
        sigaddset(&passed, passed_signals[i]);
    sigprocmask(SIG_BLOCK, &passed, before);
}

static void catch_signals(struct attachment *attachment)
{
    struct sigaction found;

    dying_connection = attachment->connection;
    attach_block_signals(NULL);
    sigemptyset(&attachment->waiting_mask);
    for (size_t i = 0; i < COUNT(passed_signals); i++)
        sigaction(passed_signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (size_t i = 0; i < COUNT(fatal_signals); i++) {
        if (sigaction(fatal_signals[i], NULL, &found) == 0 && found.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    }
}

void attach_wait_for_foreground(void)
{
    tcdrain(STDIN_FILENO);
}

/* The whole job, as the terminal would: a script that started us must stop too. */
static void suspend(const struct attachment *attachment, bool whole_job)
{
    struct sigaction ours;
    sigset_t before;

    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    sigprocmask(SIG_SETMASK, &attachment->waiting_mask, &before);
    if (whole_job && getpgrp() > 1 && getpgrp() == tcgetpgrp(STDIN_FILENO))
        killpg(getpgrp(), SIGTSTP);
    else
        raise(SIGTSTP);
    sigprocmask(SIG_SETMASK, &before, NULL);
    sigaction(SIGTSTP, &ours, NULL);
    /* With no shell to continue it, a job does not stop at all. */
    heard[SIGCONT] = true;
}

static bool is_asked_to_end(void)
{
    return heard[SIGINT] || heard[SIGTERM] || heard[SIGQUIT];
}

/* After `bg`, the terminal is still the shell's. */
static void resume(const struct attachment *attachment)
{
    sigset_t before;

    sigprocmask(SIG_SETMASK, &attachment->waiting_mask, &before);
    while (attachment->has_terminal && !is_asked_to_end() && tcdrain(STDIN_FILENO) != 0 &&
           errno == EINTR)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    heard[SIGCONT] = false;
    if (!is_asked_to_end())
        control_send(attachment->connection, "resume", NULL);
}

static void pass_on(struct attachment *attachment, int number)
{
    if (number == SIGCONT) {
        resume(attachment);
    } else if (number == SIGWINCH || number == SIGTSTP) {
        control_send(attachment->connection, number == SIGWINCH ? "resize" : "pause", NULL);
    } else if (attachment->child) {
        kill(attachment->child, number);
    } else if (attachment->has_asked_to_detach) {
        /* The room does not answer. */
        _exit(128 + number);
    } else {
        attachment->has_asked_to_detach = true;
        if (number == SIGINT)
            control_send(attachment->connection, "detach", NULL);
        else
            shutdown(attachment->connection, SHUT_WR);
    }
}

static void pass_on_signals(struct attachment *attachment)
{
    /* SIGCONT comes first, as it waits while the others arrive. */
    for (size_t i = COUNT(passed_signals); i-- > 0;) {
        if (!heard[passed_signals[i]])
            continue;
        heard[passed_signals[i]] = false;
        pass_on(attachment, passed_signals[i]);
    }
}

/* Last words repeat some notices, so a line that is in `said` is left out. `said` may be NULL. */
static void print_text(const json_t *message, struct buf *said)
{
    for (struct span rest = span_text(control_text(message, "text")); rest.len;) {
        char *line = control_complaint(span_take(&rest, '\n'));
        if (!said || !strstr(buf_text(said), line))
            fprintf(stderr, "hackhouse: %s\n", line);
        if (said)
            buf_printf(said, "%s\n", line);
        free(line);
    }
}

static int status_of(const json_t *message)
{
    return (int)json_integer_value(json_object_get(message, "status")) & 0xFF;
}

static int reap(pid_t child)
{
    int status = 0;

    waitpid(child, &status, 0);
    return spawn_status(status);
}

static int complain(const char *name, enum err err)
{
    if (err == ERR_MALFORMED)
        fprintf(stderr,
                "hackhouse: '%s' runs a version that this one cannot talk to; use the program that "
                "opened it\n",
                name);
    else
        fprintf(stderr, "hackhouse: the background process of '%s' has died\n", name);
    return EXIT_FAILURE;
}

/* A room that was killed could not. */
static void put_terminal_back(const struct termios *modes)
{
    struct termios now;

    if (tcgetattr(STDIN_FILENO, &now) != 0 || now.c_lflag == modes->c_lflag)
        return;
    file_write_all(STDOUT_FILENO,
                   span_text("\030" TTY_FULL_KEYS_OFF TTY_THEME_REPORTS_OFF TTY_LEAVE));
    tcsetattr(STDIN_FILENO, TCSAFLUSH, modes);
}

static int follow(struct attachment *attachment, const struct termios *modes)
{
    int status = STILL_ATTACHED;

    while (status == STILL_ATTACHED) {
        json_t *message;

        pass_on_signals(attachment);
        platform_wait_for_input(attachment->connection, &attachment->waiting_mask);
        enum err err = control_receive(attachment->connection, &message, NULL);
        if (err && err != ERR_INCOMPLETE) {
            put_terminal_back(modes);
            status = complain(attachment->name, err);
        } else if (control_is(message, "suspend")) {
            suspend(attachment, json_is_true(json_object_get(message, "job")));
        } else if (control_is(message, "end")) {
            print_text(message, NULL);
            status = status_of(message);
            if (attachment->child && json_is_true(json_object_get(message, "gone")))
                status = reap(attachment->child);
        }
        json_decref(message);
    }
    return status;
}

void attach_to_child(int connection, pid_t child, const char *name, bool has_terminal,
                     const struct termios *modes)
{
    struct attachment attachment = {.connection = STDERR_FILENO + 1,
                                    .name = name,
                                    .child = child,
                                    .has_terminal = has_terminal};

    dup2(connection, attachment.connection);
    platform_close_from(attachment.connection + 1);
    catch_signals(&attachment);
    /* All that this process was setting up is the child's to clean up. */
    _exit(follow(&attachment, modes));
}

static json_t *describe_terminal(void)
{
    static const char *const names[] = {"TERM", "TERM_PROGRAM", "COLORTERM", "NO_COLOR",
                                        "LANG", "LC_ALL",       "LC_CTYPE"};
    json_t *env = json_array();

    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value)
            json_array_append_new(env, json_sprintf("%s=%.200s", names[i], value));
    }
    return env;
}

int attach_run(int connection, const char *name, enum attach_mode mode)
{
    struct attachment attachment = {.connection = connection, .name = name, .has_terminal = true};
    struct termios modes = {0};

    tcgetattr(STDIN_FILENO, &modes);
    catch_signals(&attachment);
    control_send_with_streams(
        connection, "attach",
        json_pack("{ssso}", "mode", attach_mode_names[mode], "env", describe_terminal()));
    return follow(&attachment, &modes);
}

int attach_stop(int connection, const char *name, const char *how)
{
    struct buf said = {0};
    int status = STILL_ATTACHED;

    control_send(connection, "stop", json_pack("{ss}", "how", how));
    while (status == STILL_ATTACHED) {
        json_t *message;

        poll(&(struct pollfd){connection, POLLIN}, 1, -1);
        enum err err = control_receive(connection, &message, NULL);
        print_text(message, &said);
        if (err && err != ERR_INCOMPLETE)
            status = complain(name, err);
        else if (control_is(message, "end"))
            status = status_of(message);
        json_decref(message);
    }
    buf_free(&said);
    return status;
}
