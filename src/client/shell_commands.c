/* Watching and driving the shared shell, and saying who may. */
#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "client/agent/agent_commands.h"
#include "client/commands.h"
#include "room/custody.h"
#include "room/task.h"
#include "sandbox/owner.h"
#include "sandbox/viewer.h"

/* One paste, which the owner's shell can hold unread. */
#define KEYS_AT_ONCE_MAX (MACHINE_SHELL_INPUT_MAX / 2)

struct shell_roles {
    struct owner *owner;
    struct viewer *viewer;
};

static struct shell_roles *shell_of(const struct client *client)
{
    return client_feature(client, &shell_feature);
}

struct owner *client_owner(const struct client *client)
{
    return shell_of(client)->owner;
}

const struct term *client_screen(const struct client *client)
{
    const struct shell_roles *shell = shell_of(client);

    return custody_is_ours(client_room(client)) ? shell_term(owner_shell(shell->owner))
                                                : viewer_term(shell->viewer);
}

void client_resize(struct client *client, struct term_size size)
{
    owner_resize(client_owner(client), size);
}

enum err client_need_sandbox(const struct client *client, const char *what, struct why *why)
{
    const struct room *room = client_room(client);
    const struct sandbox_status *status = custody_sandbox(room);

    if (!status)
        return fail_with(why, custody_is_known(room) ? ERR_MISSING : ERR_INCOMPLETE,
                         "%s needs a sandbox, and the room has none; /sbx lists the engines", what);
    if (status->phase != SANDBOX_READY)
        return fail_with(why, ERR_INCOMPLETE, "the sandbox is still starting; try again soon");
    return ERR_OK;
}

enum err client_need_screen(const struct client *client, const char *what, struct why *why)
{
    enum err err = client_need_sandbox(client, what, why);

    if (err)
        return err;
    if (viewer_is_catching_up(shell_of(client)->viewer))
        return fail_with(why, ERR_INCOMPLETE, "the owner has not sent the screen; try again soon");
    if (!client_screen(client))
        return fail_with(why, ERR_OFFLINE, "there is no screen to show just now; try again soon");
    return ERR_OK;
}

enum err client_need_machine(const struct client *client, const char *what, struct why *why)
{
    enum err err = client_need_sandbox(client, what, why);

    if (err || (err = custody_need_owner(client_room(client), what, why)))
        return err;
    if (!owner_machine(client_owner(client)))
        return fail_with(why, ERR_MISSING, "%s needs a sandbox, and yours is stopping", what);
    return ERR_OK;
}

static enum err need_owner_here(const struct client *client, const char *what, struct why *why)
{
    const struct room *room = client_room(client);
    enum err err = client_need_sandbox(client, what, why);

    if (!err && custody_is_away(room))
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner, %s, is away; wait for them",
                         room_name(room, custody_sandbox(room)->owner));
    return err;
}

enum err client_keys(struct client *client, struct span keys, struct why *why)
{
    struct room *room = client_room(client);
    enum err err = need_owner_here(client, "typing", why);

    if (err)
        return err;
    const struct sandbox_status *status = custody_sandbox(room);
    const struct member *self = room_self(room);
    if (!custody_grant(room, self->id).drive)
        return fail_with(why, ERR_DENIED, "you have no drive; ask %s to /grant %s",
                         room_name(room, status->owner), self->name);
    if (self->agent && !custody_is_ours(room))
        return fail_with(why, ERR_DENIED, "an agent types only within a task");
    if (keys.len > KEYS_AT_ONCE_MAX)
        return fail_with(why, ERR_LIMIT,
                         "not typed: that is more than %zu bytes; send it as a file",
                         KEYS_AT_ONCE_MAX);
    for (struct keys_message rest = {{status->id}, keys}; !err && rest.bytes.len;)
        err = room_send(room, status->owner, keys_message_next_frame(&rest), why);
    return err;
}

static enum err ask_for_drive(struct client *client, struct why *why)
{
    struct room *room = client_room(client);
    enum err err = need_owner_here(client, "driving", why);

    if (err)
        return err;
    struct id owner = custody_sandbox(room)->owner;
    err = room_send(room, owner, (struct frame){FRAME_DRIVE_REQUEST}, why);
    if (!err)
        room_notice(room, "asked %s for drive", room_name(room, owner));
    return err;
}

static enum err grant(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member = args->member;
    struct grant given = custody_grant(room, member->id);
    enum err err;

    given.drive = true;
    given.open = operands_have(args, "open");
    if (room_is_self(room, member->id))
        return fail_with(why, ERR_USAGE, "you own the sandbox, so you always have drive");
    given.open |= task_agent_is_unsupervised(member);
    if (given.open && !member->agent)
        return fail_with(why, ERR_USAGE, "open is for an agent, and %s is a person", member->name);
    if ((err = custody_set_grant(room, given, why)))
        return err;
    room_announce(room, "%s may now %s", member->name,
                  !member->agent ? (custody_shell_has_sudo(room) ? "drive the shell, which has sudo"
                                                                 : "drive the shell")
                  : given.open   ? "act in the sandbox, for anyone who asks"
                                 : "act in the sandbox, for those who have drive");
    return ERR_OK;
}

static enum err revoke_grant(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member = args->member;
    enum err err;

    if (room_is_self(room, member->id))
        return fail_with(why, ERR_USAGE, "the owner always has drive; /sbx stop ends the sandbox");
    if (!(err = custody_set_grant(room, (struct grant){member->id}, why)))
        room_announce(room, "%s has no drive", member->name);
    return err;
}

static enum err panic(struct client *client, const struct operands *args UNUSED,
                      struct why *why UNUSED)
{
    struct room *room = client_room(client);

    custody_revoke_all(room);
    ai_drop_pending_grants(client);
    room_announce(room, "every grant is revoked");
    return ERR_OK;
}

static enum err drive(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);
    struct room *room = client_room(client);

    if (!custody_grant(room, room_self(room)->id).drive)
        return ask_for_drive(client, why);
    if (front_end->command)
        return front_end->command(front_end->context, "drive", args->rest, why);
    room_notice(room, "you have drive; in this mode /type sends keys, and /screen shows the shell");
    return ERR_OK;
}

/* An escape that is not ours is typed as it stands, as in `grep 'a\|b'`. */
static void unescape(const char *text, struct buf *keys)
{
    static const char letters[] = "nrte\\", bytes[] = "\r\r\t\033\\";

    for (; *text; text++) {
        const char *letter = text[0] == '\\' && text[1] ? strchr(letters, text[1]) : NULL;
        if (letter) {
            buf_put_u8(keys, (uint8_t)bytes[letter - letters]);
            text++;
        } else if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
                   isxdigit((unsigned char)text[3])) {
            buf_put_u8(keys, (uint8_t)strtoul((char[]){text[2], text[3], '\0'}, NULL, 16));
            text += 3;
        } else {
            buf_put_u8(keys, (uint8_t)*text);
        }
    }
}

static enum err type(struct client *client, const struct operands *args, struct why *why)
{
    struct buf keys = {0};

    unescape(args->rest, &keys);
    enum err err = client_keys(client, buf_span(&keys), why);
    buf_free_wiped(&keys);
    return err;
}

static enum err screen(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    enum err err = client_need_screen(client, "/screen", why);

    if (!err)
        room_report(client_room(client), &(struct report){REPORT_SCREEN});
    return err;
}

static void *attach(struct client *client)
{
    struct shell_roles *shell = xmalloc(sizeof *shell);

    shell->owner =
        owner_new(client_base(client), client_room(client), client_options(client)->size);
    shell->viewer = viewer_new(client_room(client));
    return shell;
}

static void leave(void *context)
{
    owner_stop(((struct shell_roles *)context)->owner);
}

static bool is_leaving(void *context)
{
    return !owner_is_idle(((struct shell_roles *)context)->owner);
}

static void detach(void *context)
{
    struct shell_roles *shell = context;

    viewer_free(shell->viewer);
    owner_free(shell->owner);
    free(shell);
}

const struct feature shell_feature = {
    .area = "shell",
    .commands =
        (const struct command[]){
            {"drive", "", "send your keys to the shell, or ask to (F2)", .run = drive,
             .operands = {OPERAND_IGNORED}, .needs = NEEDS_SANDBOX},
            {"grant", "NAME [open]", "let a member drive, or an agent act", .run = grant,
             .operands = {OPERAND_MEMBER, OPERAND_CHOICE}, .needs = NEEDS_OWNER,
             .details = "Everyone who drives has the rights of the one shared shell. An agent "
                        "takes tasks only from members with drive; with open, from anyone."},
            {"revoke", "NAME", "take a grant back", .run = revoke_grant,
             .operands = {OPERAND_KNOWN}, .needs = NEEDS_OWNER},
            {"panic", "", "revoke everyone at once (Ctrl-X)", .run = panic,
             .operands = {OPERAND_IGNORED}, .needs = NEEDS_OWNER, .overtakes = OVERTAKES_ALONE},
            {"type", "TEXT", "send keystrokes to the shell", .run = type,
             .operands = {OPERAND_TEXT},
             .details = "\\n is Enter; \\t, \\e, \\xHH and \\\\ are the usual bytes. /type \\x03 "
                        "is Ctrl-C."},
            {"screen", "", "print the shared screen as text", .run = screen,
             .operands = {OPERAND_IGNORED}},
            {0},
        },
    .attach = attach,
    .leave = leave,
    .is_leaving = is_leaving,
    .free = detach,
};
