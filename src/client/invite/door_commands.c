/* The commands by which the founder decides who gets in, and what each may do. */
#include "client/invite/door_commands.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "room/door.h"

#define WAITING_SHOWN 20

static bool is_called(const struct person *guest, const char *word)
{
    char *name = text_fold(guest->name), *typed = text_fold(word + (*word == '@'));
    bool is_same = name && typed && strcmp(name, typed) == 0;

    free(name);
    free(typed);
    return is_same;
}

static bool has_fingerprint(const struct person *guest, const char *word)
{
    return strcasecmp(word, door_fingerprint(guest->id).text) == 0 ||
           strcasecmp(word, id_hex(guest->id).text) == 0;
}

/* A fingerprint goes before a name, since anyone can take another's fingerprint as a name. */
static enum err find_waiting(const struct room *room, const char *word, struct person *out,
                             struct why *why)
{
    const struct person *guest;
    size_t count = 0;

    for (size_t cursor = 0; (guest = door_next_waiting(room, &cursor));) {
        if (!has_fingerprint(guest, word) && !is_called(guest, word))
            continue;
        *out = *guest;
        if (has_fingerprint(guest, word))
            return ERR_OK;
        count++;
    }
    if (count > 1)
        return fail_with(why, ERR_USAGE,
                         "%zu who wait are called %s; ask yours for the fingerprint that they see, "
                         "and give that in place of the name",
                         count, word);
    if (!count)
        return fail_with(why, ERR_MISSING, "nobody called %.80s is waiting; /admit lists who is",
                         word);
    return ERR_OK;
}

static enum err list_waiting(struct client *client, const struct operands *args UNUSED,
                             struct why *why)
{
    struct room *room = client_room(client);
    const struct person *guest;
    struct buf text = {0};
    size_t count = 0;
    enum err err = door_need(room, "/admit", why);

    if (err)
        return err;
    for (size_t cursor = 0; (guest = door_next_waiting(room, &cursor));) {
        const char *key = door_waiting_key(room, guest->id);
        if (count++ < WAITING_SHOWN)
            buf_printf(&text, "\n%s  %s%s%s%s", door_fingerprint(guest->id).text, guest->name,
                       guest->agent ? " (an agent)" : "", key ? "  " : "", key ? key : "");
    }
    if (count > WAITING_SHOWN)
        buf_printf(&text, "\nand %zu more", count - WAITING_SHOWN);
    if (count)
        room_notice(room, "%zu waiting; /admit takes a name, a fingerprint or all:%s", count,
                    buf_text(&text));
    else
        room_notice(room, "nobody is waiting%s",
                    door_is_guarded(room) ? "" : "; the room is open, and /lock makes guests wait");
    buf_free(&text);
    return ERR_OK;
}

static enum err answer(struct room *room, struct id guest, bool admits, unsigned roles,
                       struct why *why)
{
    return admits ? door_admit(room, guest, roles, NULL, why) : door_deny(room, guest, why);
}

static enum err answer_knocks(struct client *client, const struct operands *args, bool admits,
                              struct why *why)
{
    struct room *room = client_room(client);
    unsigned roles = operands_have(args, "view") ? ROLE_VIEW : 0;
    const char *done = admits ? "let in" : "turned away";
    const struct person *guest;
    size_t count = 0;
    struct person one;
    enum err err = door_need(room, admits ? "/admit" : "/deny", why);

    if (!err && strcasecmp(args->words[0], "all") != 0) {
        if (!(err = find_waiting(room, args->words[0], &one, why)) &&
            !(err = answer(room, one.id, admits, roles, why)))
            room_notice(room, "%s %s", done, admits ? room_name(room, one.id) : one.name);
        return err;
    }
    for (size_t cursor = 0; !err && (guest = door_next_waiting(room, &cursor)); count += !err)
        err = answer(room, guest->id, admits, roles, why);
    if (count)
        room_notice(room, "%s %zu guest%s", done, count, count == 1 ? "" : "s");
    return err || count ? err : fail_with(why, ERR_MISSING, "nobody is waiting");
}

static enum err admit(struct client *client, const struct operands *args, struct why *why)
{
    return answer_knocks(client, args, true, why);
}

static enum err deny(struct client *client, const struct operands *args, struct why *why)
{
    return answer_knocks(client, args, false, why);
}

static enum err lock(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return door_set_guarded(client_room(client), true, why);
}

static enum err unlock(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return door_set_guarded(client_room(client), false, why);
}

static enum err mute(struct client *client, const struct operands *args, struct why *why)
{
    return door_set_role(client_room(client), args->member->id, ROLE_MUTED, true, why);
}

static enum err unmute(struct client *client, const struct operands *args, struct why *why)
{
    return door_set_role(client_room(client), args->member->id, ROLE_MUTED | ROLE_VIEW, false, why);
}

static enum err list_owners(struct client *client, const struct operands *args UNUSED,
                            struct why *why UNUSED)
{
    struct room *room = client_room(client);
    const struct member *member;
    struct buf names = {0};

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        if (!member->agent && door_standing(room, member->id).may_own)
            buf_printf(&names, "%s%s", names.len ? ", " : "", member->name);
    }
    room_notice(room, "may start a sandbox: %s", names.len ? buf_text(&names) : "nobody here");
    buf_free(&names);
    return ERR_OK;
}

static enum err owners(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    bool is_host = strcasecmp(args->words[0], "host") == 0;
    const struct member *member;
    enum err err;

    if (is_host || strcasecmp(args->words[0], "all") == 0)
        err = door_limit_owners(room, is_host, why);
    else if (!(err = room_find_known(room, args->words[0], &member, why)))
        err = door_set_role(room, member->id, ROLE_MAY_OWN, true, why);
    return err ? err : list_owners(client, args, why);
}

static enum err proceed(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    return door_proceed(client_room(client), why);
}

const struct feature door_feature = {
    .area = "door",
    .commands =
        (const struct command[]){
            {"admit", "NAME|all [view]", "let in someone who waits; alone, list them", .run = admit,
             .run_alone = list_waiting, .operands = {OPERAND_WORD, OPERAND_CHOICE},
             .details = "Anyone can give any name, so compare the fingerprint with the one that "
                        "your guest sees. It does in place of the name. With view, they can only "
                        "watch."},
            {"deny", "NAME|all", "turn away someone who waits", .run = deny,
             .operands = {OPERAND_WORD}},
            {"lock", "", "make guests wait until you let them in", .run = lock,
             .details = "Everyone who is in stays. The invite now leads only to the door."},
            {"unlock", "", "let in anyone who has the invite", .run = unlock},
            {"mute", "NAME", "stop a member's chat, requests and offers", .run = mute,
             .operands = {OPERAND_KNOWN}, .needs = NEEDS_FOUNDER,
             .details = "They keep any grant. In an open room they can come back under another "
                        "name, so /lock it too."},
            {"unmute", "NAME", "let a muted or view-only member take part", .run = unmute,
             .operands = {OPERAND_KNOWN}, .needs = NEEDS_FOUNDER},
            {"owners", "all|host|NAME", "choose who may start a sandbox", .run = owners,
             .run_alone = list_owners, .operands = {OPERAND_NAME}, .needs = NEEDS_FOUNDER,
             .details = "At first all may. host leaves only you and whoever has one running, and a "
                        "name adds that member."},
            {"proceed", "", "let grants count though the host is missing", .run = proceed,
             .details = "An owner who comes back to a room without its host holds all grants, "
                        "since a driver may have been kicked meanwhile."},
            {0},
        },
};
