#include "cli/background/background.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/process/words.h"
#include "cli/background/attach.h"
#include "cli/background/drive_hold.h"
#include "cli/background/idle_end.h"
#include "cli/background/loan.h"
#include "cli/background/missed.h"
#include "cli/background/rooms.h"
#include "client/feature.h"
#include "client/route/route_commands.h"
#include "lines/format.h"
#include "lines/lines.h"
#include "room/authority.h"
#include "room/host.h"
#include "tui/tui.h"

#define RECHECK_MS 25
#define INHERITED_FDS_MAX 256

const char *const attach_mode_names[ATTACH_MODES] = {"screen", "plain", "json"};

/* How the attached process is about to be let go. */
enum parting {
    PARTING_NONE,
    PARTING_WHEN_DONE, /* its input has ended */
    PARTING_WISHED,
    PARTING_LOST, /* its window closed, or it was killed */
};

struct background {
    const struct room_name *name;
    struct background_options options;
    int nothing, log; /* the standard streams while nothing is attached */
    struct client *client;
    struct drive_hold *drive_hold;
    struct idle_end *idle_end;
    struct missed missed;
    /* The full screen follows the room even with no terminal, so that its chat is whole. */
    struct tui *tui;
    struct front_end screen;

    int connection; /* of the attached process, or -1 */
    struct event *readable, *part;
    enum parting parting;
    bool awaits_ready, holds_screen;
    struct event *show;
    struct lines *lines;
    struct front_end shown; /* the screen's, or that of `lines` */
    struct loan *loan;
};

static void part_soon(struct background *background, enum parting how)
{
    if (background->parting < PARTING_WISHED || how == PARTING_LOST)
        background->parting = how;
    event_active(background->part, EV_TIMEOUT, 0);
}

/* The front end that the client sees */

static void tell_ready(struct background *background, const struct report *report)
{
    const struct room *room = client_room(background->client);
    struct buf text = {0};

    if (background->options.mode == ATTACH_JSON)
        format_json(background->client, report, &text);
    else if (report->text && authority_allows(room, room_self(room)->id, RIGHT_FOUNDER))
        buf_printf(&text, "%s\n", report->text);
    file_write_all(STDOUT_FILENO, buf_span(&text));
    buf_free_wiped(&text);
    char *warning = route_reach_warning(background->client);
    if (warning)
        fprintf(stderr, "hackhouse: %s\n", warning);
    free(warning);
    part_soon(background, PARTING_WISHED);
}

/* Opening a route, or waiting at a door, can take minutes. */
static void tell_progress(struct background *background, const struct report *report)
{
    struct buf text = {0};

    if (report->kind == REPORT_READY) {
        tell_ready(background, report);
    } else if (report->kind != REPORT_CHAT && report->kind != REPORT_ROSTER) {
        format_plain(background->client, report, &text);
        file_write_all(STDERR_FILENO, buf_span(&text));
        buf_free(&text);
    }
}

static void on_report(void *context, const struct report *report)
{
    struct background *background = context;
    bool is_answer = report->kind == REPORT_SCREEN || report->kind == REPORT_INVITE ||
                     report->kind == REPORT_DIFF;

    missed_take(&background->missed, background->client, report,
                background->connection >= 0 && !background->awaits_ready);
    if (background->lines)
        background->shown.report(background->shown.context, report);
    /* A script's answers would lie open over the panes at the next attach. */
    if (!background->lines || !is_answer)
        background->screen.report(background->screen.context, report);
    if (background->holds_screen && report->kind == REPORT_READY)
        event_active(background->show, EV_TIMEOUT, 0);
    else if ((background->awaits_ready && !background->parting) ||
             (background->holds_screen && !room_self(client_room(background->client))))
        tell_progress(background, report);
}

static void on_idle(void *context)
{
    const struct front_end *shown = &((struct background *)context)->shown;

    if (shown->idle)
        shown->idle(shown->context);
}

static enum err on_command(void *context, const char *name, const char *args, struct why *why)
{
    const struct front_end *screen = &((struct background *)context)->screen;

    return screen->command(screen->context, name, args, why);
}

static void end_loan(struct background *background)
{
    loan_end(background->loan);
    background->loan = NULL;
}

static void on_lend_terminal(void *context, bool lent)
{
    struct background *background = context;

    end_loan(background);
    background->shown.lend_terminal(background->shown.context, lent);
    if (lent)
        background->loan = loan_begin(client_base(background->client));
}

static void on_detach(void *context)
{
    part_soon(context, PARTING_WISHED);
}

/* Each front end names itself to the client when it is made or freed, so this follows that. */
static void stand_in_front(struct background *background)
{
    background->shown =
        background->lines ? *client_front_end(background->client) : background->screen;
    client_set_front_end(background->client,
                         &(struct front_end){.context = background,
                                             .report = on_report,
                                             .idle = on_idle,
                                             .command = background->lines ? NULL : on_command,
                                             .lend_terminal = on_lend_terminal,
                                             .detach = on_detach});
}

/* Letting go */

static void close_front_end(struct background *background)
{
    end_loan(background);
    tui_detach(background->tui);
    lines_free(background->lines);
    background->lines = NULL;
    if (background->readable)
        event_free(background->readable);
    background->readable = NULL;
    evtimer_del(background->part);
}

static void let_go(struct background *background, int status, const char *text)
{
    if (background->connection < 0)
        return;
    lines_abandon(background->lines);
    close_front_end(background);
    stand_in_front(background);
    dup2(background->nothing, STDIN_FILENO);
    dup2(background->nothing, STDOUT_FILENO);
    dup2(background->log, STDERR_FILENO);
    control_send_end(background->connection, status, text, false);
    close(background->connection);
    background->connection = -1;
    background->parting = PARTING_NONE;
    background->awaits_ready = background->holds_screen = false;
    idle_end_set(background->idle_end, false);
}

/* A script sees the outcome of its last line, even of /quit. */
static bool has_more_to_show(const struct background *background)
{
    const struct client *client = background->client;
    const struct room *room = client_room(client);

    if (background->parting == PARTING_LOST || !background->lines)
        return false;
    return lines_is_behind(background->lines) ||
           (background->parting == PARTING_WHEN_DONE &&
            (client_has_lines(client) || client_is_leaving(client) ||
             !background->missed.is_ready || (room_is_connected(room) && !room_is_flushed(room))));
}

static void on_part(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct background *background = context;
    const char *name = background->name->text;
    bool is_lost = background->parting == PARTING_LOST;

    if (has_more_to_show(background)) {
        timer_start(background->part, RECHECK_MS);
        return;
    }
    char *text =
        xasprintf("'%s' goes on in the background; 'hackhouse attach %s' takes it up", name, name);
    bool is_script =
        background->lines || (background->awaits_ready && background->options.mode == ATTACH_JSON);
    let_go(background, EXIT_SUCCESS, is_script ? "" : text);
    free(text);
    if (is_lost)
        drive_hold_set(background->drive_hold, true);
    /* There is nothing yet to come back to. */
    if (is_lost && !background->missed.is_ready)
        client_leave(background->client, LEAVE_NOW);
}

/* Attaching */

static void suspend(struct background *background, bool whole_job)
{
    if (background->loan)
        return;
    background->shown.lend_terminal(background->shown.context, true);
    control_send(background->connection, "suspend", json_pack("{sb}", "job", whole_job));
}

/* After SIGSTOP too, when a shell may have had the terminal and changed its modes. */
static void resume(struct background *background)
{
    if (background->loan)
        return;
    background->shown.lend_terminal(background->shown.context, false);
    tui_refresh(background->tui, true);
}

static void on_message(evutil_socket_t fd, short what UNUSED, void *context)
{
    struct background *background = context;
    json_t *message;
    enum err err = control_receive(fd, &message, NULL);

    if (err && err != ERR_INCOMPLETE) {
        event_del(background->readable);
        part_soon(background, PARTING_LOST);
    } else if (control_is(message, "detach")) {
        lines_abandon(background->lines);
        part_soon(background, PARTING_WISHED);
    } else if (control_is(message, "resize")) {
        tui_refresh(background->tui, false);
    } else if (control_is(message, "pause")) {
        suspend(background, false);
    } else if (control_is(message, "resume")) {
        resume(background);
    }
    json_decref(message);
}

static void on_suspend(void *context)
{
    suspend(context, true);
}

static void on_closed(void *context)
{
    part_soon(context, PARTING_LOST);
}

static void on_input_ended(void *context)
{
    /* A terminal that has hung up reads as the end of input too. */
    bool has_hung_up = !isatty(STDIN_FILENO) && errno == EIO;

    part_soon(context, has_hung_up ? PARTING_LOST : PARTING_WHEN_DONE);
}

/* The user's shell may take a key first, and the room must not then wait for another. */
static void keep_input_from_blocking(void)
{
    const char *path = ttyname(STDIN_FILENO);
    int fd = path ? open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;

    if (fd >= 0) {
        dup2(fd, STDIN_FILENO);
        close(fd);
    }
}

static void open_lines(struct background *background, bool json)
{
    struct buf earlier = {0};

    background->lines = lines_new(
        background->client,
        &(struct lines_options){.json = json, .context = background, .ended = on_input_ended});
    stand_in_front(background);
    missed_format(&background->missed, background->client, json, &earlier);
    lines_write(background->lines, buf_span(&earlier));
    buf_free_wiped(&earlier);
}

/* The standard streams are the new process's by now. */
static enum err open_front_end(struct background *background, enum attach_mode mode,
                               const char *const *env, struct why *why)
{
    struct tui_terminal terminal = {.input = STDIN_FILENO,
                                    .output = STDOUT_FILENO,
                                    .env = env,
                                    .context = background,
                                    .suspend = on_suspend,
                                    .closed = on_closed};
    enum err err = ERR_OK;

    if (!background->readable)
        background->readable = event_new(client_base(background->client), background->connection,
                                         EV_READ | EV_PERSIST, on_message, background);
    event_add(background->readable, NULL);
    if (background->awaits_ready || background->holds_screen)
        return ERR_OK;
    keep_input_from_blocking();
    if (mode != ATTACH_SCREEN)
        open_lines(background, mode == ATTACH_JSON);
    else if ((err = tui_attach(background->tui, terminal, why)))
        return err;
    missed_mark_seen(&background->missed);
    idle_end_set(background->idle_end, true);
    drive_hold_set(background->drive_hold, false);
    return ERR_OK;
}

static void on_show(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct background *background = context;
    struct why why;

    if (!background->holds_screen)
        return;
    background->holds_screen = false;
    if (open_front_end(background, ATTACH_SCREEN, (const char *const *)environ, &why))
        let_go(background, EXIT_FAILURE, why.text);
}

static enum err on_attach(void *context, int connection, const json_t *request,
                          const int streams[CONTROL_FDS], struct why *why)
{
    struct background *background = context;
    const json_t *variables = json_object_get(request, "env");
    enum attach_mode mode = 0;
    struct words env = {0};
    struct why cause;

    while (mode < ATTACH_MODES &&
           strcmp(attach_mode_names[mode], control_text(request, "mode")) != 0)
        mode++;
    if (mode == ATTACH_MODES)
        return fail_with(why, ERR_UNSUPPORTED,
                         "'%s' runs hackhouse " HACKHOUSE_VERSION
                         ", which has no such mode; attach with --plain",
                         background->name->text);
    let_go(background, EXIT_SUCCESS, "the room was taken up from another terminal");
    for (int i = 0; i < CONTROL_FDS; i++)
        dup2(streams[i], i);
    control_close_streams(streams);
    background->connection = connection;
    for (size_t i = 0; i < json_array_size(variables); i++)
        words_add(&env, json_string_value(json_array_get(variables, i)));
    if (open_front_end(background, mode, words_list(&env), &cause))
        let_go(background, EXIT_FAILURE, cause.text);
    words_free(&env);
    return ERR_OK;
}

static bool is_attached(void *context)
{
    return background_is_attached(context);
}

/* Lifetime */

/* Whoever waits for the end of such a pipe would otherwise wait for the room's. */
static void close_inherited(void)
{
    for (int fd = STDERR_FILENO + 1; fd < INHERITED_FDS_MAX; fd++) {
        if (fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
}

enum err background_fork(const struct room_name *name, const struct background_options *options,
                         struct background **out, struct why *why)
{
    int ends[2] = {-1, -1}, log = rooms_open_log(name);
    pid_t child = -1;
    struct termios modes = {0};
    sigset_t before;

    if (!options->detaches)
        attach_wait_for_foreground();
    tcgetattr(STDIN_FILENO, &modes);
    attach_block_signals(&before);
    if (log >= 0 && platform_socket_pair(SOCK_SEQPACKET, ends))
        child = fork();
    if (child > 0)
        attach_to_child(ends[0], child, name->text, !options->detaches, &modes);
    int cause = errno;
    if (child == 0) {
        setsid();
        signal(SIGHUP, SIG_IGN);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (child < 0) {
        control_close_streams((int[CONTROL_FDS]){ends[0], ends[1], log});
        return fail_with(why, ERR_SYSTEM, "cannot start the background process: %s; try --plain",
                         strerror(cause));
    }
    close(ends[0]);
    if (options->detaches)
        close_inherited();
    *out = xmalloc(sizeof **out);
    **out = (struct background){.name = name,
                                .options = *options,
                                .nothing = open("/dev/null", O_RDWR | O_CLOEXEC),
                                .log = log,
                                .connection = ends[1],
                                .awaits_ready = options->detaches,
                                .holds_screen = options->holds_screen && !options->detaches};
    return ERR_OK;
}

enum err background_show(struct background *background, struct client *client,
                         struct listener **listener, struct why *why)
{
    struct listener_events events = {
        .context = background, .is_attached = is_attached, .attach = on_attach};
    enum err err = listener_new(client, background->name, &events, listener, why);

    if (err || (err = tui_new(client, background->options.theme, &background->tui, why)))
        return err;
    background->client = client;
    background->screen = *client_front_end(client);
    background->part = evtimer_new(client_base(client), on_part, background);
    background->show = evtimer_new(client_base(client), on_show, background);
    background->drive_hold = drive_hold_new(client);
    background->idle_end = idle_end_new(client);
    stand_in_front(background);
    return open_front_end(background, background->options.mode, (const char *const *)environ, why);
}

void background_show_only_shell(struct background *background)
{
    tui_show_only_shell(background->tui);
}

void background_hide(struct background *background)
{
    if (!background || !background->client)
        return;
    close_front_end(background);
    tui_free(background->tui);
    drive_hold_free(background->drive_hold);
    idle_end_free(background->idle_end);
    event_free(background->part);
    event_free(background->show);
    missed_clear(&background->missed);
    background->client = NULL;
}

bool background_is_attached(const struct background *background)
{
    return background && background->connection >= 0;
}

void background_finish(struct background *background, int status)
{
    if (!background)
        return;
    if (background->connection >= 0)
        control_send_end(background->connection, status, "", true);
    control_close_streams(
        (int[CONTROL_FDS]){background->connection, background->nothing, background->log});
    free(background);
}
