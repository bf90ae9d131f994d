#include "sandbox/shell.h"

#include <stdlib.h>

#include "base/alloc.h"

/* Undoes what a program may have left on, so that the next shell starts on a sane screen. */
#define SHELL_GONE                                                                                 \
    "\030\033[?1047l\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?2004l\033[!p\r\n"

struct shell {
    struct room *room;
    struct machine *machine;
    struct shell_entry entry;
    char account[MACHINE_ACCOUNT_SIZE]; /* empty for the shared one */
    struct term *term;
    struct screen_sender *sender;
    bool is_running;
};

static struct term_size within_limits(struct term_size size)
{
    size.cols = MAX(TERM_COLS_MIN, MIN(size.cols, TERM_COLS_MAX));
    size.rows = MAX(TERM_ROWS_MIN, MIN(size.rows, TERM_ROWS_MAX));
    return size;
}

struct shell *shell_new(struct room *room, struct machine *machine, struct id sandbox,
                        const struct shell_entry *entry, struct term_size size)
{
    struct shell shell = {room, machine, *entry};

    size = within_limits(size);
    if (entry->is_own && machine_engine(machine)->abilities & ENGINE_ACCOUNTS)
        machine_account_name(room_name(room, entry->of), id_span(&entry->of), shell.account);
    shell.term = term_new(size.cols, size.rows, TERM_SCROLLBACK_DEFAULT);
    shell.sender = screen_sender_new(room, (struct shell_id){sandbox, entry->number}, shell.term);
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
    enum err err = machine_shell_open(shell->machine, shell->entry.number,
                                      *shell->account ? shell->account : NULL, (unsigned)size.cols,
                                      (unsigned)size.rows, why);
    shell->is_running = !err;
    if (!err && shell->entry.has_exited) {
        shell->entry.has_exited = false;
        custody_put_shell(shell->room, &shell->entry);
    }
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
                         "the shell has exited; a driver's next key starts another");
    if (machine_shell_write(shell->machine, shell->entry.number, keys))
        return fail_with(why, ERR_LIMIT,
                         "the shell is not reading its input; those keys were dropped");
    screen_sender_expect_answer(shell->sender);
    return ERR_OK;
}

void shell_resize(struct shell *shell, struct term_size size)
{
    size = within_limits(size);
    if (size.cols == term_size(shell->term).cols && size.rows == term_size(shell->term).rows)
        return;
    screen_sender_flush(shell->sender);
    term_resize(shell->term, size.cols, size.rows);
    screen_sender_update(shell->sender);
    machine_shell_resize(shell->machine, shell->entry.number, (unsigned)size.cols,
                         (unsigned)size.rows);
}

void shell_set_watchers(struct shell *shell, const struct id *members, size_t count)
{
    screen_sender_set_watchers(shell->sender, members, count);
}

void shell_set_size_rule(struct shell *shell, enum size_rule rule)
{
    shell->entry.rule = rule;
    custody_put_shell(shell->room, &shell->entry);
}

const struct shell_entry *shell_entry(const struct shell *shell)
{
    return &shell->entry;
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
        machine_shell_write(shell->machine, shell->entry.number, buf_span(&replies));
    buf_free(&replies);
}

void shell_take_exit(struct shell *shell)
{
    shell->is_running = false;
    shell_take_output(shell, span_text(SHELL_GONE "[the shell has exited]\r\n"));
    shell->entry.has_exited = true;
    custody_put_shell(shell->room, &shell->entry);
}
