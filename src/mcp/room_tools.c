/* The tools that look at the room. */
#include <stdlib.h>

#include "base/json_field.h"
#include "client/feature.h"
#include "client/shells.h"
#include "mcp/toolbox.h"
#include "model/json_text.h"
#include "room/custody.h"
#include "term/readable.h"

static json_t *describe_sandbox(const struct client *client)
{
    const struct room *room = client_room(client);
    const struct sandbox_status *sandbox = custody_sandbox(room);

    if (!sandbox)
        return json_null();
    const struct shell_entry *shell, *front = custody_shell(room, client_front_shell(client));
    json_t *shells = json_array();
    for (size_t i = 0; (shell = client_shell_at(client, i)); i++)
        json_array_append_new(shells, json_string(shell->name));
    const char *state = sandbox->phase == SANDBOX_READY ? "ready" : "starting";
    return json_pack("{ss ss ss sb so ss*}", "state", custody_is_away(room) ? "away" : state,
                     "engine", sandbox->engine, "owner", room_name(room, sandbox->owner),
                     "isolated", sandbox->isolated, "shells", shells, "watching",
                     front ? front->name : NULL);
}

static enum err status(struct mcp *mcp, const struct rpc_call *call UNUSED, struct buf *out,
                       struct why *why)
{
    struct room *room = mcp->room;
    const struct assignment_task *task = assignment_task(mcp->assignment);
    const struct member *member;

    if (room_is_connected(room) && !custody_sandbox(room) && !custody_is_known(room))
        return fail_with(why, ERR_INCOMPLETE, "the room has not said what it has; try again soon");

    json_t *members = json_array();
    for (size_t cursor = 0; (member = room_next_member(room, &cursor));)
        json_array_append_new(members,
                              json_pack("{ss sb sb}", "name", member->name, "agent", member->agent,
                                        "drive", custody_grant(room, member->id).drive));
    mcp_put_json(out, json_pack("{ss sb so so ss?}", "you", room_self(room)->name, "connected",
                                room_is_connected(room), "members", members, "sandbox",
                                describe_sandbox(mcp->client), "task",
                                task && mcp->has_begun ? id_hex(task->id).text : NULL));
    return ERR_OK;
}

const struct mcp_tool room_status_tool = {
    .about = {"status",
              "Who is in the room and who has drive (the right to act in the sandbox), the "
              "sandbox, your "
              "own name, and the id of your task if you have one.",
              "{\"type\":\"object\",\"properties\":{}}"},
    .run = status,
    .only_reads = true,
};

static enum err screen(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                       struct why *why)
{
    const char *name = json_text_at(call->arguments, "shell");
    const struct shell_entry *shell = custody_shell_named(mcp->room, name);
    enum err err = client_need_sandbox(mcp->client, "the screen", why);

    if (err)
        return err;
    if (*name && !shell)
        return fail_with(why, ERR_MISSING, "there is no shell called '%.80s'; status lists them",
                         name);
    if (*name)
        client_watch_shell(mcp->client, shell->number);
    int scrollback = (int)json_number_at(call->arguments, "scrollback");
    if ((err = client_need_screen(mcp->client, "the screen", why)) ||
        (err = client_need_scrollback(mcp->client, scrollback, why)))
        return err;
    char *text = readable_screen(client_screen(mcp->client), scrollback, ANSWER_BYTES);
    buf_put_text(out, *text ? text : "[the screen is blank]");
    free(text);
    return ERR_OK;
}

const struct mcp_tool room_screen_tool = {
    .about =
        {"screen",
         "Read the terminal that the people in the room share, under `scrollback` older lines (0). "
         "With `shell`, you watch that one of the sandbox's shells from now on, and your next task "
         "acts in it.",
         "{\"type\":\"object\",\"properties\":{\"shell\":{\"type\":\"string\"},"
         "\"scrollback\":{\"type\":\"integer\",\"minimum\":0,\"maximum\":10000}}}"},
    .run = screen,
    .only_reads = true,
};
