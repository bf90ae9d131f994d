#include "client/sandbox/accounts.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "sandbox/owner.h"

/* A member whose sudoers entry has been asked for. It lasts as long as the machine, since the
 * machine's answers point to it. */
struct sudoer {
    struct sudoer *next;
    struct accounts *accounts;
    struct id member;
    char account[MACHINE_ACCOUNT_SIZE];
    enum sudo_reach reach; /* what was last asked */
};

struct accounts {
    struct client *client;
    struct room *room;
    struct sudoer *sudoers;
};

static struct machine *ready_machine(const struct accounts *accounts)
{
    struct machine *machine = owner_machine(client_owner(accounts->client));

    return machine && machine_is_ready(machine) ? machine : NULL;
}

static void name_account(const struct room *room, struct id member, char out[MACHINE_ACCOUNT_SIZE])
{
    machine_account_name(room_name(room, member), span_of(member.bytes, ID_SIZE), out);
}

static void on_given(void *context, const char *failure)
{
    struct sudoer *sudoer = context;
    struct room *room = sudoer->accounts->room;
    struct grant grant = custody_grant(room, sudoer->member);

    if (!sudoer->reach)
        return;
    if (!failure && sudoer->reach == SUDO_ALONE) {
        room_announce(room, "%s has sudo in their own shell, and so can enter every home",
                      room_name(room, sudoer->member));
        return;
    }
    if (!failure) {
        room_announce(room,
                      "%s has sudo. So has the shared shell, which cannot tell who types: everyone "
                      "who drives can now be root in the sandbox",
                      room_name(room, sudoer->member));
        return;
    }
    grant.sudo = false;
    custody_set_grant(room, grant, NULL);
    room_error(room, "cannot give %s sudo: %s", room_name(room, sudoer->member), failure);
}

static void on_taken(void *context, const char *failure)
{
    struct sudoer *sudoer = context;
    struct room *room = sudoer->accounts->room;
    const char *name = room_name(room, sudoer->member);

    if (failure)
        room_error(room, "%s may still have sudo (%s); /sbx stop is the sure way to end it", name,
                   failure);
    else if (custody_shell_has_sudo(room))
        room_announce(room, "%s has no sudo, but the shared shell keeps it while anyone has", name);
    else
        room_announce(room,
                      "%s has no sudo, nor has the shared shell; a root shell that is open stays "
                      "open",
                      name);
}

static void write_entry(struct sudoer *sudoer, enum sudo_reach reach)
{
    struct machine *machine = ready_machine(sudoer->accounts);
    machine_done *done = reach ? on_given : on_taken;
    struct why why;

    sudoer->reach = reach;
    /* A machine that is restarting comes back with no entries, and accounts_rewrite follows. */
    if (machine && machine_set_sudo(machine, sudoer->account, reach, done, sudoer, &why))
        done(sudoer, why.text);
}

static void remember(struct accounts *accounts, struct id member)
{
    for (const struct sudoer *known = accounts->sudoers; known; known = known->next) {
        if (id_equal(known->member, member))
            return;
    }
    struct sudoer sudoer = {accounts->sudoers, accounts, member};
    name_account(accounts->room, member, sudoer.account);
    accounts->sudoers = xmemdup(&sudoer, sizeof sudoer);
}

static void forget_all(struct accounts *accounts)
{
    while (accounts->sudoers) {
        struct sudoer *sudoer = accounts->sudoers;

        accounts->sudoers = sudoer->next;
        free(sudoer);
    }
}

static void on_sandbox_changed(void *context)
{
    struct accounts *accounts = context;
    struct room *room = accounts->room;
    const struct sandbox_status *status = custody_is_ours(room) ? custody_sandbox(room) : NULL;

    if (!owner_machine(client_owner(accounts->client))) {
        forget_all(accounts);
        return;
    }
    for (size_t i = 0; status && i < status->grant_count; i++) {
        if (status->grants[i].sudo)
            remember(accounts, status->grants[i].member);
    }
    for (struct sudoer *sudoer = accounts->sudoers; sudoer; sudoer = sudoer->next) {
        struct grant grant = custody_grant(room, sudoer->member);
        enum sudo_reach wanted = !status || !grant.sudo      ? SUDO_NONE
                                 : grant.own && !grant.drive ? SUDO_ALONE
                                                             : SUDO_SHARED;

        if (wanted != sudoer->reach)
            write_entry(sudoer, wanted);
    }
}

void accounts_rewrite(struct accounts *accounts)
{
    for (struct sudoer *sudoer = accounts->sudoers; sudoer; sudoer = sudoer->next)
        sudoer->reach = SUDO_NONE;
    on_sandbox_changed(accounts);
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed};

struct accounts *accounts_new(struct client *client)
{
    struct accounts *accounts = xmalloc(sizeof *accounts);

    *accounts = (struct accounts){client, client_room(client)};
    room_attach(accounts->room, &hooks, accounts);
    return accounts;
}

void accounts_free(struct accounts *accounts)
{
    room_detach(accounts->room, &hooks, accounts);
    forget_all(accounts);
    free(accounts);
}

static enum err set_sudo(struct client *client, const char *name, bool allowed, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member;
    enum err err =
        engine_need(machine_engine(owner_machine(client_owner(client))), ENGINE_ACCOUNTS, why);

    /* A grant outlasts a lost connection, so it must be revocable meanwhile. */
    if (!err)
        err = (allowed ? room_find_member : room_find_known)(room, name, &member, why);
    if (err)
        return err;

    struct grant grant = custody_grant(room, member->id);
    if (grant.sudo == allowed) {
        room_notice(room, allowed ? "%s has sudo already" : "%s has no sudo to take", member->name);
        return ERR_OK;
    }
    grant.sudo = allowed;
    return custody_set_grant(room, grant, why);
}

enum err accounts_give_sudo(struct client *client, const struct operands *args, struct why *why)
{
    return set_sudo(client, args->words[0], true, why);
}

enum err accounts_take_sudo(struct client *client, const struct operands *args, struct why *why)
{
    return set_sudo(client, args->words[0], false, why);
}
