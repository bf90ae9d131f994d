/* toolbox.h: the tools, and the state that they share. Private to mcp/. */
#pragma once
#include "agent/tools.h"
#include "client/client.h"
#include "mcp/journal.h"
#include "mcp/rpc.h"

/* How long a tool waits for what should come at once, such as the first screen. */
#define TOOL_PATIENCE_S 10
#define ANSWER_BYTES 65536

struct mcp {
    struct client *client;
    struct room *room;
    struct rpc *rpc;
    struct stdio_lines *stdio;
    struct event *timer;
    bool input_ended;

    struct journal journal;

    struct assignment *assignment;
    int task_seconds;
    bool has_begun;    /* the client has been given the assignment's task */
    struct why ending; /* of the last task */
    /* The one call that waits for the owner. */
    struct {
        const struct rpc_call *call;
        struct tool_use *use; /* NULL for a proposal */
        struct why state;
        char *answer;
        bool failed;
    } work;
};

enum tool_waits {
    WAITS_BRIEFLY,  /* then it fails */
    WAITS_AS_ASKED, /* for its `seconds`; then `why` is its answer */
    WAITS_FOR_TASK, /* which has a time limit of its own */
};

struct mcp_tool {
    struct model_tool about;
    /* Writes the answer; on a failure that is `why`, unless `out` has text. With ERR_INCOMPLETE the
     * call is tried again as the room changes, and `why` says what it waits for. */
    enum err (*run)(struct mcp *mcp, const struct rpc_call *call, struct buf *out, struct why *why);
    enum tool_waits waits;
    bool only_reads;
};

/* Tries the waiting calls again, from the loop. */
void mcp_wake(struct mcp *mcp);
const char *mcp_tool_name(const struct rpc_call *call);
/* Appends it as a line, and takes it over. */
void mcp_put_json(struct buf *out, json_t *value);

/* chat_tools.c */

#define MENTION_WAIT_S 45 /* under the minute after which many clients give up on a call */

extern const struct mcp_tool chat_read_tool, chat_post_tool, chat_wait_tool;
/* Their context is the mcp. */
extern const struct room_hooks chat_hooks;

/* After an /ai line: tells the room if the client is not listening just now. */
void chat_excuse_delay(struct mcp *mcp);

/* room_tools.c */

extern const struct mcp_tool room_status_tool, room_screen_tool;

/* task_tools.c */

extern const struct mcp_tool task_start_tool, task_end_tool;
extern const struct assignment_events task_events;

/* `run` for each of the agent's tools that needs a task. */
enum err task_step(struct mcp *mcp, const struct rpc_call *call, struct buf *out, struct why *why);
/* Begins a task that a person gave, and describes it; NULL if none waits. */
json_t *task_take_order(struct mcp *mcp);
/* If the call waits for the owner, ends its task, since a step cannot be stopped alone. */
void task_abandon(struct mcp *mcp, const struct rpc_call *call, const char *reason);
