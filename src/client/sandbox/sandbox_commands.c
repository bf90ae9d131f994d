/* Summoning, saving and dismissing the room's sandbox. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/room_name.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/sandbox/accounts.h"
#include "client/sandbox/ending.h"
#include "client/sandbox/installer.h"
#include "client/sandbox/inventory.h"
#include "client/shells.h"
#include "room/custody.h"
#include "sandbox/engine/names.h"
#include "sandbox/engine/settings.h"
#include "sandbox/owner.h"

struct sandbox_commands {
    struct client *client;
    struct accounts *accounts;
    struct installer *installer;
    struct inventory *inventory;
    struct changes *changes;
    struct ending *ending;
    char label[SNAPSHOT_LABEL_MAX + 1]; /* of the latest save */
    int64_t save_began;
    bool is_offline; /* the present sandbox was asked to be */
    char saved_label[SNAPSHOT_LABEL_MAX + 1];
    struct last_snapshot saved;
};

/* What follows an engine or `load`: these words in any order, and at most one other. */
struct wishes {
    bool gui, offline, install;
    char *name;
};

static struct sandbox_commands *sandbox_commands_of(const struct client *client)
{
    return client_feature(client, &sandbox_feature);
}

void client_note_safe(struct client *client, const char *path, int64_t moment, const char *tree)
{
    changes_note_safe(sandbox_commands_of(client)->changes, path, moment, tree);
}

struct last_snapshot client_last_snapshot(const struct client *client)
{
    return sandbox_commands_of(client)->saved;
}

struct ending *client_ending(const struct client *client)
{
    return sandbox_commands_of(client)->ending;
}

static bool is_saving(const struct client *client)
{
    const struct machine *machine = owner_machine(client_owner(client));

    return machine && machine_is_saving(machine);
}

enum err client_need_own_files(const struct client *client, const char *what, struct why *why)
{
    const struct machine *machine = owner_machine(client_owner(client));

    return machine && machine_is_ready(machine) ? ERR_OK : client_need_machine(client, what, why);
}

static enum err wait_for_save(const struct client *client, struct why *why)
{
    if (!is_saving(client))
        return ERR_OK;
    return fail_with(why, ERR_INCOMPLETE, "'%s' is still being saved; try again when it is done",
                     sandbox_commands_of(client)->label);
}

static bool read_wishes(const char *args, struct wishes *out)
{
    for (char *word; (word = text_next_word(&args)); free(word)) {
        if (strcasecmp(word, "gui") == 0) {
            out->gui = true;
        } else if (strcasecmp(word, "offline") == 0) {
            out->offline = true;
        } else if (strcasecmp(word, "install") == 0) {
            out->install = true;
        } else if (!out->name) {
            out->name = xstrdup(word);
        } else {
            free(word);
            return false;
        }
    }
    return true;
}

/* NULL unless the room is kept. The caller frees it. */
static char *kept_home(const struct client *client)
{
    const char *name = client_options(client)->kept_as;
    char *folder = name ? room_name_stored_folder(name) : NULL;
    char *home = folder ? xasprintf("%s/home", folder) : NULL;

    free(folder);
    return home;
}

static enum err start(struct client *client, const struct operands *args, struct why *why)
{
    struct sandbox_commands *commands = sandbox_commands_of(client);
    struct wishes wishes = {0};
    char *home = kept_home(client);
    enum err err = read_wishes(args->rest, &wishes) ? ERR_OK : command_misused(args, why);
    struct machine_options options = {wishes.name, .gui = wishes.gui, .offline = wishes.offline,
                                      .config = client_options(client)->config, .home = home};

    if (!err && wishes.install)
        err = installer_offer(commands->installer, args->engine, why);
    else if (!err)
        err = owner_start(client_owner(client), args->engine, &options, why);
    if (!err && !wishes.install) {
        commands->is_offline = wishes.offline;
        if (machine_kept_home(owner_machine(client_owner(client))))
            commands->saved = (struct last_snapshot){NULL, args->engine, wishes.offline};
    }
    free(home);
    free(wishes.name);
    return err;
}

static enum err engines(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return inventory_show(sandbox_commands_of(client)->inventory, SURVEY_ENGINES, why);
}

static enum err stop(struct client *client, const struct operands *args, struct why *why)
{
    struct sandbox_commands *commands = sandbox_commands_of(client);

    if (inventory_cancel_load(commands->inventory))
        return ERR_OK;
    if (owner_is_idle(client_owner(client)))
        return custody_need_owner(client_room(client), "/sbx stop", why);
    return ending_begin(commands->ending, GOAL_STOP, ending_wish(args), why);
}

static enum err shell(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return client_restart_shell(client, why);
}

static void on_saved(void *context, const char *failure)
{
    struct sandbox_commands *commands = context;
    struct room *room = client_room(commands->client);
    const struct machine *machine = owner_machine(client_owner(commands->client));
    const char *const *left_out = machine_left_out(machine);

    if (machine_engine(machine)->abilities & ENGINE_RESTARTS_TO_SAVE)
        accounts_rewrite(commands->accounts);
    if (failure) {
        room_error(room, "'%s' is not saved: %s", commands->label, failure);
        return;
    }
    memcpy(commands->saved_label, commands->label, sizeof commands->label);
    commands->saved = (struct last_snapshot){commands->saved_label, machine_engine(machine),
                                             commands->is_offline};
    changes_note_saved(commands->changes, commands->save_began, left_out);
    for (; *left_out; left_out++)
        room_notice(room, "warning: '%s' leaves out %s, which is a volume; /sbx get %s copies it",
                    commands->label, *left_out, *left_out);
    room_announce(room, "saved the sandbox's files as '%s'", commands->label);
}

static enum err save(struct client *client, const struct operands *args, struct why *why)
{
    struct sandbox_commands *commands = sandbox_commands_of(client);
    char *label = args->words[0] ? xstrdup(args->words[0]) : snapshot_label_of_now("snap");
    enum err err = wait_for_save(client, why);

    if (!err)
        err = machine_save(owner_machine(client_owner(client)), label, on_saved, commands, why);
    if (!err) {
        snprintf(commands->label, sizeof commands->label, "%s", label);
        commands->save_began = client_moment();
        room_notice(client_room(client), "saving '%s'", label);
    }
    free(label);
    return err;
}

static enum err load(struct client *client, const struct operands *args, struct why *why)
{
    struct wishes wishes = {0};
    const char *label = args->words[0];
    bool well_formed = read_wishes(args->rest, &wishes) && !wishes.name && !wishes.install;
    enum err err = well_formed ? snapshot_label_check(label, why) : command_misused(args, why);

    if (!err)
        err = inventory_load(sandbox_commands_of(client)->inventory, label, wishes.offline, why);
    if (!err)
        sandbox_commands_of(client)->is_offline = wishes.offline;
    free(wishes.name);
    return err;
}

static enum err snaps(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    enum err err = wait_for_save(client, why);

    return err ? err
               : inventory_show(sandbox_commands_of(client)->inventory, SURVEY_SNAPSHOTS, why);
}

static enum err clean(struct client *client, const struct operands *args, struct why *why)
{
    return inventory_show(sandbox_commands_of(client)->inventory,
                          operands_have(args, "all") ? SURVEY_CLEAN_ALL : SURVEY_CLEAN, why);
}

static enum err yes(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return installer_accept(sandbox_commands_of(client)->installer, why);
}

static void *attach(struct client *client)
{
    struct sandbox_commands *commands = xmalloc(sizeof *commands);

    *commands = (struct sandbox_commands){client, accounts_new(client), installer_new(client),
                                          inventory_new(client), changes_new(client)};
    commands->ending = ending_new(client, commands->changes);
    return commands;
}

static void list_work(void *context, struct work_list *list)
{
    struct sandbox_commands *commands = context;

    if (is_saving(commands->client))
        work_list_add(list, WORK_NEEDS_SANDBOX, "the save of '%s'", commands->label);
}

static bool is_busy(void *context)
{
    struct sandbox_commands *commands = context;

    return installer_is_running(commands->installer) || inventory_is_busy(commands->inventory);
}

static void leave(void *context)
{
    struct sandbox_commands *commands = context;

    installer_cancel(commands->installer);
    inventory_cancel_load(commands->inventory);
}

static void sandbox_commands_free(void *context)
{
    struct sandbox_commands *commands = context;

    ending_free(commands->ending);
    changes_free(commands->changes);
    inventory_free(commands->inventory);
    installer_free(commands->installer);
    accounts_free(commands->accounts);
    free(commands);
}

const struct feature sandbox_feature = {
    .area = "sandbox",
    .config = &sandbox_config,
    .commands =
        (const struct command[]){
            {"sbx", "ENGINE [gui] [IMAGE]", "give the room a shell; alone, list the engines",
             .run = start, .operands = {OPERAND_ENGINE, OPERAND_TEXT}, .run_alone = engines,
             .details =
                 "gui adds a desktop, for /desktop. Add the word offline to cut the network off."},
            {"sbx launch", "ENGINE", "the same as /sbx ENGINE", .run = start,
             .operands = {OPERAND_ENGINE, OPERAND_TEXT}, .run_alone = engines},
            {"sbx", "ENGINE install", "show the commands that install an engine"},
            {"sbx yes", "", "run those commands", .run = yes, .operands = {OPERAND_IGNORED}},
            {"sbx shell", "", "start another shell after the last one exited", .run = shell,
             .operands = {OPERAND_IGNORED}, .needs = NEEDS_SANDBOX},
            {"sbx stop", "[save|now]", "end the sandbox, or cancel its start", .run = stop,
             .operands = {OPERAND_CHOICE}, .overtakes = OVERTAKES_WITH_NOW,
             .details = ENDING_DETAILS},
            {"sbx save", "[LABEL]", "keep the sandbox's files as a snapshot", .run = save,
             .operands = {OPERAND_WORD}, .needs = NEEDS_OWN_FILES},
            {"sbx load", "LABEL [offline]", "start a sandbox from a snapshot", .run = load,
             .operands = {OPERAND_WORD, OPERAND_TEXT}},
            {"sbx snaps", "", "list the snapshots", .run = snaps, .operands = {OPERAND_IGNORED}},
            {"sbx clean", "[all]", "remove what a killed hackhouse left behind", .run = clean,
             .operands = {OPERAND_CHOICE},
             .details = "With all, also the sandboxes that were kept because a save failed."},
            {"sudo", "NAME", "give a member, and so the shared shell, sudo",
             .run = accounts_give_sudo, .operands = {OPERAND_NAME}, .needs = NEEDS_MACHINE,
             .details =
                 "The shared shell cannot tell who types. It has sudo while any member has, and "
                 "then everyone who drives can be root. A member who has only an own shell has it "
                 "there alone. /revoke and /panic take sudo away too."},
            {"unsudo", "NAME", "take sudo away", .run = accounts_take_sudo,
             .operands = {OPERAND_NAME}, .needs = NEEDS_MACHINE},
            {0},
        },
    .attach = attach,
    .list_work = list_work,
    .is_busy = is_busy,
    .leave = leave,
    .free = sandbox_commands_free,
};
