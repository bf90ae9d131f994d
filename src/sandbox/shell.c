#include "sandbox/shell.h"

#include <stdlib.h>

#include "base/alloc.h"

/* Undoes what a program may have left on, so that the next shell starts on a sane screen. */
#define SHELL_GONE                                                                                 \
    "\030\033[?1047l\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?2004l\033[!p\r\n"

struct shell {
    struct machine *machine;
    struct term *term;
    struct screen_sender *sender;
    bool is_running;
};

struct shell *shell_new(struct room *room, struct machine *machine, struct shell_id id,
                        struct term_size size)
{
    struct shell shell = {machine, term_new(size.cols, size.rows, TERM_SCROLLBACK_DEFAULT)};

    shell.sender = screen_sender_new(room, id, shell.term);
    return xmemdup(&shell, sizeof shell);
}

void shell_free(struct shell *shell)
{
    if (!shell)
        return;
    screen_sender_free(shell->sender);
    term_free(shell->term);
    free(shell);
}

enum err shell_start(struct shell *shell, struct why *why)
{
    if (!shell)
        return fail_with(why, ERR_MISSING, "you have no sandbox that is ready; /sbx starts one");
    if (shell->is_running)
        return fail_with(why, ERR_DENIED, "the shell is still running");
    struct term_size size = term_size(shell->term);
    enum err err =
        machine_shell_open(shell->machine, (unsigned)size.cols, (unsigned)size.rows, why);
    shell->is_running = !err;
    return err;
}

bool shell_is_running(const struct shell *shell)
{
    return shell && shell->is_running;
}

enum err shell_type(struct shell *shell, struct span keys, struct why *why)
{
    if (!shell_is_running(shell))
        return fail_with(why, ERR_MISSING,
                         "there is no shell; its owner can start one with /sbx shell");
    if (machine_shell_write(shell->machine, keys))
        return fail_with(why, ERR_LIMIT,
                         "the shell is not reading its input; those keys were dropped");
    screen_sender_expect_answer(shell->sender);
    return ERR_OK;
}

void shell_resize(struct shell *shell, struct term_size size)
{
    if (!shell)
        return;
    screen_sender_flush(shell->sender);
    term_resize(shell->term, size.cols, size.rows);
    screen_sender_update(shell->sender);
    machine_shell_resize(shell->machine, (unsigned)size.cols, (unsigned)size.rows);
}

const struct term *shell_term(const struct shell *shell)
{
    return shell ? shell->term : NULL;
}

void shell_take_output(struct shell *shell, struct span bytes)
{
    struct buf replies = {0};

    term_feed(shell->term, bytes);
    term_take_replies(shell->term, &replies);
    screen_sender_update(shell->sender);
    if (replies.len && shell->is_running)
        machine_shell_write(shell->machine, buf_span(&replies));
    buf_free(&replies);
}

void shell_take_exit(struct shell *shell)
{
    shell->is_running = false;
    shell_take_output(shell, span_text(SHELL_GONE "[the shell has exited]\r\n"));
}
