#include "sandbox/shell_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/reader.h"
#include "base/text.h"
#include "room/allowance.h"
#include "room/authority.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define TYPED_NAME_MAX 32
/* While someone types in one shell, each other may write this much in each turn. */
#define TURN_BYTES (32 * 1024)
#define TURN_MS 40
#define TYPING_MS 1000
/* A shell's own key lifts that for a moment, so that Ctrl-C is not left behind the flood. */
#define ANSWER_MS 250
/* For this long after a change of size, output that starts no line is taken for a redrawing. */
#define REDRAW_MS 2000
/* Each rewraps the whole scrollback, and any watcher can ask for one. */
#define FIT_EVERY_MS 250
#define FIT_BURST 4

_Static_assert(SHELLS_MAX <= MACHINE_SHELLS_MAX, "the machine holds them all");

struct slot {
    struct shell *shell;
    int64_t typed_at, redraws_until;
    int64_t turn_ends;
    size_t turn_bytes;
    bool is_paused;
    struct allowance fits;
    int64_t fit_at; /* 0 unless a change of size has been put off */
};

struct shell_set {
    struct room *room;
    struct machine *machine;
    struct id sandbox;
    struct term_size size;
    bool has_no_window;
    struct audience *audience;
    struct slot slots[SHELLS_MAX];
    unsigned last_number;
};

struct shell *shell_set_find(const struct shell_set *set, unsigned number)
{
    struct shell *shell = set ? set->slots[shell_slot(number)].shell : NULL;

    return shell && shell_entry(shell)->number == number ? shell : NULL;
}

struct audience *shell_set_audience(const struct shell_set *set)
{
    return set->audience;
}

/* Watchers and sizes */

static void resize(struct shell_set *set, struct shell *shell, struct term_size size)
{
    struct term_size before = term_size(shell_term(shell));

    shell_resize(shell, size);
    size = term_size(shell_term(shell));
    if (size.cols != before.cols || size.rows != before.rows)
        set->slots[shell_slot(shell_entry(shell)->number)].redraws_until =
            room_now(set->room) + REDRAW_MS;
}

/* False if it is to stay as it is. */
static bool choose_size(const struct shell_set *set, const struct shell_entry *entry,
                        struct term_size *size)
{
    *size = set->size;
    if (entry->rule == SIZE_OWNER &&
        (!set->has_no_window || audience_smallest_window(set->audience, entry->number, true, size)))
        return true;
    return entry->rule != SIZE_FIXED &&
           audience_smallest_window(set->audience, entry->number, false, size);
}

static void follow_windows(struct shell_set *set, struct shell *shell)
{
    const struct shell_entry *entry = shell_entry(shell);
    struct slot *slot = &set->slots[shell_slot(entry->number)];
    struct term_size size, before = term_size(shell_term(shell));
    int64_t now = room_now(set->room);

    slot->fit_at = 0;
    if (!choose_size(set, entry, &size) || (size.cols == before.cols && size.rows == before.rows))
        return;
    if ((entry->rule == SIZE_OWNER && !set->has_no_window) ||
        allowance_spend(&slot->fits, now, 1, FIT_EVERY_MS, FIT_BURST)) {
        resize(set, shell, size);
    } else {
        slot->fit_at = now + FIT_EVERY_MS;
        room_wake(set->room, slot->fit_at);
    }
}

static void follow_audience(struct shell_set *set, struct shell *shell)
{
    const struct shell_entry *entry = shell_entry(shell);
    size_t count;

    follow_windows(set, shell);
    /* A room without links has one shell, whose paint the envelope keeps for newcomers. */
    if (room_need(set->room, CAN_KEEP_PRIVATE, "", NULL))
        return;
    struct id *watchers = audience_of(set->audience, entry->number, &count);
    shell_set_watchers(shell, watchers, count);
    free(watchers);
}

static void on_audience_changed(void *context)
{
    struct shell_set *set = context;

    for (size_t i = 0; i < SHELLS_MAX; i++) {
        if (set->slots[i].shell)
            follow_audience(set, set->slots[i].shell);
    }
}

void shell_set_resize(struct shell_set *set, struct term_size size)
{
    set->size = size;
    set->has_no_window = false;
    on_audience_changed(set);
}

void shell_set_have_no_window(struct shell_set *set)
{
    set->has_no_window = true;
    on_audience_changed(set);
}

static void on_sandbox_changed(void *context)
{
    struct shell_set *set = context;

    if (set->has_no_window)
        on_audience_changed(set);
}

static enum err set_size(struct shell_set *set, struct shell *shell,
                         const struct shell_request *request, struct why *why)
{
    if (request->rule == SIZE_FIXED) {
        if (request->cols < TERM_COLS_MIN || request->cols > TERM_COLS_MAX ||
            request->rows < TERM_ROWS_MIN || request->rows > TERM_ROWS_MAX)
            return fail_with(why, ERR_USAGE, "a shell's size is from %dx%d to %dx%d", TERM_COLS_MIN,
                             TERM_ROWS_MIN, TERM_COLS_MAX, TERM_ROWS_MAX);
        resize(set, shell,
               (struct term_size){.cols = (int)request->cols, .rows = (int)request->rows});
    }
    shell_set_size_rule(shell, request->rule);
    follow_audience(set, shell);
    return ERR_OK;
}

/* Opening and closing */

/* They follow /shell as its own words. */
static bool is_reserved(const char *name)
{
    static const char *const words[] = {"new", "close", "show", "all", "beside"};

    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(name, words[i]) == 0)
            return true;
    }
    return false;
}

static enum err check_name(const struct shell_set *set, const char *name, struct why *why)
{
    size_t len = strspn(name, NAME_CHARACTERS);

    if (name[len] || len > TYPED_NAME_MAX || *name == '-' || *name == '.')
        return fail_with(why, ERR_USAGE,
                         "a shell's name is up to %d letters, digits, dots, dashes and "
                         "underscores, and starts with no dot or dash",
                         TYPED_NAME_MAX);
    if (is_reserved(name))
        return fail_with(why, ERR_USAGE, "'%s' is a word of /shell; choose another name", name);
    if (custody_shell_named(set->room, name))
        return fail_with(why, ERR_DENIED, "there is a shell called %s already; /shell %s shows it",
                         name, name);
    return ERR_OK;
}

/* `stem`, or if that is taken, the first of stem-2, stem-3… that is free. With no stem: 2, 3… */
static void make_name(const struct shell_set *set, const char *stem, char name[SHELL_NAME_SIZE])
{
    int len = (int)utf8_prefix(span_text(stem), SHELL_NAME_SIZE - sizeof "-99").len;

    snprintf(name, SHELL_NAME_SIZE, "%.*s", len, stem);
    for (int n = 2; !*name || is_reserved(name) || custody_shell_named(set->room, name); n++)
        snprintf(name, SHELL_NAME_SIZE, "%.*s%s%d", len, stem, len ? "-" : "", n);
}

static enum err open_shell(struct shell_set *set, struct shell_entry *entry, struct why *why)
{
    enum err err = room_need(set->room, CAN_KEEP_PRIVATE, "a second shell", why);

    if (err)
        return err;
    if (custody_sandbox(set->room)->shell_count == SHELLS_MAX)
        return fail_with(why, ERR_LIMIT,
                         "the sandbox has %d shells, which is the most; /shell close NAME ends one",
                         SHELLS_MAX);
    do
        entry->number = ++set->last_number;
    while (set->slots[shell_slot(entry->number)].shell);
    struct shell *shell = shell_new(set->room, set->machine, set->sandbox, entry, set->size);
    if ((err = shell_start(shell, why))) {
        shell_free(shell);
        return err;
    }
    set->slots[shell_slot(entry->number)] = (struct slot){shell};
    custody_put_shell(set->room, entry);
    return ERR_OK;
}

enum err shell_set_open_own(struct shell_set *set, const struct member *member, unsigned *number,
                            struct why *why)
{
    const struct shell_entry *known = custody_shell_of(set->room, member->id);
    struct shell_entry entry = {.is_own = true, .of = member->id, .rule = SIZE_FIT};

    if (known) {
        *number = known->number;
        return ERR_OK;
    }
    /* An agent has no window to fit. */
    if (member->agent)
        entry.rule = SIZE_OWNER;
    make_name(set, member->name, entry.name);
    enum err err = open_shell(set, &entry, why);
    *number = entry.number;
    return err;
}

static enum err open_shared(struct shell_set *set, const struct member *by, const char *name,
                            unsigned *number, struct why *why)
{
    struct shell_entry entry = {.rule = room_is_self(set->room, by->id) ? SIZE_OWNER : SIZE_FIT};
    enum err err = *name ? check_name(set, name, why) : ERR_OK;

    if (err)
        return err;
    make_name(set, name, entry.name);
    if (!(err = open_shell(set, &entry, why)))
        *number = entry.number;
    return err;
}

static enum err close_shell(struct shell_set *set, const struct member *by, struct shell *shell,
                            struct why *why)
{
    struct shell_entry entry = *shell_entry(shell);

    if (entry.number == SHELL_MAIN)
        return fail_with(why, ERR_DENIED, "main cannot be closed; /sbx stop ends the sandbox");
    if (entry.is_own && !room_is_self(set->room, by->id))
        return fail_with(why, ERR_DENIED, "only the sandbox's owner closes a member's own shell");
    machine_shell_close(set->machine, entry.number);
    shell_free(shell);
    set->slots[shell_slot(entry.number)] = (struct slot){0};
    audience_note_closed(set->audience, entry.number);
    if (room_is_self(set->room, by->id))
        room_announce(set->room, "closed the shell %s", entry.name);
    else
        room_announce(set->room, "%s closed the shell %s", by->name, entry.name);
    custody_remove_shell(set->room, entry.number);
    return ERR_OK;
}

/* What members send */

static enum err serve(struct shell_set *set, const struct member *from,
                      const struct shell_request *request, unsigned *opened, struct why *why)
{
    struct shell *shell = shell_set_find(set, request->shell.number);

    if (request->op == SHELL_OPEN && !authority_allows(set->room, from->id, RIGHT_DRIVER))
        return fail_with(why, ERR_DENIED, "opening a shell needs drive; ask %s to /grant %s",
                         room_self(set->room)->name, from->name);
    if (request->op == SHELL_OPEN)
        return open_shared(set, from, request->name, opened, why);
    if (!shell)
        return fail_with(why, ERR_MISSING, "that shell has been closed");
    if (!authority_allows_on(set->room, from->id, RIGHT_DRIVER, request->shell))
        return fail_with(why, ERR_DENIED, "you have no drive in the shell %s",
                         shell_entry(shell)->name);
    if (request->op == SHELL_CLOSE)
        return close_shell(set, from, shell, why);
    return request->op == SHELL_SIZE ? set_size(set, shell, request, why) : shell_start(shell, why);
}

static void take_colors(struct shell_set *set, const struct member *from,
                        const struct shell_request *request)
{
    struct shell *shell = shell_set_find(set, request->shell.number);
    struct reader r = reader_over(request->colors);
    struct screen_colors colors;

    colors.fg = COLOR_VALUE(reader_u32(&r));
    colors.bg = COLOR_VALUE(reader_u32(&r));
    for (size_t i = 0; i < COUNT(colors.palette); i++)
        colors.palette[i] = COLOR_VALUE(reader_u32(&r));
    if (shell && !reader_finish(&r) &&
        authority_allows_on(set->room, from->id, RIGHT_DRIVER, request->shell))
        shell_set_colors(shell, &colors);
}

static void take_request(struct shell_set *set, const struct member *from,
                         const struct shell_request *request)
{
    struct shell_news answer = {SHELL_ANSWER, {set->sandbox, SHELL_NONE}};
    struct why why;

    if (request->op == SHELL_WATCH || request->op == SHELL_SCREEN || request->op == SHELL_RECEIPT ||
        request->op == SHELL_LINES)
        return;
    if (request->op == SHELL_COLORS) {
        take_colors(set, from, request);
        return;
    }
    if (serve(set, from, request, &answer.shell.number, &why))
        answer.refusal = span_text(why.text);
    room_send(set->room, from->id, shell_news_frame(answer), NULL);
}

void shell_set_drop_lapsed_keys(struct shell_set *set)
{
    for (size_t i = 0; set && i < SHELLS_MAX; i++) {
        if (set->slots[i].shell)
            shell_drop_lapsed_keys(set->slots[i].shell);
    }
}

void shell_set_end_reported_pastes(struct shell_set *set)
{
    for (size_t i = 0; set && i < SHELLS_MAX; i++) {
        if (set->slots[i].shell)
            shell_end_reported_paste(set->slots[i].shell);
    }
}

static void set_paused(struct shell_set *set, struct slot *slot, bool paused)
{
    if (slot->is_paused != paused)
        machine_shell_pause(set->machine, shell_entry(slot->shell)->number, paused);
    slot->is_paused = paused;
}

static void take_keys(struct shell_set *set, const struct member *from, struct keys_message keys)
{
    struct slot *slot = &set->slots[shell_slot(keys.shell.number)];
    struct why why;

    if (!shell_set_find(set, keys.shell.number))
        return;
    if (!shell_is_running(slot->shell))
        shell_start(slot->shell, NULL);
    if (shell_type_for(slot->shell, &from->id, keys.bytes, &why))
        room_send(set->room, from->id, (struct frame){FRAME_REFUSAL, .bytes = span_text(why.text)},
                  NULL);
    slot->typed_at = room_now(set->room);
    set_paused(set, slot, false);
    audience_note_keys(set->audience, from->id, keys.shell.number);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct keys_message keys;
    struct shell_request request;

    if (keys_message_parse(frame, &keys))
        take_keys(context, from, keys);
    else if (shell_request_parse(frame, &request))
        take_request(context, from, &request);
}

/* Output */

static bool must_take_turns(const struct shell_set *set, const struct slot *slot, int64_t now)
{
    for (const struct slot *other = set->slots; other < set->slots + SHELLS_MAX; other++) {
        if (other != slot && other->typed_at && now - other->typed_at < TYPING_MS)
            return now - slot->typed_at >= ANSWER_MS;
    }
    return false;
}

void shell_set_take_output(struct shell_set *set, unsigned number, struct span bytes)
{
    struct slot *slot = &set->slots[shell_slot(number)];
    int64_t now = room_now(set->room);

    shell_take_output(slot->shell, bytes);
    if (now >= slot->redraws_until || memchr(bytes.data, '\n', bytes.len))
        audience_note_output(set->audience, number);
    if (now >= slot->turn_ends) {
        slot->turn_ends = now + TURN_MS;
        slot->turn_bytes = 0;
    }
    slot->turn_bytes += bytes.len;
    if (slot->turn_bytes >= TURN_BYTES && must_take_turns(set, slot, now)) {
        set_paused(set, slot, true);
        room_wake(set->room, slot->turn_ends);
    }
}

static void on_tick(void *context)
{
    struct shell_set *set = context;

    for (struct slot *slot = set->slots; slot < set->slots + SHELLS_MAX; slot++) {
        if (slot->is_paused && room_now(set->room) >= slot->turn_ends)
            set_paused(set, slot, false);
        else if (slot->is_paused)
            room_wake(set->room, slot->turn_ends);
        if (slot->fit_at && room_now(set->room) >= slot->fit_at)
            follow_windows(set, slot->shell);
        else if (slot->fit_at)
            room_wake(set->room, slot->fit_at);
    }
}

static const struct room_hooks hooks = {
    .frame = on_frame, .sandbox_changed = on_sandbox_changed, .tick = on_tick};

struct shell_set *shell_set_new(struct room *room, struct machine *machine, struct id sandbox,
                                struct term_size size)
{
    struct shell_set *set = xmalloc(sizeof *set);

    *set = (struct shell_set){room, machine, sandbox, size};
    set->audience = audience_new(room, sandbox, on_audience_changed, set);
    set->slots[SHELL_MAIN].shell =
        shell_new(room, machine, sandbox, &(struct shell_entry){SHELL_MAIN, "main"}, size);
    room_attach(room, &hooks, set);
    on_audience_changed(set);
    return set;
}

void shell_set_free(struct shell_set *set)
{
    if (!set)
        return;
    room_detach(set->room, &hooks, set);
    for (size_t i = 0; i < SHELLS_MAX; i++)
        shell_free(set->slots[i].shell);
    audience_free(set->audience);
    free(set);
}
