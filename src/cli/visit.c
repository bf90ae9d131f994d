#include "cli/visit.h"

#include <event2/event.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/settings.h"
#include "client/sshkey/prover.h"
#include "client/sshkey/verifier.h"
#include "lines/lines.h"

const struct flag member_flags[] = {
    {"name", "NAME", "what others call you"},
    {"config", "FILE", "read this in place of ~/.config/hackhouse/config.toml"},
    {0},
};

const struct flag front_end_flags[] = {
    {"plain", NULL, "print readable lines in place of the full screen"},
    {"json", NULL, "print one JSON event a line"},
    {"size", "COLSxROWS", "the size of your shared shell in those two modes (80x24)"},
    {"downloads", "DIR", "where accepted files go"},
    {"theme", "NAME", "a built-in theme, or a theme file"},
    {0},
};

const struct flag lasting_flags[] = {
    {"room", "NAME", "what the room is called on this machine"},
    {"detach", NULL, "enter in the background, print the invite, and exit"},
    {0},
};

static enum err parse_size(const char *text, struct term_size *size, struct why *why)
{
    char *first = xstrndup(text, strcspn(text, "xX"));
    const char *second = text + strlen(first);
    uint64_t cols, rows;
    bool good = *second && text_to_number(first, TERM_COLS_MIN, TERM_COLS_MAX, &cols) &&
                text_to_number(second + 1, TERM_ROWS_MIN, TERM_ROWS_MAX, &rows);

    free(first);
    if (!good)
        return fail_with(why, ERR_USAGE, "--size takes COLSxROWS from %dx%d to %dx%d, not '%s'",
                         TERM_COLS_MIN, TERM_ROWS_MIN, TERM_COLS_MAX, TERM_ROWS_MAX, text);
    *size = (struct term_size){.cols = (int)cols, .rows = (int)rows};
    return ERR_OK;
}

static struct event_base *new_loop(void)
{
    struct event_config *config = event_config_new();

    /* The coarse clock would wake timers early, and hold paint back by a tick. */
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    event_base_priority_init(base, PRIORITY_IDLE + 1);
    return base;
}

enum err visit_begin(struct visit *visit, const struct args *args, struct why *why)
{
    enum err err = parse_size(args_text(args, "size", "80x24"), &visit->options.size, why);
    const char *room = args_text(args, "room", NULL);

    visit->args = args;
    if (!err && room && !(err = room_name_check(room, why)))
        err = room_name_take(room, &visit->room_name, why);
    if (!err && args_has(args, "plain") && args_has(args, "json"))
        err = fail_with(why, ERR_USAGE, "choose one of --plain and --json");
    if (!err)
        err =
            config_load(args_text(args, "config", NULL), settings_sections(), &visit->config, why);
    if (!err && !(visit->base = new_loop()))
        err = fail_with(why, ERR_SYSTEM,
                        "cannot start the event loop; raise the limit on open files");
    visit->options.config = visit->config;
    visit->options.config_file = args_text(args, "config", NULL);
    visit->options.downloads = args_text(args, "downloads", NULL);
    return err;
}

enum err visit_name(struct visit *visit, const char *fallback, bool agent, struct why *why)
{
    const char *name = args_text(visit->args, "name", fallback);

    visit->self.agent = agent;
    if (name)
        return person_set_name(&visit->self, span_text(name), why);
    if ((name = config_text(visit->config, &general_config, "name"))) {
        struct why cause;
        if (person_set_name(&visit->self, span_text(name), &cause))
            return config_complain(visit->config, &general_config, "name", why, "%s", cause.text);
        return ERR_OK;
    }
    const struct passwd *user = getpwuid(getuid());
    if (user && !person_set_name(&visit->self, span_text(user->pw_name), NULL))
        return ERR_OK;
    return person_set_name(&visit->self, span_text("guest"), why);
}

static void on_signal(evutil_socket_t number, short what UNUSED, void *context)
{
    struct visit *visit = context;

    /* Only Ctrl-C gives up, first on waiting and then on cleaning: a closing terminal sends
     * several of the other signals. */
    if (number == SIGINT && client_awaits(visit->client)) {
        client_leave(visit->client, LEAVE_AT_ONCE);
    } else if (visit->signalled && number == SIGINT) {
        visit->outcome = fail_with(&visit->why, ERR_SYSTEM, "interrupted while leaving");
        event_base_loopbreak(visit->base);
    }
    visit->signalled = true;
    client_leave(visit->client, LEAVE_NOW);
}

static void on_ended(void *context, enum err err, const struct why *why)
{
    struct visit *visit = context;

    visit->outcome = err;
    visit->why = *why;
    event_base_loopbreak(visit->base);
}

void visit_enter(struct visit *visit)
{
    static const int numbers[COUNT(visit->signals)] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction hangup;

    visit->options.context = visit;
    visit->options.ended = on_ended;
    visit->client = client_new(visit->base, visit->envelope, &visit->options);
    visit->envelope = NULL;
    if (visit->own_keys)
        visit->prover = prover_new(visit->client, visit->own_keys);
    sigaction(SIGHUP, NULL, &hangup);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        /* Under nohup, stay. */
        if (numbers[i] == SIGHUP && hangup.sa_handler == SIG_IGN)
            continue;
        visit->signals[i] = evsignal_new(visit->base, numbers[i], on_signal, visit);
        evsignal_add(visit->signals[i], NULL);
    }
}

enum attach_mode visit_mode(const struct args *args)
{
    const char *term = getenv("TERM");

    if (args_has(args, "json"))
        return ATTACH_JSON;
    return !args_has(args, "plain") && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
                   !(term && strcmp(term, "dumb") == 0)
               ? ATTACH_SCREEN
               : ATTACH_PLAIN;
}

enum err visit_go_to_background(struct visit *visit, struct why *why)
{
    struct background_options options = {.mode = visit_mode(visit->args),
                                         .detaches = args_has(visit->args, "detach"),
                                         .holds_screen = visit->may_ask_at_door,
                                         .theme = args_text(visit->args, "theme", NULL)};
    enum err err = ERR_OK;

    if (visit->self.agent || (options.mode != ATTACH_SCREEN && !options.detaches))
        return ERR_OK;
    if (!visit->room_name)
        err = room_name_take(NULL, &visit->room_name, why);
    return err ? err : background_fork(visit->room_name, &options, &visit->background, why);
}

static enum err show(struct visit *visit, struct why *why)
{
    struct lines_options options = {.json = args_has(visit->args, "json"),
                                    .stays =
                                        visit->outlives_input ||
                                        (visit->self.agent && !args_has(visit->args, "until-eof"))};

    if (visit->background)
        return background_show(visit->background, visit->client, &visit->listener, why);
    /* An agent started with & must not be stopped for reading its terminal. */
    if (options.stays)
        signal(SIGTTIN, SIG_IGN);
    visit->lines = lines_new(visit->client, &options);
    return visit->room_name
               ? listener_new(visit->client, visit->room_name, NULL, &visit->listener, why)
               : ERR_OK;
}

static void hide(struct visit *visit)
{
    /* It may have borrowed the terminal. */
    prover_free(visit->prover);
    visit->prover = NULL;
    listener_close(visit->listener);
    background_hide(visit->background);
    lines_free(visit->lines);
    visit->lines = NULL;
}

enum err visit_wait(struct visit *visit, struct why *why)
{
    event_base_dispatch(visit->base);
    hide(visit);
    buf_put_text(&visit->last_words, client_farewell(visit->client));
    *why = visit->why;
    return visit->outcome;
}

enum err visit_run(struct visit *visit, struct why *why)
{
    enum err err = visit->client ? ERR_OK : visit_go_to_background(visit, why);

    if (err)
        return err;
    if (!visit->client)
        visit_enter(visit);
    err = show(visit, why);
    return err ? err : visit_wait(visit, why);
}

/* Last of all, so that the name is free again by the time that `stop` returns. */
static int say_last_words(struct visit *visit, enum err err, const struct why *why)
{
    int status = !err ? EXIT_DONE : err == ERR_USAGE ? EXIT_USAGE : EXIT_FAILED;

    if (err)
        buf_printf(&visit->last_words, "hackhouse: %s\n", why->text);
    bool is_told = listener_finish(visit->listener, status, buf_text(&visit->last_words));
    if (!is_told || !visit->background || background_is_attached(visit->background))
        fputs(buf_text(&visit->last_words), stderr);
    buf_free(&visit->last_words);
    status = err ? status : visit->status;
    background_finish(visit->background, status);
    return status;
}

int visit_end(struct visit *visit, enum err err, const struct why *why)
{
    hide(visit);
    verifier_free(visit->verifier);
    own_keys_free(visit->own_keys);
    client_free(visit->client);
    if (visit->envelope)
        visit->envelope->ops->free(visit->envelope);
    for (size_t i = 0; i < COUNT(visit->signals); i++) {
        if (visit->signals[i])
            event_free(visit->signals[i]);
    }
    if (visit->base)
        event_base_free(visit->base);
    config_free(visit->config);
    free_wiped(visit->password, visit->password ? strlen(visit->password) : 0);
    free(visit->how_to_join);
    room_name_free(visit->room_name);
    return say_last_words(visit, err, why);
}
