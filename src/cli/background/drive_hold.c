#include "cli/background/drive_hold.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "client/shells.h"
#include "room/authority.h"
#include "room/custody.h"

struct drive_hold {
    struct client *client;
    struct room *room;
    struct event *review;
    bool is_away;
    struct id sandbox;
    struct grant grants[GRANTS_MAX];
    size_t count;
    enum grant_to_all to_all;
};

static void drop(struct drive_hold *hold, struct id member)
{
    for (size_t i = hold->count; i-- > 0;) {
        if (id_equal(hold->grants[i].member, member))
            hold->grants[i] = hold->grants[--hold->count];
    }
}

static void forget(struct drive_hold *hold)
{
    hold->count = 0;
    hold->to_all = ALL_NOTHING;
}

static void take_grants(struct drive_hold *hold)
{
    const struct sandbox_status *status = custody_sandbox(hold->room);

    if (!hold->is_away || !custody_is_ours(hold->room) || status->isolated ||
        (!status->grant_count && !status->to_all))
        return;
    if (!id_equal(hold->sandbox, status->id))
        forget(hold);
    if (status->to_all)
        hold->to_all = status->to_all;
    hold->sandbox = status->id;
    for (size_t i = 0; i < status->grant_count; i++) {
        drop(hold, status->grants[i].member);
        if (hold->count < GRANTS_MAX)
            hold->grants[hold->count++] = status->grants[i];
    }
    custody_revoke_all(hold->room);
    room_announce(hold->room, "my window closed, so drive is suspended until I am back");
}

static void return_grants(struct drive_hold *hold)
{
    if ((hold->count || hold->to_all) && custody_is_ours(hold->room) &&
        id_equal(custody_sandbox(hold->room)->id, hold->sandbox)) {
        for (size_t i = 0; i < hold->count; i++) {
            if (authority_allows(hold->room, hold->grants[i].member, RIGHT_ANYONE))
                custody_set_grant(hold->room, hold->grants[i], NULL);
        }
        custody_grant_to_all(hold->room, hold->to_all);
        client_grant_to_latecomers(hold->client);
        room_announce(hold->room, "I am back, and drive is as it was");
    }
    forget(hold);
}

void drive_hold_set(struct drive_hold *hold, bool is_away)
{
    hold->is_away = is_away;
    if (is_away)
        take_grants(hold);
    else
        return_grants(hold);
}

static void on_review(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    take_grants(context);
}

/* Not at once, as whoever gives a grant has still to announce it. */
static void on_sandbox_changed(void *context)
{
    struct drive_hold *hold = context;

    if (hold->is_away)
        event_active(hold->review, EV_TIMEOUT, 0);
}

static void on_left(void *context, const struct member *member, bool for_good)
{
    if (for_good)
        drop(context, member->id);
}

static const struct room_hooks hooks = {.left = on_left, .sandbox_changed = on_sandbox_changed};

struct drive_hold *drive_hold_new(struct client *client)
{
    struct drive_hold *hold = xcalloc(1, sizeof *hold);

    hold->client = client;
    hold->room = client_room(client);
    hold->review = evtimer_new(client_base(client), on_review, hold);
    room_attach(hold->room, &hooks, hold);
    return hold;
}

void drive_hold_free(struct drive_hold *hold)
{
    if (!hold)
        return;
    room_detach(hold->room, &hooks, hold);
    event_free(hold->review);
    free(hold);
}
