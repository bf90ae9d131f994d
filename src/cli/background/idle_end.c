#include "cli/background/idle_end.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

#define DAY (24L * 60 * 60)

const struct config_section background_config = {
    "background",
    (const struct config_key[]){
        {"idle_seconds", CONFIG_NUMBER, .fallback.number = 7 * DAY, .min = 0, .max = 3650 * DAY,
         .help = "a detached room with no other person in it ends after this long; 0 is never"},
        {0},
    }};

struct idle_end {
    struct client *client;
    struct event *timer;
    int64_t seconds;
    bool is_attached;
};

bool idle_end_has_company(const struct room *room)
{
    const struct member *member;

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        if (!member->agent && !room_is_self(room, member->id))
            return true;
    }
    return false;
}

static void review(struct idle_end *idle)
{
    if (idle->is_attached || !idle->seconds || idle_end_has_company(client_room(idle->client)))
        evtimer_del(idle->timer);
    else if (!evtimer_pending(idle->timer, NULL))
        timer_start(idle->timer, idle->seconds * 1000);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct idle_end *idle = context;

    fprintf(stderr, "nobody came for %jd seconds (idle_seconds under [background])\n",
            (intmax_t)idle->seconds);
    idle->seconds = 0;
    client_leave(idle->client, LEAVE_NOW);
}

static void on_report(void *context, const struct report *report)
{
    if (report->kind == REPORT_ROSTER)
        review(context);
}

static const struct room_hooks hooks = {.report = on_report};

void idle_end_set(struct idle_end *idle, bool is_attached)
{
    idle->is_attached = is_attached;
    review(idle);
}

struct idle_end *idle_end_new(struct client *client)
{
    struct idle_end *idle = xmalloc(sizeof *idle);

    *idle = (struct idle_end){.client = client,
                              .timer = evtimer_new(client_base(client), on_timer, idle),
                              .seconds = config_number(client_options(client)->config,
                                                       &background_config, "idle_seconds"),
                              .is_attached = true};
    room_attach(client_room(client), &hooks, idle);
    return idle;
}

void idle_end_free(struct idle_end *idle)
{
    if (!idle)
        return;
    room_detach(client_room(idle->client), &hooks, idle);
    event_free(idle->timer);
    free(idle);
}
