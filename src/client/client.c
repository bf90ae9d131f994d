#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/connection.h"
#include "client/route/route_commands.h"
#include "client/sandbox/ending.h"

/* Reports wake whatever waits; this is for the changes that make none. */
#define RECHECK_MS 25
#define TYPED_PATIENCE_MS 3000
#define PIPED_PATIENCE_MS 120000
#define FLUSH_PATIENCE_MS 10000
#define HURRIED_FLUSH_PATIENCE_MS 1000
/* A script's chat goes no further ahead of the relay's echo, so that it floods nobody. */
#define UNSENT_LINES_PAUSE 64

struct line {
    struct line *next;
    int64_t first_tried; /* 0 until then */
    size_t len;
    char text[];
};

enum stage {
    STAYING,
    FINISHING, /* the lines that wait */
    FLUSHING,
    CLEANING,
    CLOSING,
    ENDED
};

struct client {
    struct event_base *base;
    struct client_options options;
    struct front_end front_end;
    struct connection *connection;
    struct room *room;
    void *states[FEATURES_MAX];
    struct line *lines, **last_line;
    int line_holds;
    struct event *work;

    enum stage stage;
    int64_t flush_deadline;
    bool disconnected_for_good;
    enum err outcome;
    struct why why;
};

static void wake(struct client *client)
{
    event_active(client->work, EV_TIMEOUT, 0);
}

static bool is_unseen(uint32_t c)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)c);

    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF;
}

/* A stray blank must not make a secret public. */
static const char *skip_blanks_before_msg(const char *line)
{
    struct span rest = span_text(line), next = rest;

    while (next.len && is_unseen(utf8_next(&next)))
        rest = next;
    const char *start = line + strlen(line) - rest.len;
    return strncasecmp(start, "/msg", 4) == 0 && is_unseen((uint8_t)start[4]) ? start : line;
}

enum err client_run(struct client *client, const char *line, struct why *why)
{
    if (!room_self(client->room))
        return fail_with(why, ERR_OFFLINE, "not in the room yet");
    line = skip_blanks_before_msg(line);
    if (line[0] != '/' || line[1] == '/')
        return room_chat(client->room, span_text(line + (line[0] == '/')), why);
    return command_run(client, line + 1, why);
}

static void drop_line(struct client *client)
{
    struct line *line = client->lines;

    client->lines = line->next;
    if (!client->lines)
        client->last_line = &client->lines;
    free_wiped(line, sizeof *line + line->len);
}

static bool overtakes(const struct line *line)
{
    const char *text = line->text + strspn(line->text, " \t\n");

    return text[0] == '/' && command_overtakes(text + 1);
}

static bool may_run_lines(const struct client *client)
{
    const struct room *room = client->room;

    if (!room_self(room) || client->stage > FINISHING)
        return false;
    return client->front_end.command ||
           ((!client->line_holds || overtakes(client->lines)) && !room_is_moving(room) &&
            (!room_is_connected(room) || room_unsent(room) < UNSENT_LINES_PAUSE));
}

static void run_lines(struct client *client)
{
    int64_t patience = client->front_end.command ? TYPED_PATIENCE_MS : PIPED_PATIENCE_MS;

    while (client->lines && may_run_lines(client)) {
        struct line *line = client->lines;
        /* A script's lines come after its /sbx stop, and nothing comes after its /quit. */
        enum goal goal = client->front_end.command || overtakes(line)
                             ? GOAL_NONE
                             : ending_goal(client_ending(client));
        struct why why;
        if (goal == GOAL_STOP)
            return;
        if (!line->first_tried)
            line->first_tried = clock_now();
        enum err err = goal == GOAL_LEAVE ? ERR_OK : client_run(client, line->text, &why);
        if (err == ERR_INCOMPLETE && clock_now() - line->first_tried < patience)
            return;
        if (err)
            room_error(client->room, "%s", why.text);
        drop_line(client);
        if (!client->lines && client->front_end.idle)
            client->front_end.idle(client->front_end.context);
    }
}

static bool any_feature(const struct client *client, bool leaving)
{
    const struct feature *feature;

    for (size_t i = 0; (feature = feature_at(i)); i++) {
        bool (*test)(void *) = leaving ? feature->is_leaving : feature->is_busy;
        if (test && test(client->states[i]))
            return true;
    }
    return false;
}

bool client_is_busy(const struct client *client)
{
    return any_feature(client, false);
}

void client_depart(struct client *client, enum leaving how)
{
    int64_t patience = how == LEAVE_WHEN_DONE ? FLUSH_PATIENCE_MS : HURRIED_FLUSH_PATIENCE_MS;

    client->stage = FLUSHING;
    client->flush_deadline = clock_now() + (client->disconnected_for_good ? 0 : patience);
    wake(client);
}

static void start_cleaning(struct client *client)
{
    const struct feature *feature;
    size_t unsent = room_unsent(client->room);

    if (unsent && !client->outcome)
        client->outcome = fail_with(&client->why, ERR_OFFLINE,
                                    "left with %zu message%s not delivered; send %s again", unsent,
                                    unsent == 1 ? "" : "s", unsent == 1 ? "it" : "them");
    client->stage = CLEANING;
    for (size_t i = 0; (feature = feature_at(i)); i++) {
        if (feature->leave)
            feature->leave(client->states[i]);
    }
}

static void go_on_leaving(struct client *client)
{
    if (client->stage == FINISHING && room_self(client->room) && !client->lines &&
        ending_goal(client_ending(client)) == GOAL_NONE)
        ending_begin(client_ending(client), GOAL_LEAVE, LEAVE_WHEN_DONE, NULL);
    if (client->stage == FLUSHING &&
        (room_is_flushed(client->room) || clock_now() >= client->flush_deadline))
        start_cleaning(client);
    if (client->stage == CLEANING && !any_feature(client, true)) {
        client->stage = CLOSING;
        room_say_bye(client->room);
        connection_close(client->connection);
    }
    if (client->stage == CLOSING && client->disconnected_for_good) {
        client->stage = ENDED;
        if (!client->outcome && ending_has_failed(client_ending(client)))
            client->outcome = fail_with(&client->why, ERR_SYSTEM, "not everything was saved");
        client->options.ended(client->options.context, client->outcome, &client->why);
    }
}

static bool has_work(const struct client *client)
{
    return client->stage != ENDED && (client->lines || client->stage != STAYING);
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct client *client = context;

    run_lines(client);
    go_on_leaving(client);
    if (has_work(client))
        timer_start(client->work, RECHECK_MS);
}

static void on_report(void *context, const struct report *report)
{
    struct client *client = context;

    if (client->front_end.report)
        client->front_end.report(client->front_end.context, report);
    /* Not at once: a line that reports and waits would spin. */
    if (has_work(client))
        timer_start(client->work, 0);
}

static const struct room_hooks hooks = {.report = on_report};

static void on_connection_ended(void *context, enum err err, const struct why *why)
{
    struct client *client = context;

    client->disconnected_for_good = true;
    if (err) {
        client->outcome = err;
        client->why = *why;
    }
    if (client->options.by_invite && !room_self(client->room))
        route_add_likely_cause(&client->options.endpoint.url, err, &client->why);
    if (client->stage < FLUSHING)
        ending_lose_room(client_ending(client));
    client->flush_deadline = 0;
    wake(client);
}

static size_t index_of(const struct feature *feature)
{
    size_t index = 0;

    while (feature_at(index) != feature)
        index++;
    return index;
}

struct client *client_new(struct event_base *base, struct envelope *envelope,
                          const struct client_options *options)
{
    struct client *client = xcalloc(1, sizeof *client);
    struct connection_events events = {.context = client, .ended = on_connection_ended};
    const struct feature *feature;

    client->base = base;
    client->options = *options;
    client->last_line = &client->lines;
    client->work = evtimer_new(base, on_work, client);
    client->connection = connection_new(base, envelope, &options->endpoint, &events);
    client->room = connection_room(client->connection);
    room_attach(client->room, &hooks, client);
    client->states[index_of(&shell_feature)] = shell_feature.attach(client);
    for (size_t i = 0; (feature = feature_at(i)); i++) {
        if (feature != &shell_feature && feature->attach)
            client->states[i] = feature->attach(client);
    }
    return client;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    client->front_end = (struct front_end){0};
    for (size_t i = FEATURES_MAX; i-- > 0;) {
        const struct feature *feature = feature_at(i);
        if (feature && feature != &shell_feature && feature->free)
            feature->free(client->states[i]);
    }
    shell_feature.free(client_feature(client, &shell_feature));
    connection_free(client->connection);
    while (client->lines)
        drop_line(client);
    event_free(client->work);
    free(client);
}

void client_set_front_end(struct client *client, const struct front_end *front_end)
{
    client->front_end = front_end ? *front_end : (struct front_end){0};
}

const struct front_end *client_front_end(const struct client *client)
{
    return &client->front_end;
}

void *client_feature(const struct client *client, const struct feature *feature)
{
    return client->states[index_of(feature)];
}

struct room *client_room(const struct client *client)
{
    return client->room;
}

struct connection *client_connection(const struct client *client)
{
    return client->connection;
}

struct event_base *client_base(const struct client *client)
{
    return client->base;
}

const struct client_options *client_options(const struct client *client)
{
    return &client->options;
}

void client_line(struct client *client, struct span text)
{
    struct line *line = xcalloc(1, sizeof *line + text.len + 1);

    line->len = text.len;
    /* A NUL would cut the line short without a word; this byte shows as U+FFFD instead. */
    for (size_t i = 0; i < text.len; i++)
        line->text[i] = text.data[i] ? (char)text.data[i] : '\xFF';
    if (command_is_bare(line->text)) {
        free(line);
        return;
    }
    *client->last_line = line;
    client->last_line = &line->next;
    wake(client);
}

void client_hold_lines(struct client *client, bool held)
{
    client->line_holds += held ? 1 : -1;
    wake(client);
}

bool client_has_lines(const struct client *client)
{
    return client->lines;
}

void client_reconnect(struct client *client)
{
    connection_retry(client->connection);
}

void client_leave(struct client *client, enum leaving how)
{
    if (how == LEAVE_WHEN_DONE && client->stage == STAYING)
        client->stage = FINISHING;
    if (how != LEAVE_WHEN_DONE && client->stage < FLUSHING)
        ending_begin(client_ending(client), GOAL_LEAVE, how, NULL);
    else if (how != LEAVE_WHEN_DONE && client->stage == FLUSHING)
        client_depart(client, how);
    wake(client);
}

enum err client_leave_from_outside(struct client *client, enum leaving how, struct why *why)
{
    return client->stage < FLUSHING ? ending_begin_from_outside(client_ending(client), how, why)
                                    : ERR_OK;
}

bool client_is_leaving(const struct client *client)
{
    return client->stage != STAYING || ending_goal(client_ending(client)) == GOAL_LEAVE;
}
