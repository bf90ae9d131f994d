/* hackhouse share: a room around one command, which ends when the command does. */
#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/spawn.h"
#include "base/process/words.h"
#include "base/text.h"
#include "cli/background/idle_end.h"
#include "cli/host.h"
#include "cli/own_tmux.h"
#include "cli/subcommands.h"
#include "client/feature.h"
#include "client/shells.h"
#include "client/sshkey/verifier.h"
#include "room/custody.h"
#include "sandbox/owner.h"
#include "term/readable.h"

#define EXIT_NO_COMMAND 127
#define SECONDS_MAX (365L * 24 * 60 * 60)
#define RECHECK_MS 25
#define LAST_SCREEN_MAX 16384
#define WARNING_MS 60000L
/* A guest whose connection broke gets this long to come back, or --wait if that is less. */
#define RETURN_MS 60000L

static const struct flag flags[] = {
    {"wait", "SECONDS", "exit if nobody has come by then, or once the last guest has left"},
    {"timeout", "SECONDS", "exit then, whoever is there, after a warning"},
    {"drive", NULL, "give drive to whoever --allow lets in"},
    {0},
};

struct share {
    struct words command;
    uint64_t wait_seconds, timeout_seconds; /* 0 for none */

    struct visit *visit;
    struct room *room;
    struct event *start, *wait, *warning, *timeout;
    bool is_ready, has_started, has_had_guest, is_over;
    int64_t guests_may_return_until;
};

static void finish(struct share *share, int status, const char *reason)
{
    if (share->is_over || client_is_leaving(share->visit->client))
        return;
    share->is_over = true;
    share->visit->status = status;
    room_announce(share->room, "%s, so the room closes", reason);
    if (share->visit->background)
        buf_printf(&share->visit->last_words, "hackhouse: %s\n", reason);
    client_leave(share->visit->client, LEAVE_NOW);
}

/* The full screen is about to vanish, and a command that failed has said why on it. */
static void leave_last_screen(struct visit *visit)
{
    const struct term *term = client_screen(visit->client);

    if (!term || !background_is_attached(visit->background))
        return;
    char *text = readable_screen(term, 0, LAST_SCREEN_MAX);
    struct span shown = text_trim(span_text(text));
    if (shown.len)
        buf_printf(&visit->last_words, "%.*s\n", (int)shown.len, shown.data);
    free(text);
}

static void on_exited(void *context, int status)
{
    char reason[64];

    leave_last_screen(((struct share *)context)->visit);
    snprintf(reason, sizeof reason, "the command exited with status %d", status);
    finish(context, status, reason);
}

/* With no window here, the drivers' windows set the size. */
static void fill_window(struct visit *visit)
{
    bool has_window = visit_mode(visit->args) == ATTACH_SCREEN && !args_has(visit->args, "detach");

    if (visit->background)
        background_show_only_shell(visit->background);
    if (!has_window && !args_has(visit->args, "size"))
        owner_have_no_window(client_owner(visit->client));
}

static bool is_allowed(void *verifier, struct id member)
{
    return verifier_allows(verifier, member);
}

static void on_start(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct share *share = context;
    struct machine_options options = {.config = share->visit->config,
                                      .command = words_list(&share->command),
                                      .is_command_only = args_operand(share->visit->args, 0)};
    const struct engine *engine;
    struct why why;

    if (client_is_leaving(share->visit->client))
        return;
    enum err err = engine_choose("local", &engine, &why);
    if (!err)
        err = owner_start(client_owner(share->visit->client), engine, &options, &why);
    share->has_started = !err;
    if (!err && args_has(share->visit->args, "drive"))
        client_grant_to_chosen(share->visit->client, is_allowed, share->visit->verifier);
    if (err == ERR_INCOMPLETE)
        timer_start(share->start, RECHECK_MS);
    else if (err)
        finish(share, EXIT_FAILED, why.text);
    else
        fill_window(share->visit);
}

static void on_wait(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct share *share = context;

    if (!idle_end_has_company(share->room))
        finish(share, EXIT_DONE,
               share->has_had_guest ? "the last guest has left" : "nobody came in time");
}

static int64_t warning_ms(const struct share *share)
{
    return MIN(WARNING_MS, (int64_t)share->timeout_seconds * 1000 / 2);
}

static void on_warning(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct share *share = context;
    int64_t seconds = (warning_ms(share) + 999) / 1000;

    room_announce(share->room, "warning: this room closes in %jd second%s, at its --timeout",
                  (intmax_t)seconds, seconds == 1 ? "" : "s");
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    finish(context, EXIT_DONE, "the time is up");
}

static void follow_guests(struct share *share)
{
    if (!share->wait_seconds)
        return;
    if (idle_end_has_company(share->room)) {
        share->has_had_guest = true;
        evtimer_del(share->wait);
    } else if (share->has_had_guest) {
        timer_start(share->wait, share->guests_may_return_until - clock_now());
    }
}

static void expect_return(struct share *share)
{
    share->guests_may_return_until =
        clock_now() + MIN(RETURN_MS, (int64_t)share->wait_seconds * 1000);
    follow_guests(share);
}

static void on_left(void *context, const struct member *member, bool for_good)
{
    if (!for_good && !member->agent)
        expect_return(context);
}

static void on_arrived(void *context, const struct member *member UNUSED)
{
    struct share *share = context;

    share->guests_may_return_until = 0;
}

/* After a kick or a break of our own, the guests enter later than we do. */
static void on_connection(void *context, bool up UNUSED)
{
    expect_return(context);
}

static void begin_waiting(struct share *share, const char *invite)
{
    share->is_ready = true;
    share->guests_may_return_until = 0;
    timer_start(share->start, 0);
    if (share->wait_seconds)
        timer_start(share->wait, (int64_t)share->wait_seconds * 1000);
    if (!share->visit->background)
        room_notice(share->room, "to join, run: hackhouse join '%s'", invite);
}

static void on_report(void *context, const struct report *report)
{
    struct share *share = context;

    if (report->kind == REPORT_READY && !share->is_ready)
        begin_waiting(share, report->text);
    else if (report->kind == REPORT_ROSTER)
        follow_guests(share);
    else if (report->kind == REPORT_SANDBOX && share->has_started &&
             !owner_machine(client_owner(share->visit->client)))
        finish(share, EXIT_FAILED, "the command was stopped before it had finished");
}

static const struct room_hooks room_hooks = {
    .arrived = on_arrived, .left = on_left, .connection = on_connection, .report = on_report};

static void begin(void *context, struct visit *visit)
{
    struct share *share = context;
    int64_t timeout = (int64_t)share->timeout_seconds * 1000;

    visit->outlives_input = true;
    share->visit = visit;
    share->room = client_room(visit->client);
    share->start = evtimer_new(visit->base, on_start, share);
    share->wait = evtimer_new(visit->base, on_wait, share);
    share->warning = evtimer_new(visit->base, on_warning, share);
    share->timeout = evtimer_new(visit->base, on_timeout, share);
    if (timeout) {
        timer_start(share->warning, timeout - warning_ms(share));
        timer_start(share->timeout, timeout);
    }
    room_attach(share->room, &room_hooks, share);
    owner_watch_exit(client_owner(visit->client), on_exited, share);
}

static void end(void *context)
{
    struct share *share = context;

    owner_watch_exit(client_owner(share->visit->client), NULL, NULL);
    room_detach(share->room, &room_hooks, share);
    event_free(share->start);
    event_free(share->wait);
    event_free(share->warning);
    event_free(share->timeout);
}

static enum err read_command(const struct args *args, struct words *command, struct why *why)
{
    const char *shell = getenv("SHELL");

    for (int i = 0; args_operand(args, i); i++)
        words_add(command, args_operand(args, i));
    if (!command->count)
        words_add(command, shell && *shell ? shell : "sh");

    const char *program = command->items[0];
    if (strchr(program, '/') ? access(program, X_OK) != 0 : !spawn_is_found(program))
        return fail_with(why, ERR_MISSING, "there is no program '%.200s' to run%s", program,
                         strchr(program, ' ') ? "; for a line of shell, use sh -c LINE" : "");
    /* With no full screen here, that session does not show us. */
    if (args_has(args, "detach") || visit_mode(args) != ATTACH_SCREEN)
        return ERR_OK;
    return own_tmux_check(words_list(command), why);
}

static int run(const struct args *args)
{
    static const struct host_hooks hooks = {.begin = begin, .end = end};
    struct share share = {0};
    struct why why;
    enum err err = ERR_OK;

    if (strcasecmp(args_text(args, "sbx", "local"), "local") != 0)
        err =
            fail_with(&why, ERR_USAGE,
                      "share runs its command on local; for a sandbox, use 'hackhouse host --sbx'");
    else if (args_has(args, "drive") && !args_has(args, "allow"))
        err = fail_with(&why, ERR_USAGE,
                        "--drive needs --allow FILE or --allow github:USER, or anyone who saw the "
                        "invite would have your shell");
    if (err || (err = args_number(args, "wait", 1, SECONDS_MAX, &share.wait_seconds, &why)) ||
        (err = args_number(args, "timeout", 1, SECONDS_MAX, &share.timeout_seconds, &why)))
        return subcommand_fail(err, &why);

    err = read_command(args, &share.command, &why);
    int status = err ? subcommand_fail(err, &why) : host_run(args, &hooks, &share);
    words_free(&share.command);
    return err == ERR_MISSING ? EXIT_NO_COMMAND : status;
}

const struct subcommand share_subcommand = {
    .name = "share",
    .operands = "[-- COMMAND…]",
    .summary = "open a sealed room on one command, or on your shell",
    .max_operands = INT_MAX,
    .flags = {flags, HOST_FLAG_GROUPS},
    .run = run,
};
