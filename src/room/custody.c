#include "room/custody.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "room/internal.h"

#define UNSURE_MS 10000
#define UNKNOWN_MS 2000
#define IN_TOUCH_MS 20000

static struct sandbox_status *own_claim(const struct room *room)
{
    return room->self ? room->self->claim : NULL;
}

static bool is_running(const struct sandbox_status *status)
{
    return status && status->phase != SANDBOX_STOPPED;
}

const struct sandbox_status *custody_sandbox(const struct room *room)
{
    return room->custody.owner ? room->custody.owner->claim : NULL;
}

bool custody_is_ours(const struct room *room)
{
    return room->self && room->custody.owner == room->self;
}

static bool is_silent_for(const struct room *room, int64_t span)
{
    return room->custody.silent_since && room_now(room) - room->custody.silent_since >= span;
}

bool custody_is_away(const struct room *room)
{
    const struct seat *owner = room->custody.owner;

    return owner && (!owner->member.present || is_silent_for(room, LINGER_MS));
}

bool custody_is_known(const struct room *room)
{
    return room->self && room_now(room) >= room->custody.unknown_until;
}

static struct grant *find_grant(const struct sandbox_status *status, struct id member)
{
    for (size_t i = 0; status && i < status->grant_count; i++) {
        if (id_equal(status->grants[i].member, member))
            return &status->grants[i];
    }
    return NULL;
}

struct grant custody_grant(const struct room *room, struct id member)
{
    const struct sandbox_status *status = custody_sandbox(room);
    const struct grant *found = find_grant(status, member);
    struct grant grant = found ? *found : (struct grant){member};

    grant.drive |= status && id_equal(status->owner, member);
    return grant;
}

bool custody_shell_has_sudo(const struct room *room)
{
    const struct sandbox_status *status = custody_sandbox(room);

    for (size_t i = 0; status && i < status->grant_count; i++) {
        if (status->grants[i].sudo && (status->grants[i].drive || !status->grants[i].own))
            return true;
    }
    return false;
}

static struct shell_entry *find_shell(const struct sandbox_status *status, unsigned number)
{
    for (size_t i = 0; status && i < status->shell_count; i++) {
        if (status->shells[i].number == number)
            return &status->shells[i];
    }
    return NULL;
}

const struct shell_entry *custody_shell(const struct room *room, unsigned number)
{
    return find_shell(custody_sandbox(room), number);
}

const struct shell_entry *custody_shell_named(const struct room *room, const char *name)
{
    const struct sandbox_status *status = custody_sandbox(room);

    for (size_t i = 0; status && i < status->shell_count; i++) {
        if (strcasecmp(status->shells[i].name, name) == 0)
            return &status->shells[i];
    }
    return NULL;
}

const struct shell_entry *custody_shell_of(const struct room *room, struct id member)
{
    const struct sandbox_status *status = custody_sandbox(room);

    for (size_t i = 0; status && i < status->shell_count; i++) {
        if (status->shells[i].is_own && id_equal(status->shells[i].of, member))
            return &status->shells[i];
    }
    return NULL;
}

bool custody_drives(const struct room *room, struct id member, unsigned shell)
{
    const struct shell_entry *entry = custody_shell(room, shell);
    struct grant grant = custody_grant(room, member);

    if (!entry || !entry->is_own)
        return entry && grant.drive;
    return id_equal(custody_sandbox(room)->owner, member) ||
           (grant.own && id_equal(entry->of, member));
}

enum err custody_need_owner(const struct room *room, const char *what, struct why *why)
{
    if (custody_is_ours(room))
        return ERR_OK;
    if (!room->custody.owner)
        return fail_with(why, ERR_MISSING, "%s needs a sandbox; /sbx lists the engines", what);
    return fail_with(why, ERR_DENIED, "%s is for the sandbox's owner, %s", what,
                     room->custody.owner->member.name);
}

static void post_status(struct room *room)
{
    json_t *fields = status_fields(own_claim(room));

    if (room->custody.replaces_one)
        json_object_set_new(fields, "replaces", json_id(room->custody.replaced));
    room_post(room, (struct frame){FRAME_STATUS, fields}, NULL);
}

static void report(struct room *room, const struct sandbox_status *status, const char *state)
{
    char *summary = xasprintf("%s %s", id_hex(status->id).text, state);
    bool is_news = !room->custody.reported || strcmp(summary, room->custody.reported) != 0;

    free(room->custody.reported);
    room->custody.reported = summary;
    if (is_news)
        room_report(room, &(struct report){REPORT_SANDBOX, .who = room_name(room, status->owner),
                                           .text = status->engine, .state = state});
}

/* Features act on a change before anyone is told of it, so a revoked driver is out by then. */
static void changed(struct room *room)
{
    streams_check_rights(room);
    ROOM_CALL(room, sandbox_changed);

    const struct sandbox_status *status = custody_sandbox(room);
    if (status)
        report(room, status, custody_is_away(room) ? "away" : status_phase_name(status->phase));
    roster_report(room);
}

static void hear_owner(struct room *room)
{
    room->custody.silent_since = 0;
    for (size_t i = 0; i < room->seat_count; i++)
        room->seats[i]->claim_stands = false;
}

static void believe(struct room *room, struct seat *owner)
{
    struct custody *custody = &room->custody;
    struct seat *before = custody->owner;

    custody->owner = owner;
    hear_owner(room);
    custody->unsure_until = room_now(room) + UNSURE_MS;
    if (before == room->self && owner && is_running(before->claim)) {
        before->claim->grant_count = 0;
        before->claim->to_all = ALL_NOTHING;
        room_notice(room,
                    "the room now uses %s's sandbox; yours keeps running, unshared, until theirs "
                    "ends or you type /sbx stop",
                    owner->member.name);
    } else if (before && before->claim) {
        report(room, before->claim, "stopped");
    }
    if (before && before != room->self && !before->member.present) {
        status_free(before->claim);
        before->claim = NULL;
    }
    if (owner == room->self) {
        post_status(room);
        custody_tick(room);
    }
    changed(room);
}

/* Someone other than the owner who has a sandbox running; this member first. Whoever's claim has
 * lapsed, and still has one, finds itself here and says so again. */
static struct seat *next_in_line(const struct room *room)
{
    if (room->custody.owner != room->self && is_running(own_claim(room)))
        return room->self;
    for (size_t i = 0; i < room->seat_count; i++) {
        struct seat *seat = room->seats[i];
        if (seat != room->custody.owner && seat->member.present && seat->claim_stands &&
            is_running(seat->claim))
            return seat;
    }
    return NULL;
}

static void withdraw(struct room *room, struct seat *seat)
{
    /* Some may have believed this rival, and let our claim lapse. */
    if (custody_is_ours(room) && seat != room->self && is_running(seat->claim))
        post_status(room);
    if (seat->claim)
        seat->claim->phase = SANDBOX_STOPPED;
    if (seat == room->custody.owner)
        believe(room, next_in_line(room));
}

static bool is_ruled_for(const struct room *room, const struct seat *seat)
{
    return room_now(room) < room->custody.unsure_until &&
           id_equal(room->custody.ruled, seat->member.id);
}

static bool has_replaced_us(const struct room *room, const struct frame *frame)
{
    struct id replaced;

    return custody_is_ours(room) && room_now(room) < room->custody.may_yield_until &&
           frame_id(frame, "replaces", &replaced) && id_equal(replaced, own_claim(room)->id);
}

void custody_take_status(struct room *room, struct seat *from, const struct delivery *delivery)
{
    struct custody *custody = &room->custody;
    struct sandbox_status *status = status_parse(&delivery->frame, from->member.id);

    custody->unknown_until = 0;
    if (!status || !door_standing(room, from->member.id).may_own) {
        status_free(status);
        withdraw(room, from);
        return;
    }
    if (from == custody->owner && !id_equal(from->claim->id, status->id))
        report(room, from->claim, "stopped");
    status_free(from->claim);
    from->claim = status;
    from->claim_stands = custody->silent_since;

    if (from == custody->owner) {
        hear_owner(room);
        changed(room);
    } else if (!custody->owner || is_silent_for(room, OWNER_AWAY_MS) || is_ruled_for(room, from) ||
               has_replaced_us(room, &delivery->frame)) {
        believe(room, from);
    } else if (authority_allows(room, room->self->member.id, RIGHT_FOUNDER) &&
               !custody->silent_since) {
        json_t *fields = json_pack("{so}", "owner", json_id(custody->owner->member.id));
        room_post(room, (struct frame){FRAME_RULING, fields}, NULL);
    }
}

void custody_take_ruling(struct room *room, struct seat *from UNUSED,
                         const struct delivery *delivery)
{
    if (!frame_id(&delivery->frame, "owner", &room->custody.ruled))
        return;
    struct seat *seat = roster_find(room, room->custody.ruled);
    if (seat && seat != room->custody.owner && is_running(seat->claim) && is_ruled_for(room, seat))
        believe(room, seat);
}

void custody_entered(struct room *room)
{
    struct custody *custody = &room->custody;
    int64_t now = room_now(room);
    size_t cursor = 0;
    bool alone = room_next_member(room, &cursor) && !room_next_member(room, &cursor);

    custody_keep_in_touch(room);
    custody->ruled = (struct id){0};
    custody->unsure_until = now + UNSURE_MS;
    custody->unknown_until = alone || custody->owner ? 0 : now + UNKNOWN_MS;
    if (custody_is_ours(room) || (own_claim(room) && !is_running(own_claim(room))))
        post_status(room);
    if (custody->owner && !custody_is_ours(room) && !custody->silent_since)
        custody->silent_since = now;
    custody_tick(room);
}

static bool greets_newcomers(const struct room *room, const struct seat *newcomer)
{
    for (size_t i = 0; i < room->seat_count; i++) {
        const struct seat *seat = room->seats[i];
        if (seat != newcomer && seat->reachable &&
            memcmp(seat->member.id.bytes, room->self->member.id.bytes, ID_SIZE) < 0)
            return false;
    }
    return true;
}

void custody_arrived(struct room *room, const struct seat *seat)
{
    /* A former owner says so too: whoever returns may have missed the stop. */
    bool has_stopped_one = own_claim(room) && !is_running(own_claim(room));

    if (custody_is_ours(room) || has_stopped_one ||
        (!room->custody.owner && custody_is_known(room) && greets_newcomers(room, seat)))
        post_status(room);
}

void custody_left(struct room *room, struct seat *seat, bool for_good)
{
    struct custody *custody = &room->custody;

    if (for_good && custody_is_ours(room))
        custody_set_grant(room, (struct grant){seat->member.id}, NULL);
    if (for_good || seat != custody->owner) {
        withdraw(room, seat);
        return;
    }
    if (!custody->silent_since)
        custody->silent_since = room_now(room);
    changed(room);
}

/* A gap here means that we were disconnected, suspended or stopped, and may have been replaced. */
void custody_keep_in_touch(struct room *room)
{
    if (!room->connected || !custody_is_ours(room))
        return;
    int64_t now = room_now(room);
    if (now - room->custody.last_in_touch >= OWNER_AWAY_MS)
        room->custody.may_yield_until = now + OWNER_AWAY_MS;
    room->custody.last_in_touch = now;
}

void custody_tick(struct room *room)
{
    struct custody *custody = &room->custody;
    struct seat *next;

    custody_keep_in_touch(room);
    if (custody_is_ours(room))
        room_wake(room, room_now(room) + IN_TOUCH_MS);
    if (!custody_is_known(room) && room->self)
        room_wake(room, custody->unknown_until);
    if (!custody->owner || !custody->silent_since || !room->connected)
        return;
    if (!is_silent_for(room, LINGER_MS)) {
        room_wake(room, custody->silent_since + LINGER_MS);
        return;
    }
    report(room, custody->owner->claim, "away");
    if (!is_silent_for(room, OWNER_AWAY_MS))
        room_wake(room, custody->silent_since + OWNER_AWAY_MS);
    else if ((next = next_in_line(room)))
        believe(room, next);
}

enum err custody_may_claim(const struct room *room, struct why *why)
{
    const struct custody *custody = &room->custody;

    if (!room->connected)
        return fail_with(why, ERR_OFFLINE, "not connected to the room just now; try again soon");
    if (door_need_may_own(room, why))
        return ERR_DENIED;
    if (!custody_is_known(room))
        return fail_with(why, ERR_INCOMPLETE, "the room has not answered yet; try again soon");
    if (is_running(own_claim(room)))
        return fail_with(why, ERR_DENIED, "you already have a sandbox; /sbx stop ends it");
    if (custody_is_away(room) && !is_silent_for(room, OWNER_AWAY_MS))
        return fail_with(
            why, ERR_DENIED, "%s's sandbox is still running while they are away; try again in %d s",
            custody->owner->member.name,
            (int)((custody->silent_since + OWNER_AWAY_MS - room_now(room)) / 1000) + 1);
    if (custody->owner && !custody_is_away(room))
        return fail_with(why, ERR_DENIED, "the room already has %s's sandbox; ask them to stop it",
                         custody->owner->member.name);
    return ERR_OK;
}

void custody_claim(struct room *room, struct id sandbox, const char *engine, bool isolated)
{
    struct custody *custody = &room->custody;
    struct sandbox_status status = {
        .id = sandbox,
        .owner = room->self->member.id,
        .phase = SANDBOX_STARTING,
        .isolated = isolated,
        .grants = xcalloc(GRANTS_MAX, sizeof(struct grant)),
        .shells = xcalloc(SHELLS_MAX, sizeof(struct shell_entry)),
    };
    status.shells[status.shell_count++] = (struct shell_entry){SHELL_MAIN, "main"};
    snprintf(status.engine, sizeof status.engine, "%s", engine);
    status_free(room->self->claim);
    room->self->claim = xmemdup(&status, sizeof status);
    custody->replaces_one = custody->owner != NULL;
    if (custody->owner)
        custody->replaced = custody->owner->claim->id;
    custody->last_in_touch = room_now(room);
    custody->may_yield_until = 0;
    believe(room, room->self);
}

void custody_name_machine(struct room *room, const char *name)
{
    snprintf(own_claim(room)->machine, sizeof own_claim(room)->machine, "%s", name);
}

static void publish(struct room *room)
{
    if (custody_is_ours(room))
        post_status(room);
    changed(room);
}

void custody_set_phase(struct room *room, enum sandbox_phase phase)
{
    if (!is_running(own_claim(room)))
        return;
    own_claim(room)->phase = phase;
    if (phase != SANDBOX_STOPPED) {
        publish(room);
        return;
    }
    post_status(room);
    withdraw(room, room->self);
}

enum err custody_set_grant(struct room *room, struct grant grant, struct why *why)
{
    struct sandbox_status *status = own_claim(room);
    enum err err = custody_need_owner(room, "granting", why);

    if (err)
        return err;
    if ((grant.drive || grant.own || grant.sudo) && door_standing(room, grant.member).view)
        return fail_with(why, ERR_DENIED,
                         "%s came in to watch only; %s can change that with /unmute",
                         room_name(room, grant.member), room_name(room, room->envelope->founder));
    struct grant *found = find_grant(status, grant.member);
    if (!grant.drive && !grant.sudo && !grant.own) {
        if (!found)
            return ERR_OK;
        *found = status->grants[--status->grant_count];
    } else if (found) {
        *found = grant;
    } else if (status->grant_count < GRANTS_MAX) {
        status->grants[status->grant_count++] = grant;
    } else {
        return fail_with(why, ERR_LIMIT, "%d members hold a grant already; /panic clears them all",
                         GRANTS_MAX);
    }
    publish(room);
    return ERR_OK;
}

void custody_grant_to_all(struct room *room, enum grant_to_all what)
{
    own_claim(room)->to_all = what;
}

void custody_put_shell(struct room *room, const struct shell_entry *shell)
{
    struct sandbox_status *status = own_claim(room);
    struct shell_entry *found = find_shell(status, shell->number);

    if (found)
        *found = *shell;
    else if (status->shell_count < SHELLS_MAX)
        status->shells[status->shell_count++] = *shell;
    publish(room);
}

void custody_remove_shell(struct room *room, unsigned number)
{
    struct sandbox_status *status = own_claim(room);
    struct shell_entry *found = find_shell(status, number);

    if (!found)
        return;
    struct grant *grant = found->is_own ? find_grant(status, found->of) : NULL;
    if (grant)
        grant->own = false;
    if (grant && !grant->drive)
        *grant = status->grants[--status->grant_count];
    size_t after = --status->shell_count - (size_t)(found - status->shells);
    memmove(found, found + 1, after * sizeof *found);
    publish(room);
}

void custody_revoke_all(struct room *room)
{
    if (own_claim(room)) {
        own_claim(room)->grant_count = 0;
        own_claim(room)->to_all = ALL_NOTHING;
    }
    publish(room);
}
