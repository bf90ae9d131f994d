/* Saying who may drive: one member, or every person, latecomers too. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "client/agent/agent_commands.h"
#include "client/commands.h"
#include "client/shell_roles.h"
#include "client/shells.h"
#include "room/door.h"
#include "room/task.h"

struct grants {
    struct client *client;
    struct room *room;
    /* The ids that /grant all has dealt with, so that coming back undoes no /revoke. */
    struct buf served;
    struct buf revoked; /* those of them who stay so even if they quit and enter again */
    bool (*is_chosen)(void *context, struct id member);
    void *chooser;
};

static enum grant_to_all given_to_all(const struct room *room)
{
    return custody_is_ours(room) ? custody_sandbox(room)->to_all : ALL_NOTHING;
}

static uint8_t *find_id(const struct buf *ids, struct id member)
{
    for (size_t at = 0; at < ids->len; at += ID_SIZE) {
        if (memcmp(ids->data + at, member.bytes, ID_SIZE) == 0)
            return ids->data + at;
    }
    return NULL;
}

/* False if it was there already. */
static bool note_served(struct grants *grants, struct id member)
{
    if (find_id(&grants->served, member))
        return false;
    buf_put_span(&grants->served, id_span(&member));
    return true;
}

static enum err give_own(struct client *client, const struct member *member, struct why *why)
{
    struct room *room = client_room(client);
    struct grant grant = custody_grant(room, member->id);
    unsigned shell;
    enum err err = client_need_machine(client, "a shell of one's own", why);

    if (err)
        return err;
    if (door_standing(room, member->id).view)
        return fail_with(why, ERR_DENIED, "%s came in to watch only, and gets no shell",
                         member->name);
    struct shell_set *shells = owner_shells(client_owner(client));
    if ((err = shell_set_open_own(shells, member, &shell, why)))
        return err;
    grant.own = true;
    /* An agent uses its drive only through tasks, and those now go to its own shell. */
    grant.drive = member->agent;
    if (!(err = custody_set_grant(room, grant, why)))
        audience_show(shell_set_audience(shells), member->id, shell);
    return err;
}

static enum err give_drive(struct room *room, const struct member *member, bool open,
                           struct why *why)
{
    struct grant grant = custody_grant(room, member->id);

    grant.drive = true;
    grant.open = open;
    return custody_set_grant(room, grant, why);
}

static void tell_what_own_separates(struct client *client)
{
    const struct engine *engine = machine_engine(owner_machine(client_owner(client)));

    if (!(engine->abilities & ENGINE_ACCOUNTS))
        room_announce(
            client_room(client),
            "%s has no accounts, so own separates only the keyboards: every shell can reach "
            "the same files and programs",
            engine->name);
}

/* Under ALL_CHOSEN, `served` has only those who lost drive, and their keys get none again. */
static bool is_owed_drive(const struct grants *grants, struct id member)
{
    const char *key = door_standing(grants->room, member).key;
    struct grant grant = custody_grant(grants->room, member);

    for (size_t at = 0; key && at < grants->served.len; at += ID_SIZE) {
        struct id revoked;
        memcpy(revoked.bytes, grants->served.data + at, ID_SIZE);
        const char *other = door_standing(grants->room, revoked).key;
        if (other && strcmp(key, other) == 0)
            return false;
    }
    return !grant.drive && !grant.own && grants->is_chosen(grants->chooser, member);
}

static void serve(struct grants *grants, const struct member *member)
{
    enum grant_to_all what = given_to_all(grants->room);
    struct standing standing = door_standing(grants->room, member->id);
    struct why why;

    if (!what || room_is_self(grants->room, member->id) || standing.view || standing.stranger)
        return;
    if (what == ALL_CHOSEN ? !is_owed_drive(grants, member->id)
                           : member->agent || !note_served(grants, member->id))
        return;
    if (what == ALL_OWN ? give_own(grants->client, member, &why)
                        : give_drive(grants->room, member, false, &why))
        room_error(grants->room, "%s got no %s: %s", member->name,
                   what == ALL_OWN ? "shell" : "drive", why.text);
}

static void serve_everyone(struct grants *grants)
{
    const struct member *member;

    for (size_t cursor = 0; (member = room_next_member(grants->room, &cursor));)
        serve(grants, member);
}

void client_grant_to_chosen(struct client *client,
                            bool (*is_chosen)(void *context, struct id member), void *context)
{
    struct grants *grants = shell_roles_of(client)->grants;

    grants->is_chosen = is_chosen;
    grants->chooser = context;
    grants->served.len = 0;
    custody_grant_to_all(grants->room, ALL_CHOSEN);
    serve_everyone(grants);
}

static enum err give_to_all(struct grants *grants, const struct operands *args, struct why *why)
{
    bool own = operands_have(args, "own");
    enum err err = room_need(grants->room, CAN_KEEP_PRIVATE, "/grant all", why);

    if (operands_have(args, "open"))
        return fail_with(why, ERR_USAGE, "open is for an agent, and all is every person");
    if (err || (own && (err = client_need_machine(grants->client, "/grant all own", why))))
        return err;
    grants->served.len = grants->revoked.len = 0;
    custody_grant_to_all(grants->room, own ? ALL_OWN : ALL_DRIVE);
    serve_everyone(grants);
    room_announce(grants->room, "everyone %s, latecomers too",
                  own ? "has a shell of their own" : "may now drive the shell");
    if (own)
        tell_what_own_separates(grants->client);
    return ERR_OK;
}

/* A member who is called that is still found by it. */
static bool means_everyone(const struct room *room, const char *name)
{
    const struct member *member;

    return strcasecmp(name, "all") == 0 && room_find_member(room, name, &member, NULL);
}

static enum err give_own_to_one(struct client *client, const struct member *member, struct why *why)
{
    struct room *room = client_room(client);
    enum err err = give_own(client, member, why);

    if (err)
        return err;
    if (member->agent) {
        room_announce(room, "%s may now act in the sandbox, in a shell of its own, %s",
                      member->name, custody_shell_of(room, member->id)->name);
        return ERR_OK;
    }
    room_announce(room, "%s now has a shell of their own, %s", member->name,
                  custody_shell_of(room, member->id)->name);
    tell_what_own_separates(client);
    return ERR_OK;
}

enum err grants_give(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member;

    if (means_everyone(room, args->words[0]))
        return give_to_all(shell_roles_of(client)->grants, args, why);
    enum err err = room_find_member(room, args->words[0], &member, why);
    if (err)
        return err;
    if (room_is_self(room, member->id))
        return fail_with(why, ERR_USAGE, "you own the sandbox, so you always have drive");
    if (operands_have(args, "own"))
        return give_own_to_one(client, member, why);

    bool open = operands_have(args, "open") || task_agent_is_unsupervised(member);
    if (open && !member->agent)
        return fail_with(why, ERR_USAGE, "open is for an agent, and %s is a person", member->name);
    if ((err = give_drive(room, member, open, why)))
        return err;
    room_announce(room, "%s may now %s", member->name,
                  !member->agent ? (custody_shell_has_sudo(room) ? "drive the shell, which has sudo"
                                                                 : "drive the shell")
                  : open         ? "act in the sandbox, for anyone who asks"
                                 : "act in the sandbox, for those who have drive");
    return ERR_OK;
}

enum err grants_revoke(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member;
    enum err err = room_find_known(room, args->words[0], &member, why);

    if (err)
        return means_everyone(room, args->words[0]) ? grants_panic(client, args, why) : err;
    if (room_is_self(room, member->id))
        return fail_with(why, ERR_USAGE, "the owner always has drive; /sbx stop ends the sandbox");
    if ((err = custody_set_grant(room, (struct grant){member->id}, why)))
        return err;
    shell_set_drop_lapsed_keys(owner_shells(shell_roles_of(client)->owner));
    room_announce(room, "%s has no drive", member->name);

    const struct shell_entry *own = custody_shell_of(room, member->id);
    if (own)
        room_notice(room, "their shell keeps running; /shell close %s ends it", own->name);
    if (given_to_all(room) == ALL_CHOSEN) {
        note_served(shell_roles_of(client)->grants, member->id);
    } else if (given_to_all(room) && !member->agent) {
        note_served(shell_roles_of(client)->grants, member->id);
        buf_put_span(&shell_roles_of(client)->grants->revoked, id_span(&member->id));
        room_notice(room, "whoever joins afresh still gets a grant, until /revoke all");
    }
    return ERR_OK;
}

enum err grants_panic(struct client *client, const struct operands *args UNUSED,
                      struct why *why UNUSED)
{
    struct room *room = client_room(client);

    shell_set_end_reported_pastes(owner_shells(shell_roles_of(client)->owner));
    custody_revoke_all(room);
    shell_set_drop_lapsed_keys(owner_shells(shell_roles_of(client)->owner));
    ai_drop_pending_grants(client);
    room_announce(room, "every grant is revoked");
    return ERR_OK;
}

static void on_arrived(void *context, const struct member *member)
{
    serve(context, member);
}

/* Their grant went with them, so they are a latecomer if they return. */
static void on_left(void *context, const struct member *member, bool for_good)
{
    struct grants *grants = context;
    enum grant_to_all what = given_to_all(grants->room);
    uint8_t *place = find_id(&grants->served, member->id);

    if (!for_good || !place || (what != ALL_OWN && what != ALL_DRIVE) ||
        find_id(&grants->revoked, member->id))
        return;
    grants->served.len -= ID_SIZE;
    memmove(place, grants->served.data + grants->served.len, ID_SIZE);
}

void client_grant_to_latecomers(struct client *client)
{
    serve_everyone(shell_roles_of(client)->grants);
}

static void on_connection(void *context, bool up)
{
    if (up)
        serve_everyone(context);
}

static const struct room_hooks hooks = {
    .arrived = on_arrived, .left = on_left, .connection = on_connection};

struct grants *grants_new(struct client *client)
{
    struct grants *grants = xmalloc(sizeof *grants);

    *grants = (struct grants){client, client_room(client)};
    room_attach(grants->room, &hooks, grants);
    return grants;
}

void grants_free(struct grants *grants)
{
    room_detach(grants->room, &hooks, grants);
    buf_free(&grants->served);
    buf_free(&grants->revoked);
    free(grants);
}
