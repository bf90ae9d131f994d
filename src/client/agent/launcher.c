#include "client/agent/launcher.h"

#include <event2/event.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/process/process.h"
#include "base/process/split.h"
#include "base/process/words.h"
#include "client/agent/agent_commands.h"
#include "client/connection.h"
#include "client/feature.h"
#include "model/json_text.h"
#include "room/custody.h"
#include "room/door.h"
#include "wire/sealed/invite.h"

#define CHILDREN_MAX 8
#define STOP_PATIENCE_MS 5000
#define OWN_PREFIX "hackhouse: "

struct child {
    struct launcher *launcher;
    struct process *process; /* NULL if this place is free */
    struct event *timer;
    char name[sizeof AGENT_NAME + 12];
    struct id id;
    bool is_in, is_stopping, awaits_grant, has_complained;
    struct buf output, errors;
};

struct launcher {
    struct client *client;
    struct room *room;
    struct child children[CHILDREN_MAX];
    struct event *review;
    bool is_holding;
};

static void child_clear(struct child *child)
{
    process_free(child->process);
    if (child->timer)
        event_free(child->timer);
    buf_free_wiped(&child->output);
    buf_free(&child->errors);
    *child = (struct child){0};
}

/* A script's next line counts on the agent having come, or gone. */
static void hold_lines(struct launcher *launcher, bool held)
{
    if (held != launcher->is_holding)
        client_hold_lines(launcher->client, held);
    launcher->is_holding = held;
}

static void grant(struct child *child)
{
    char *line = xasprintf("/grant %s", room_name(child->launcher->room, child->id));
    struct why why;

    child->awaits_grant = false;
    if (client_run(child->launcher->client, line, &why))
        room_error(child->launcher->room, "%s", why.text);
    free(line);
}

static void review(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct launcher *launcher = context;
    bool is_changing = false;

    for (size_t i = 0; i < CHILDREN_MAX; i++) {
        struct child *child = &launcher->children[i];
        const struct member *member = room_member(launcher->room, child->id);
        bool is_present = child->process && member && member->present;
        child->is_in |= is_present;
        is_changing |= child->process && (!child->is_in || child->is_stopping);
        if (is_present && child->awaits_grant && custody_is_ours(launcher->room))
            grant(child);
    }
    hold_lines(launcher, is_changing);
}

static void on_report(void *context, const struct report *report)
{
    struct launcher *launcher = context;

    if ((report->kind == REPORT_ROSTER || report->kind == REPORT_SANDBOX) &&
        !launcher_is_idle(launcher))
        timer_start(launcher->review, 0);
}

static const struct room_hooks hooks = {.report = on_report};

/* What a child says */

static void on_event(void *context, const char *line)
{
    struct child *child = context;
    json_t *event = json_text_parse(span_text(line));
    const char *kind = json_text_at(event, "event"), *text = json_text_at(event, "text");

    bool is_ready = strcmp(kind, "ready") == 0;

    if ((is_ready || strcmp(kind, "waiting") == 0) &&
        id_parse(json_text_at(event, "id"), &child->id))
        door_sponsor(child->launcher->room, child->id);
    if (is_ready)
        timer_start(child->launcher->review, 0);
    else if (strcmp(kind, "notice") == 0 && span_starts(span_text(text), AI_MODEL_NOTICE))
        room_notice(child->launcher->room, "%s is in; %s", child->name, text);
    json_decref(event);
}

static void on_output(void *context, struct span bytes)
{
    split_lines(&((struct child *)context)->output, bytes, on_event, context);
}

static void on_complaint(void *context, const char *line)
{
    struct child *child = context;

    line += span_starts(span_text(line), OWN_PREFIX) ? strlen(OWN_PREFIX) : 0;
    if (span_starts(span_text(line), AI_MODEL_NOTICE)) {
        room_notice(child->launcher->room, "%s: %s", child->name, line);
        return;
    }
    child->has_complained = true;
    room_error(child->launcher->room, "%s: %s", child->name, line);
}

static void on_errors(void *context, struct span bytes)
{
    split_lines(&((struct child *)context)->errors, bytes, on_complaint, context);
}

static void on_exited(void *context, int status)
{
    struct child *child = context;
    struct launcher *launcher = child->launcher;

    if (child->is_stopping || !status)
        room_notice(launcher->room, "%s has stopped", child->name);
    else if (!child->has_complained)
        room_error(launcher->room, "%s ended with status %d; /ai start brings it back", child->name,
                   status);
    child_clear(child);
    timer_start(launcher->review, 0);
}

static void on_overdue(evutil_socket_t fd UNUSED, short what UNUSED, void *child)
{
    on_exited(child, 0);
}

/* Starting and stopping */

static bool ids_last(const struct launcher *launcher)
{
    return !room_need(launcher->room, CAN_RESUME, "", NULL);
}

static bool is_taken(struct launcher *launcher, const char *name)
{
    const struct member *member;

    for (size_t i = 0; i < CHILDREN_MAX; i++) {
        struct child *child = &launcher->children[i];
        if (child->process && strcmp(child->name, name) == 0)
            return true;
    }
    /* Someone who has left counts too where names last, as the two would then need suffixes. */
    return (ids_last(launcher) ? room_find_known : room_find_member)(launcher->room, name, &member,
                                                                     NULL) != ERR_MISSING;
}

static void choose_name(struct launcher *launcher, struct child *child)
{
    snprintf(child->name, sizeof child->name, "%s", AGENT_NAME);
    for (int number = 2; is_taken(launcher, child->name); number++)
        snprintf(child->name, sizeof child->name, "%s%d", AGENT_NAME, number);
}

static void set_secret(struct words *env, const char *name, const char *value)
{
    char *entry = xasprintf("%s=%s", name, value);

    words_set(env, entry);
    free_wiped(entry, strlen(entry));
}

/* The address in the invite is for others, and a host behind a NAT may not reach it itself. NULL in
 * a room that has no invites. */
static char *invite_by_own_way(const struct room *room, const struct url *own)
{
    char *text = room_invite(room, false);
    struct invite invite;

    if (text && !invite_parse(text, &invite, NULL)) {
        char *authority = url_authority(own->host, own->port);
        snprintf(invite.relay, sizeof invite.relay, "%s%s", authority, own->prefix);
        free(authority);
        invite.transport = !own->tls      ? INVITE_NO_TLS
                           : own->has_pin ? INVITE_TLS_PINNED
                                          : INVITE_TLS_CA;
        memcpy(invite.pin, own->pin, sizeof invite.pin);
        free_wiped(text, strlen(text));
        text = invite_format(&invite, false);
    }
    sodium_memzero(&invite, sizeof invite);
    return text;
}

static void add_way_in(const struct launcher *launcher, struct words *argv, struct words *env)
{
    const struct client_options *options = client_options(launcher->client);
    const struct url *present = connection_address(client_connection(launcher->client));
    char *invite = invite_by_own_way(launcher->room,
                                     options->endpoint.server ? &options->endpoint.url : present);

    if (options->endpoint.ca_file)
        words_add(argv, "--ca", options->endpoint.ca_file);
    if (invite) {
        set_secret(env, "HACKHOUSE_INVITE", invite);
        free_wiped(invite, strlen(invite));
        return;
    }
    set_secret(env, "CMD_CHAT_PASSWORD", options->password);
    words_add(argv, options->endpoint.url.host);
    words_printf(argv, "%u", options->endpoint.url.port);
    if (!options->endpoint.url.tls)
        words_add(argv, "--no-tls");
    if (options->endpoint.insecure)
        words_add(argv, "--insecure");
}

enum err launcher_start(struct launcher *launcher, const char *coder, const char *word, bool allow,
                        struct why *why)
{
    static const struct process_events events = {
        .output = on_output, .errors = on_errors, .drained = NULL, .exited = on_exited};
    const char *config_file = client_options(launcher->client)->config_file;
    struct event_base *base = client_base(launcher->client);
    const struct member *self = room_self(launcher->room);
    struct child *child = launcher->children;
    struct words argv = {0}, env = {0};

    while (child->process) {
        if (++child == launcher->children + CHILDREN_MAX)
            return fail_with(why, ERR_LIMIT, "you run %d agents already; /ai stop one",
                             CHILDREN_MAX);
    }
    *child = (struct child){launcher, .awaits_grant = allow};
    choose_name(launcher, child);

    char *program = platform_own_program();
    words_add(&argv, program, "agent", "--json", "--until-eof", "--name", child->name);
    words_printf(&argv, "--owner=%s", ids_last(launcher) ? id_hex(self->id).text : self->name);
    if (coder)
        words_printf(&argv, "--program=%s", coder);
    if (word)
        words_printf(&argv, "--use=%s", word);
    if (config_file)
        words_add(&argv, "--config", config_file);
    words_extend(&env, (const char *const *)environ);
    add_way_in(launcher, &argv, &env);

    enum err err = process_start(base, &(struct spawn){words_list(&argv), words_list(&env)},
                                 &events, child, &child->process, why);
    if (!err) {
        child->timer = evtimer_new(base, on_overdue, child);
        hold_lines(launcher, true);
        room_notice(launcher->room, "starting %s%s", child->name,
                    allow && !custody_is_ours(launcher->room)
                        ? "; it gets drive when you start a sandbox"
                        : "");
    }
    free(program);
    words_free(&argv);
    words_free(&env);
    return err;
}

enum err launcher_stop(struct launcher *launcher, const char *name, struct why *why)
{
    bool found = false;

    for (size_t i = 0; i < CHILDREN_MAX; i++) {
        struct child *child = &launcher->children[i];
        if (!child->process || (name && strcasecmp(name, child->name) != 0))
            continue;
        found = child->is_stopping = true;
        process_signal(child->process, SIGTERM);
        timer_start(child->timer, STOP_PATIENCE_MS);
        hold_lines(launcher, true);
    }
    if (!found)
        return fail_with(why, ERR_MISSING, "you have started no %s; only its starter can stop one",
                         name ? "agent of that name" : "agent");
    return ERR_OK;
}

void launcher_drop_grants(struct launcher *launcher)
{
    for (size_t i = 0; i < CHILDREN_MAX; i++)
        launcher->children[i].awaits_grant = false;
}

bool launcher_is_idle(const struct launcher *launcher)
{
    size_t running = 0;

    for (size_t i = 0; i < CHILDREN_MAX; i++)
        running += launcher->children[i].process != NULL;
    return !running;
}

struct launcher *launcher_new(struct client *client)
{
    struct launcher *launcher = xmalloc(sizeof *launcher);

    *launcher = (struct launcher){client, client_room(client),
                                  .review = evtimer_new(client_base(client), review, launcher)};
    room_attach(launcher->room, &hooks, launcher);
    return launcher;
}

void launcher_free(struct launcher *launcher)
{
    if (!launcher)
        return;
    for (size_t i = 0; i < CHILDREN_MAX; i++)
        child_clear(&launcher->children[i]);
    room_detach(launcher->room, &hooks, launcher);
    event_free(launcher->review);
    free(launcher);
}
