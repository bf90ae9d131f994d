#include "sandbox/shell.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/authority.h"
#include "sandbox/typists.h"

/* A program that copies in a loop fills nobody's link. */
#define COPY_PAUSE_MS 500
#define PASTE_START "\033[200~"

/* Undoes what a program may have left on, so that the next shell starts on a sane screen. */
#define SHELL_GONE                                                                                 \
    "\030\033[?1047l\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?2004l\033[?2031l\033[!"      \
    "p\033]2;\a\r\n"

struct shell {
    struct room *room;
    struct machine *machine;
    struct shell_entry entry;
    char account[MACHINE_ACCOUNT_SIZE]; /* empty for the shared one */
    struct term *term;
    struct screen_sender *sender;
    bool is_running;
    struct id sandbox;
    struct typists typists;
    /* The last paste of several lines. bash runs each line of one, whatever interrupts another. */
    struct paste {
        bool is_known, is_reported;
        struct id member;
        uint64_t prompts; /* the term's, at that time */
    } paste;
    uint64_t frame; /* of synchronised output, while one is open */
    int64_t frame_until, next_copy_at;
};

/* What is copied while nobody drives is dropped, so that it reaches no later driver. */
static void pass_copy(struct shell *shell)
{
    struct shell_news news = {SHELL_COPY, {shell->sandbox, shell->entry.number}};
    struct buf text = {0};
    struct id driver;

    if (room_now(shell->room) < shell->next_copy_at) {
        room_wake(shell->room, shell->next_copy_at);
        return;
    }

    enum term_copy copy = term_take_copy(shell->term, &text);
    if (copy && typists_last(&shell->typists, &driver) &&
        authority_allows_on(shell->room, driver, RIGHT_DRIVER, news.shell)) {
        news.copied = buf_span(&text);
        room_send(shell->room, driver, shell_news_frame(news), NULL);
        shell->next_copy_at = room_now(shell->room) + COPY_PAUSE_MS + (int64_t)(text.len >> 6);
    }
    buf_free(&text);
}

static void watch_frame(struct shell *shell)
{
    if (term_open_frame(shell->term) != shell->frame)
        shell->frame_until = room_now(shell->room) + TERM_FRAME_MS;
    shell->frame = term_open_frame(shell->term);
    if (shell->frame)
        room_wake(shell->room, shell->frame_until);
}

static void on_tick(void *context)
{
    struct shell *shell = context;

    if (shell->frame && room_now(shell->room) >= shell->frame_until) {
        term_end_frame(shell->term);
        shell_take_output(shell, SPAN_EMPTY);
    }
    watch_frame(shell);
    pass_copy(shell);
}

static void on_dropped(void *room, bool dropped)
{
    if (dropped)
        room_announce(room, "dropped the keys that the shell had not yet read");
}

static void note_paste(struct shell *shell, struct id member, struct span keys)
{
    const uint8_t *start = memmem(keys.data, keys.len, PASTE_START, strlen(PASTE_START));

    if (!start || !term_modes(shell->term).bracketed_paste)
        return;
    keys = span_skip(keys, (size_t)(start - keys.data) + strlen(PASTE_START));
    for (size_t i = 0; i < keys.len && keys.data[i] != '\033'; i++) {
        if (keys.data[i] == '\r' || keys.data[i] == '\n') {
            shell->paste = (struct paste){true, false, member, term_prompts(shell->term)};
            return;
        }
    }
}

/* The program has left the prompt at which it took the paste, and has not come to another. */
static bool runs_lapsed_paste(const struct shell *shell)
{
    return shell->paste.is_known && shell->paste.prompts == term_prompts(shell->term) &&
           !term_modes(shell->term).bracketed_paste &&
           !custody_drives(shell->room, shell->paste.member, shell->entry.number);
}

static void drop_lapsed_keys(struct shell *shell, bool even_gone)
{
    uint64_t since;

    if (!custody_is_ours(shell->room) ||
        !typists_take_lapsed(&shell->typists, shell->room, shell->entry.number, even_gone, &since))
        return;
    machine_shell_drop_input(shell->machine, shell->entry.number, since, on_dropped, shell->room);
    if (runs_lapsed_paste(shell)) {
        shell->paste.is_reported = true;
        room_notice(shell->room,
                    "the shell %s may still be running lines that %s pasted; /panic now ends that "
                    "shell and starts another",
                    shell->entry.name, room_name(shell->room, shell->paste.member));
    }
}

void shell_end_reported_paste(struct shell *shell)
{
    if (!shell->paste.is_reported || !runs_lapsed_paste(shell))
        return;
    machine_shell_close(shell->machine, shell->entry.number);
    shell_take_exit(shell);
    room_announce(shell->room, "ended the shell %s, to stop a paste", shell->entry.name);
    shell_start(shell, NULL);
}

void shell_drop_lapsed_keys(struct shell *shell)
{
    drop_lapsed_keys(shell, true);
}

static void on_sandbox_changed(void *context)
{
    drop_lapsed_keys(context, false);
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed, .tick = on_tick};

static struct term_size within_limits(struct term_size size)
{
    size.cols = MAX(TERM_COLS_MIN, MIN(size.cols, TERM_COLS_MAX));
    size.rows = MAX(TERM_ROWS_MIN, MIN(size.rows, TERM_ROWS_MAX));
    return size;
}

struct shell *shell_new(struct room *room, struct machine *machine, struct id sandbox,
                        const struct shell_entry *entry, struct term_size size)
{
    struct shell shell = {room, machine, *entry, .sandbox = sandbox};

    size = within_limits(size);
    if (entry->is_own && !room_member(room, entry->of)->agent &&
        machine_engine(machine)->abilities & ENGINE_ACCOUNTS)
        machine_account_name(room_name(room, entry->of), id_span(&entry->of), shell.account);
    shell.term = term_new(size.cols, size.rows, TERM_SCROLLBACK_DEFAULT);
    shell.sender = screen_sender_new(room, (struct shell_id){sandbox, entry->number}, shell.term);
    term_hold_frames(shell.term);

    struct shell *kept = xmemdup(&shell, sizeof shell);
    room_attach(room, &hooks, kept);
    return kept;
}

void shell_free(struct shell *shell)
{
    if (!shell)
        return;
    room_detach(shell->room, &hooks, shell);
    typists_release(&shell->typists);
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
    return shell_type_for(shell, NULL, keys, why);
}

enum err shell_type_for(struct shell *shell, const struct id *member, struct span keys,
                        struct why *why)
{
    if (!shell_is_running(shell))
        return fail_with(why, ERR_MISSING,
                         "the shell has exited; a driver's next key starts another");
    if (machine_shell_write(shell->machine, shell->entry.number, keys))
        return fail_with(why, ERR_LIMIT,
                         "the shell is not reading its input; those keys were dropped");
    typists_note(&shell->typists, member, keys.len);
    if (member && keys.len)
        note_paste(shell, *member, keys);
    screen_sender_expect_answer(shell->sender, member);
    return ERR_OK;
}

static void pass_replies(struct shell *shell)
{
    struct buf replies = {0};

    if (term_take_replies(shell->term, &replies) && shell->is_running)
        machine_shell_write(shell->machine, shell->entry.number, buf_span(&replies));
    buf_free(&replies);
}

void shell_set_colors(struct shell *shell, const struct screen_colors *colors)
{
    term_set_colors(shell->term, colors);
    pass_replies(shell);
}

void shell_resize(struct shell *shell, struct term_size size)
{
    size = within_limits(size);
    if (size.cols == term_size(shell->term).cols && size.rows == term_size(shell->term).rows)
        return;
    screen_sender_flush(shell->sender);
    term_resize(shell->term, size.cols, size.rows);
    pass_replies(shell);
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
    term_feed(shell->term, bytes);
    screen_sender_update(shell->sender);
    pass_replies(shell);
    watch_frame(shell);
    pass_copy(shell);
}

void shell_take_exit(struct shell *shell)
{
    shell->is_running = shell->paste.is_known = false;
    term_end_frame(shell->term);
    shell_take_output(shell, span_text(SHELL_GONE "[the shell has exited]\r\n"));
    shell->entry.has_exited = true;
    custody_put_shell(shell->room, &shell->entry);
}
