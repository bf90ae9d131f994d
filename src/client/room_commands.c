/* The commands about the room and the people in it. */
#include <stdlib.h>

#include "base/text.h"
#include "client/commands.h"
#include "client/describe.h"
#include "client/sandbox/ending.h"

static enum err help(struct client *client, const char *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);

    /* A full screen adds its keys. */
    if (front_end->command && command_is_bare(args))
        return front_end->command(front_end->context, "help", args, why);

    char *topic = text_clean_line(span_text(args)), *text;
    enum err err = command_help(topic, &text, why);

    free(topic);
    if (err)
        return err;
    room_notice(client_room(client), "%s", text);
    free(text);
    return ERR_OK;
}

static enum err who(struct client *client, const char *args UNUSED, struct why *why UNUSED)
{
    struct room *room = client_room(client);
    char *text = describe_roster(room);

    room_report(room, &(struct report){REPORT_ROSTER});
    room_notice(room, "%s", text);
    free(text);
    return ERR_OK;
}

static enum err msg(struct client *client, const char *args, struct why *why)
{
    const struct member *to;
    enum err err = room_need(client_room(client), CAN_KEEP_PRIVATE, "/msg", why);

    if (!err)
        err = command_take_member(client, "msg", &args, &to, why);
    if (!err && !*args)
        err = command_misused("msg", why);
    return err ? err : room_whisper(client_room(client), to->id, span_text(args), why);
}

static enum err kick(struct client *client, const char *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member;
    char *name = text_next_word(&args);
    enum err err = room_need(room, CAN_MOVE, "/kick", why);

    if (!err && (!name || *args))
        err = command_misused("kick", why);
    /* Someone who has just left still holds the invite. */
    if (!err)
        err = room_find_known(room, name, &member, why);
    free(name);
    return err ? err : room_kick(room, member->id, why);
}

static enum err clear(struct client *client, const char *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);

    return front_end->command ? front_end->command(front_end->context, "clear", args, why) : ERR_OK;
}

static enum err quit(struct client *client, const char *args, struct why *why)
{
    enum leaving how;

    if (!ending_read_wish(args, &how))
        return command_misused("quit", why);
    return ending_begin(client_ending(client), GOAL_LEAVE, how, why);
}

const struct feature room_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"who", "", "list who is here, and their rights", who},
            {"msg", "NAME TEXT", "say something to one member alone", msg, {OPERAND_MEMBER}},
            {"kick",
             "NAME",
             "remove a member, and change the invite",
             kick,
             {OPERAND_MEMBER},
             "Only the member who opened the room can. Everyone else moves to a new room with a "
             "new "
             "invite; the shell keeps running."},
            {"clear", "", "clear your own chat pane", clear},
            {"help", "[COMMAND]", "list the commands, or explain one", help, {OPERAND_COMMAND}},
            {"quit", "[save|now]", "leave, and stop your sandbox", quit, .details = ENDING_DETAILS},
            {0},
        },
};
