#include "cli/prompt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"

#define PASTE_GAP_MS 100

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static struct termios shown; /* for the signal handler */

static void show_and_die(int number)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &shown);
    signal(number, SIG_DFL);
    raise(number);
}

static void set_hidden(bool hidden)
{
    if (hidden)
        tcgetattr(STDIN_FILENO, &shown);
    struct termios mode = shown;
    if (hidden)
        mode.c_lflag = (mode.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    for (size_t i = 0; i < COUNT(ending_signals); i++)
        sigaction(ending_signals[i],
                  &(struct sigaction){.sa_handler = hidden ? show_and_die : SIG_DFL}, NULL);
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

enum err prompt_line(const char *question, bool hidden, const char *missing, char **out,
                     struct why *why)
{
    bool is_terminal = isatty(STDIN_FILENO);
    struct buf line = {0};
    ssize_t got;
    uint8_t byte = 0;

    buf_reserve(&line, PROMPT_ANSWER_MAX + 1);
    if (is_terminal && hidden)
        set_hidden(true);
    if (is_terminal)
        fputs(question, stderr);
    while ((got = read(STDIN_FILENO, &byte, 1)) != 0 && line.len < PROMPT_ANSWER_MAX) {
        if (got < 0 ? errno != EINTR : byte == '\n')
            break;
        if (got > 0 && byte != '\r')
            buf_put_u8(&line, byte);
    }
    if (is_terminal && hidden)
        set_hidden(false);
    if (line.len == PROMPT_ANSWER_MAX || (got <= 0 && !line.len)) {
        bool too_long = line.len;
        buf_free_wiped(&line);
        return too_long ? fail_with(why, ERR_LIMIT, "that is over %d bytes long", PROMPT_ANSWER_MAX)
                        : fail_with(why, ERR_USAGE, "%s", missing);
    }
    buf_consume(&line, line.len - text_skip_bom(buf_span(&line)).len);
    *out = buf_take_text(&line);
    return ERR_OK;
}

bool prompt_has_more(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct termios usual, unbuffered;
    bool is_terminal = tcgetattr(STDIN_FILENO, &usual) == 0;

    /* A terminal hides a line that has no end yet, which would be left for the user's shell. */
    if (is_terminal) {
        unbuffered = usual;
        unbuffered.c_lflag &= ~(tcflag_t)ICANON;
        tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
    }
    bool has_more = poll(&input, 1, PASTE_GAP_MS) > 0 && (input.revents & POLLIN);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    return has_more;
}
