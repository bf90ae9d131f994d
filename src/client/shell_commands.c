/* The shell feature: its commands, and those of them that type and read. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/shell_roles.h"

static enum err ask_for_drive(struct client *client, struct why *why)
{
    struct room *room = client_room(client);
    enum err err = shell_need_owner_here(client, "driving", why);

    if (err)
        return err;
    struct id owner = custody_sandbox(room)->owner;
    err = room_send(room, owner, (struct frame){FRAME_DRIVE_REQUEST}, why);
    if (!err)
        room_notice(room, "asked %s for drive", room_name(room, owner));
    return err;
}

static enum err drive(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);
    struct room *room = client_room(client);
    const struct shell_entry *shell = custody_shell(room, client_front_shell(client));
    struct id self = room_self(room)->id;

    /* No grant that could be asked for reaches into another member's own shell. */
    if (!custody_drives(room, self, shell->number))
        return shell->is_own && !id_equal(shell->of, self) ? client_keys(client, SPAN_EMPTY, why)
                                                           : ask_for_drive(client, why);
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

static enum err screen(struct client *client, const struct operands *args, struct why *why)
{
    const char *rest = args->rest;
    char *word = text_next_word(&rest);
    bool is_all = word && strcasecmp(word, "all") == 0;
    enum err err = client_need_screen(client, "/screen", why);

    free(word);
    if (!err && is_all)
        err = client_need_scrollback(client, TERM_SCROLLBACK_MAX, why);
    if (!err)
        room_report(client_room(client), &(struct report){REPORT_SCREEN, .on = is_all});
    return err;
}

static void *attach(struct client *client)
{
    struct shell_roles *shell = xcalloc(1, sizeof *shell);

    shell->owner =
        owner_new(client_base(client), client_room(client), client_options(client)->size);
    shell->watching = watching_new(client_room(client));
    shell->silence = silence_new(client_room(client));
    shell->requests = shell_requests_new(client);
    shell->grants = grants_new(client);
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

    grants_free(shell->grants);
    shell_requests_free(shell->requests);
    silence_free(shell->silence);
    watching_free(shell->watching);
    owner_free(shell->owner);
    free(shell);
}

const struct feature shell_feature = {
    .area = "shell",
    .commands =
        (const struct command[]){
            {"drive", "", "send your keys to the shell, or ask to (F2)", .run = drive,
             .operands = {OPERAND_IGNORED}, .needs = NEEDS_SANDBOX},
            {"grant", "NAME|all [open|own]", "let a member drive, or an agent act",
             .run = grants_give, .operands = {OPERAND_NAME, OPERAND_CHOICE}, .needs = NEEDS_OWNER,
             .details =
                 "A driver types in the shared shells, and may open more. With own, a person "
                 "gets one shell to themselves instead. all is every person, latecomers "
                 "too. An agent takes tasks only from members with drive; with open, from "
                 "anyone."},
            {"revoke", "NAME|all", "take a grant back", .run = grants_revoke,
             .operands = {OPERAND_NAME}, .needs = NEEDS_OWNER},
            {"panic", "", "revoke everyone at once (F12)", .run = grants_panic,
             .operands = {OPERAND_IGNORED}, .needs = NEEDS_OWNER, .overtakes = OVERTAKES_ALONE},
            {"shell", "[NAME]", "list the shells, or watch one", .run = shells_list_or_watch,
             .operands = {OPERAND_SHELL}, .needs = NEEDS_SANDBOX},
            {"shell new", "[NAME]", "open another shell, and watch it", .run = shells_open,
             .operands = {OPERAND_WORD}, .needs = NEEDS_SANDBOX},
            {"shell close", "NAME", "hang up on a shell, and remove it", .run = shells_close,
             .operands = {OPERAND_SHELL}, .needs = NEEDS_SANDBOX},
            {"shell all", "", "see every shell at once (Ctrl-G)", .run = shells_all,
             .needs = NEEDS_SANDBOX},
            {"shell beside", "[NAME]", "watch a second shell, or stop", .run = shells_beside,
             .operands = {OPERAND_SHELL}, .needs = NEEDS_SANDBOX},
            {"shell show", "[NAME]", "take everybody to a shell, or back", .run = shells_show,
             .operands = {OPERAND_SHELL}, .needs = NEEDS_MACHINE,
             .details = "With no name, whoever has a shell of their own goes back to it."},
            {"follow", "[NAME]", "watch whichever shell a member watches", .run = shells_follow,
             .operands = {OPERAND_MEMBER}, .needs = NEEDS_SANDBOX,
             .details = "It ends when you choose a shell, or give no name."},
            {"size", "COLSxROWS|owner|fit", "set the size of the shell you watch",
             .run = shells_size, .operands = {OPERAND_WORD}, .needs = NEEDS_SANDBOX,
             .details = "owner follows the owner's window, and fit that of its smallest watcher."},
            {"type", "TEXT", "send keystrokes to the shell", .run = type,
             .operands = {OPERAND_TEXT},
             .details = "\\n is Enter; \\t, \\e, \\xHH and \\\\ are the usual bytes. /type \\x03 "
                        "is Ctrl-C."},
            {"screen", "[all]", "print the shell you watch as text", .run = screen,
             .operands = {OPERAND_IGNORED}, .details = "all adds the scrollback."},
            {0},
        },
    .attach = attach,
    .leave = leave,
    .is_leaving = is_leaving,
    .free = detach,
};
