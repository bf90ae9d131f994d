/* Showing what lets someone else in. */
#include <stdlib.h>

#include "base/alloc.h"
#include "client/commands.h"

static enum err invite(struct client *client, const char *args, struct why *why)
{
    struct room *room = client_room(client);

    if (!command_is_bare(args))
        return command_misused("invite", why);
    char *text = room_invite(room, false);
    room_report(room, &(struct report){REPORT_INVITE,
                                       .text = text ? text : client_options(client)->how_to_join});
    free(text);
    return ERR_OK;
}

static enum err password(struct client *client, const char *args UNUSED, struct why *why)
{
    const char *secret = client_options(client)->password;

    if (!secret)
        return invite(client, "", why);
    room_notice(client_room(client), "the room's password is %s", secret);
    return ERR_OK;
}

const struct feature invite_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"invite", "[web]", "show the invite, or a link for a browser", invite},
            {"pw", "", "show the room's password or invite, to you alone", password},
            {0},
        },
};
