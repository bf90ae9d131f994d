/* How the room looks on this member's screen, and recording it. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/file.h"
#include "client/commands.h"
#include "client/look/recorder.h"
#include "room/custody.h"
#include "transfer/name.h"

struct look {
    struct client *client;
    struct recorder *recorder;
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
    const struct term *term = client_screen(look->client);
    struct recorder *recorder = look->recorder;

    if (!recorder)
        return;
    look->recorder = NULL;
    /* The owner's screen may be ahead of its last paint. */
    if (term)
        recorder_add(recorder, term, NULL);
    room_announce(room, "stopped recording the shell");
    room_notice(room, "the recording is in %s; 'asciinema play' shows it", recorder_path(recorder));
    recorder_free(recorder);
}

static void announce(const struct look *look)
{
    if (look->recorder)
        room_announce(client_room(look->client), "is recording the shell");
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

    if (!custody_sandbox(client_room(look->client)))
        stop_recording(look);
}

static void on_report(void *context, const struct report *report)
{
    struct look *look = context;
    struct why why;

    if (report->kind != REPORT_PAINT || !look->recorder || !client_screen(look->client))
        return;
    if (recorder_add(look->recorder, client_screen(look->client), &why)) {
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
    if (!(err = recorder_new(path, term, &look->recorder, why)))
        announce(look);
    return err;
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
            {"record", "FILE", "record the shell, for asciinema to play", .run = record,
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
