/* How the room looks on this member's screen, and recording it. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/file.h"
#include "client/commands.h"
#include "client/look/recorder.h"
#include "client/shells.h"
#include "room/custody.h"
#include "transfer/name.h"

struct look {
    struct client *client;
    struct recorder *recorder;
    unsigned shell; /* the one that is recorded, whichever is in front */
};

static enum err on_full_screen(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);
    const char *name = args->command->name;

    if (!front_end->command)
        return fail_with(why, ERR_UNSUPPORTED,
                         "/%s is for the full screen; run in a terminal, without --plain or --json",
                         name);
    return front_end->command(front_end->context, name, args->rest, why);
}

static void stop_recording(void *context)
{
    struct look *look = context;
    struct room *room = client_room(look->client);
    const struct term *term = client_shell_screen(look->client, look->shell);
    struct recorder *recorder = look->recorder;

    if (!recorder)
        return;
    look->recorder = NULL;
    /* The owner's screen may be ahead of its last paint. */
    if (term)
        recorder_add(recorder, term, NULL);
    client_hold_shell(look->client, look->shell, false);
    room_announce(room, "stopped recording the shell");
    room_notice(room, "the recording is in %s; 'asciinema play' shows it", recorder_path(recorder));
    recorder_free(recorder);
}

static void announce(const struct look *look)
{
    struct room *room = client_room(look->client);
    const struct shell_entry *shell = custody_shell(room, look->shell);

    if (look->recorder && shell && look->shell != SHELL_MAIN)
        room_announce(room, "is recording the shell %s", shell->name);
    else if (look->recorder)
        room_announce(room, "is recording the shell");
}

static void on_arrived(void *context, const struct member *member UNUSED)
{
    announce(context);
}

/* Someone may have come in while we were away. */
static void on_connection(void *context, bool up)
{
    if (up)
        announce(context);
}

static void on_sandbox_changed(void *context)
{
    struct look *look = context;

    if (!custody_shell(client_room(look->client), look->shell))
        stop_recording(look);
}

static void on_report(void *context, const struct report *report)
{
    struct look *look = context;
    struct why why;

    if (report->kind != REPORT_PAINT || !look->recorder || report->shell != look->shell)
        return;
    const struct term *term = client_shell_screen(look->client, look->shell);
    if (term && recorder_add(look->recorder, term, &why)) {
        room_error(client_room(look->client), "%s", why.text);
        stop_recording(look);
    }
}

static const struct room_hooks hooks = {
    .arrived = on_arrived,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
    .report = on_report,
};

static enum err start_recording(struct look *look, const char *path, struct why *why)
{
    const struct term *term = client_screen(look->client);
    enum err err = client_need_sandbox(look->client, "/record", why);

    if (err)
        return err;
    if (look->recorder)
        return fail_with(why, ERR_USAGE, "you are recording to %s already; /record stop ends that",
                         recorder_path(look->recorder));
    if (!term)
        return fail_with(why, ERR_INCOMPLETE, "the owner has not sent the screen; try again soon");
    if ((err = recorder_new(path, term, &look->recorder, why)))
        return err;
    look->shell = client_front_shell(look->client);
    client_hold_shell(look->client, look->shell, true);
    announce(look);
    return ERR_OK;
}

static enum err record(struct client *client, const struct operands *args, struct why *why)
{
    struct look *look = client_feature(client, &look_feature);
    char *typed = name_unquote(args->rest), *path = file_expand_home(typed);
    enum err err = ERR_OK;

    if (*typed && strcasecmp(typed, "stop") != 0)
        err = start_recording(look, path, why);
    else if (look->recorder)
        stop_recording(look);
    else
        err = fail_with(why, ERR_USAGE, "you are not recording; /record FILE starts");
    free(path);
    free(typed);
    return err;
}

static void *attach(struct client *client)
{
    struct look *look = xcalloc(1, sizeof *look);

    look->client = client;
    room_attach(client_room(client), &hooks, look);
    return look;
}

static void look_free(void *context)
{
    struct look *look = context;

    room_detach(client_room(look->client), &hooks, look);
    recorder_free(look->recorder);
    free(look);
}

const struct feature look_feature = {
    .area = "look",
    .commands =
        (const struct command[]){
            {"theme", "[NAME]", "change the colours, or list the themes", .run = on_full_screen,
             .operands = {OPERAND_THEME}},
            {"layout", "[auto|stack|side|chat|shell] [PERCENT]", "move or resize panes",
             .run = on_full_screen, .operands = {OPERAND_TEXT},
             .details = "Alone, it goes to the next layout. PERCENT is the shell's share of the "
                        "window. The owner's pane sets the size of the shared shell."},
            {"search", "[TEXT]", "find text in the chat", .run = on_full_screen,
             .operands = {OPERAND_TEXT}},
            {"record", "FILE", "record the shell you watch, for asciinema", .run = record,
             .operands = {OPERAND_PATH}, .run_alone = record,
             .details =
                 "The room is told, and so is everyone who joins. Chat is not recorded, nor keys "
                 "that the shell does not show. An existing file is never overwritten."},
            {"record stop", "", "end the recording"},
            {0},
        },
    .attach = attach,
    .leave = stop_recording,
    .free = look_free,
};
