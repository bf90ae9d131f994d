/* The commands about the room and the people in it. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "client/commands.h"
#include "client/describe.h"
#include "client/sandbox/ending.h"
#include "room/door.h"

static enum err help(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);
    char *topic = text_clean_line(span_text(args->rest)), *text;
    enum err err;

    /* A full screen adds its keys. */
    if (front_end->command && (!*topic || strcasecmp(topic, "keys") == 0)) {
        err = front_end->command(front_end->context, "help", topic, why);
    } else if (!(err = command_help(topic, &text, why))) {
        room_notice(client_room(client), "%s", text);
        free(text);
    }
    free(topic);
    return err;
}

static enum err who(struct client *client, const struct operands *args UNUSED,
                    struct why *why UNUSED)
{
    struct room *room = client_room(client);
    char *text = describe_roster(room);

    room_report(room, &(struct report){REPORT_ROSTER});
    room_notice(room, "%s", text);
    free(text);
    return ERR_OK;
}

static enum err msg(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *reader;
    enum err err = room_find_reader(room, args->words[0], &reader, why);

    return err ? err : room_whisper(room, reader->id, span_text(args->rest), why);
}

static enum err kick(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    struct id id = args->member->id;

    if (!room_need(room, CAN_MOVE, "", NULL))
        return (operands_have(args, "agents") ? door_kick_with_agents : room_kick)(room, id, why);
    /* Where the members cannot move the room, the relay is asked. */
    return room_post(room, (struct frame){FRAME_KICKED, json_pack("{so}", "member", json_id(id))},
                     why);
}

static enum err clear(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);

    return front_end->command ? front_end->command(front_end->context, "clear", args->rest, why)
                              : ERR_OK;
}

static enum err detach(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);

    if (!front_end->detach)
        return fail_with(why, ERR_UNSUPPORTED,
                         "this mode runs in the foreground; to leave it running, start it with "
                         "--detach and use 'hackhouse attach'");
    front_end->detach(front_end->context);
    return ERR_OK;
}

static enum err quit(struct client *client, const struct operands *args, struct why *why)
{
    return ending_begin(client_ending(client), GOAL_LEAVE, ending_wish(args), why);
}

const struct feature room_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"who", "", "list who is here, and their rights", .run = who,
             .operands = {OPERAND_IGNORED}},
            {"msg", "NAME TEXT", "say something to one member alone", .run = msg,
             .operands = {OPERAND_NAME, OPERAND_TEXT}, .needs = NEEDS_PRIVACY},
            {"kick", "NAME [agents]", "remove a member, and change the invite", .run = kick,
             .operands = {OPERAND_KNOWN, OPERAND_CHOICE},
             .details = "Only the member who opened the room can. Everyone else moves to a new "
                        "room, with a new invite unless it is locked; the shell keeps running. "
                        "With agents, those that the member started go too. In a classic room, "
                        "whoever has been connected longest can, and the password changes."},
            {"clear", "", "clear your own chat pane", .run = clear, .operands = {OPERAND_IGNORED}},
            {"help", "[COMMAND]", "list the commands, or explain one", .run = help,
             .operands = {OPERAND_COMMAND},
             .details = "On the full screen, /help keys lists the keys. //text sends chat that "
                        "starts with a slash."},
            {"detach", "", "close this window, and leave the room running", .run = detach,
             .details = "'hackhouse attach' takes it up again, from any terminal. Those who have "
                        "drive keep it meanwhile."},
            {"quit", "[save|now]", "leave, and stop your sandbox", .run = quit,
             .operands = {OPERAND_CHOICE}, .overtakes = OVERTAKES_WITH_NOW,
             .details = ENDING_DETAILS},
            {0},
        },
};
