/* Running a command as its row declares: its operands, then what it needs, then its handler. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "room/custody.h"
#include "sandbox/engine/engine.h"

#define NEEDS_READY (NEEDS_SANDBOX | NEEDS_MACHINE | NEEDS_OWN_FILES | NEEDS_SERVICE | NEEDS_DRIVE)

enum err command_need(const struct client *client, unsigned needs, const char *what,
                      struct why *why)
{
    const struct room *room = client_room(client);
    enum err err;

    if ((needs & NEEDS_PRIVACY && (err = room_need(room, CAN_KEEP_PRIVATE, what, why))) ||
        (needs & NEEDS_MOVING && (err = room_need(room, CAN_MOVE, what, why))))
        return err;
    if (needs & NEEDS_OWNER && (err = custody_need_owner(room, what, why)))
        return custody_is_known(room) ? err : ERR_INCOMPLETE;
    if ((needs & (NEEDS_SANDBOX | NEEDS_SERVICE | NEEDS_DRIVE) &&
         (err = client_need_sandbox(client, what, why))) ||
        (needs & NEEDS_MACHINE && (err = client_need_machine(client, what, why))) ||
        (needs & NEEDS_OWN_FILES && (err = client_need_own_files(client, what, why))) ||
        (needs & NEEDS_SERVICE && !custody_is_ours(room) &&
         (err = room_need(room, CAN_KEEP_PRIVATE, what, why))))
        return err;
    if (needs & NEEDS_DRIVE && !custody_grant(room, room_self(room)->id).drive)
        return fail_with(why, ERR_DENIED, "%s needs drive; ask %s for /grant", what,
                         room_name(room, custody_sandbox(room)->owner));
    return needs & NEEDS_FOUNDER ? room_need_founder(room, what, why) : ERR_OK;
}

static bool has_word(const char *list, const char *separators, const char *word)
{
    for (size_t len; *list; list += len + (list[len] != '\0')) {
        len = strcspn(list, separators);
        if (len == strlen(word) && strncasecmp(list, word, len) == 0)
            return true;
    }
    return false;
}

bool operands_have(const struct operands *args, const char *choice)
{
    return has_word(args->choices, " \t\r\n", choice);
}

enum err command_misused(const struct operands *args, struct why *why)
{
    return fail_with(why, ERR_USAGE, "usage: /%s %s", args->command->name, args->command->usage);
}

/* `part` is this operand's, of the usage. */
static enum err read_word(const struct room *room, struct operands *args, size_t position,
                          const char *part, struct why *why)
{
    enum operand operand = args->command->operands[position];
    bool is_choice = operand == OPERAND_CHOICE || operand == OPERAND_CHOICES;
    uint64_t port = 0;

    if (is_choice && !*args->choices)
        args->choices = args->rest;
    free(args->words[position]);
    const char *word = args->words[position] = text_next_word(&args->rest);
    if (!word || (is_choice && !has_word(part, "[|]", word)))
        return command_misused(args, why);
    if (operand == OPERAND_MEMBER)
        return room_find_member(room, word, &args->member, why);
    if (operand == OPERAND_ENGINE)
        return engine_choose(word, &args->engine, why);
    if (operand == OPERAND_PORT && !text_to_number(word, 1, UINT16_MAX, &port))
        return fail_with(why, ERR_USAGE, "'%.80s' is not a port; give a number from 1 to 65535",
                         word);
    args->ports[position] = (unsigned)port;
    return ERR_OK;
}

static enum err read_operands(const struct room *room, struct operands *args, struct why *why)
{
    const enum operand *operands = args->command->operands;
    const char *usage = args->command->usage;
    bool takes_rest = false;
    enum err err = ERR_OK;

    for (size_t i = 0; !err && i < OPERANDS_MAX && operands[i]; i++) {
        char *part = text_next_word(&usage);
        bool is_given = operands[i] == OPERAND_TEXT ? *args->rest : !command_is_bare(args->rest);

        takes_rest = operands[i] >= OPERAND_TEXT;
        if (!is_given && part && part[0] != '[')
            err = command_misused(args, why);
        else if (is_given && !takes_rest)
            err = read_word(room, args, i, part, why);
        while (!err && operands[i] == OPERAND_CHOICES && !command_is_bare(args->rest))
            err = read_word(room, args, i, part, why);
        free(part);
    }
    if (!err && !takes_rest && !command_is_bare(args->rest))
        return command_misused(args, why);
    for (size_t i = 0; !err && i < OPERANDS_MAX; i++) {
        if (operands[i] == OPERAND_KNOWN && args->words[i])
            err = room_find_known(room, args->words[i], &args->member, why);
    }
    return err;
}

enum err command_run(struct client *client, const char *line, struct why *why)
{
    struct operands args = {.choices = ""};
    enum err err = command_find(line, &args.command, &args.rest, why);

    if (err)
        return err;
    const struct command *command = args.command;
    if (command->run_alone && command_is_bare(args.rest))
        return command->run_alone(client, &args, why);

    /* A mistake in the line is told at once, and not after a wait for the sandbox. */
    unsigned later = command->needs & NEEDS_READY ? command->needs : command->needs & NEEDS_FOUNDER;
    char *what = xasprintf("/%s", command->name);
    if (!(err = command_need(client, command->needs & ~later, what, why)) &&
        !(err = read_operands(client_room(client), &args, why)) &&
        !(err = command_need(client, later, what, why)))
        err = command->run(client, &args, why);
    for (size_t i = 0; i < OPERANDS_MAX; i++)
        free(args.words[i]);
    free(what);
    return err;
}
