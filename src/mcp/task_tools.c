/* The tools that act. The owner checks the grants and applies the gate, as for any agent. */
#include <stdlib.h>

#include "base/alloc.h"
#include "client/feature.h"
#include "mcp/toolbox.h"
#include "model/json_text.h"

#define HARNESS "mcp"

static void finish_work(struct mcp *mcp, const char *answer, bool failed)
{
    mcp->work.use = NULL;
    mcp->work.answer = xstrdup(answer);
    mcp->work.failed = failed;
    mcp_wake(mcp);
}

static void clear_work(struct mcp *mcp)
{
    tool_drop(mcp->work.use);
    free(mcp->work.answer);
    memset(&mcp->work, 0, sizeof mcp->work);
}

static bool is_proposing(const struct mcp *mcp)
{
    return mcp->work.call && !mcp->work.use && !mcp->work.answer;
}

/* For any call while one has work under way: they take turns. */
static enum err await_work(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                           struct why *why)
{
    if (mcp->work.call != call)
        return fail_with(why, ERR_INCOMPLETE, "an earlier call is still under way");
    if (!mcp->work.answer)
        return fail_with(why, ERR_INCOMPLETE, "%s", mcp->work.state.text);

    bool failed = mcp->work.failed;
    buf_put_text(out, mcp->work.answer);
    clear_work(mcp);
    return failed ? fail_with(why, ERR_SYSTEM, "it failed") : ERR_OK;
}

static enum err start_work(struct mcp *mcp, const struct rpc_call *call, const char *state,
                           struct why *why)
{
    mcp->work.call = call;
    why_write(&mcp->work.state, "%s", state);
    return fail_with(why, ERR_INCOMPLETE, "%s", state);
}

static void end(struct mcp *mcp, bool succeeded, const char *text)
{
    assignment_end(mcp->assignment, succeeded, text);
    mcp->has_begun = false;
    why_write(&mcp->ending, "%s", succeeded || !text ? "you ended it" : text);
}

void task_abandon(struct mcp *mcp, const struct rpc_call *call, const char *reason)
{
    if (mcp->work.call != call)
        return;
    if (mcp->work.use)
        end(mcp, false, reason);
    clear_work(mcp);
}

/* Beginning */

static json_t *begin(struct mcp *mcp, const struct assignment_task *task)
{
    assignment_begin(mcp->assignment, HARNESS, mcp->task_seconds);
    mcp->has_begun = true;
    return json_pack("{ss ss ss ss si}", "kind", "task", "task", id_hex(task->id).text, "from",
                     room_name(mcp->room, task->asker), "text", task->text, "seconds",
                     mcp->task_seconds);
}

json_t *task_take_order(struct mcp *mcp)
{
    const struct assignment_task *task = assignment_task(mcp->assignment);

    return task && !mcp->has_begun ? begin(mcp, task) : NULL;
}

#define ORDER_WAITS "someone has given you a task; take it with wait_for_mention"

static void on_ordered(void *context, const struct assignment_task *task)
{
    struct mcp *mcp = context;
    struct buf answer = {0};

    if (!room_is_self(mcp->room, task->asker)) {
        if (is_proposing(mcp))
            finish_work(mcp, ORDER_WAITS, true);
        chat_excuse_delay(mcp);
    } else if (is_proposing(mcp)) {
        mcp_put_json(&answer, begin(mcp, task));
        finish_work(mcp, buf_text(&answer), false);
    } else {
        assignment_end(mcp->assignment, false, "its MCP client no longer wants it");
    }
    buf_free(&answer);
    mcp_wake(mcp);
}

static void on_ended(void *context, const char *reason)
{
    struct mcp *mcp = context;
    struct why answer;

    mcp->has_begun = false;
    why_write(&mcp->ending, "%s", reason);
    why_write(&answer, "the task is over: %s", reason);
    if (mcp->work.call && !mcp->work.answer) {
        tool_drop(mcp->work.use);
        finish_work(mcp, answer.text, true);
    }
}

const struct assignment_events task_events = {.ordered = on_ordered, .ended = on_ended};

static enum err start_task(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                           struct why *why)
{
    const struct assignment_task *task = assignment_task(mcp->assignment);
    enum err err;

    if (mcp->work.call)
        return await_work(mcp, call, out, why);
    if (task && mcp->has_begun)
        return fail_with(why, ERR_DENIED, "you have the task %s already; end_task comes first",
                         id_hex(task->id).text);
    if (task)
        return fail_with(why, ERR_DENIED, ORDER_WAITS);
    if ((err = client_need_sandbox(mcp->client, "a task", why)) ||
        (err = assignment_propose(mcp->assignment, json_text_at(call->arguments, "text"), why)))
        return err;
    return start_work(mcp, call, "waiting for the sandbox's owner", why);
}

const struct mcp_tool task_start_tool = {
    .about = {"start_task",
              "Begin a task of your own in the room's sandbox, and get the `task` id that run, "
              "read, write "
              "and edit need. `text` says what it is for. You need drive. The task lasts for the "
              "`seconds` "
              "in the answer. A destructive step waits until a person confirms it.",
              "{\"type\":\"object\",\"properties\":{\"text\":{\"type\":\"string\"}},"
              "\"required\":[\"text\"]}"},
    .run = start_task,
    .waits = WAITS_FOR_TASK,
};

/* Steps */

static enum err need_task(const struct mcp *mcp, const struct rpc_call *call, struct why *why)
{
    const struct assignment_task *task = mcp->has_begun ? assignment_task(mcp->assignment) : NULL;
    struct id named;

    if (task && id_parse(json_text_at(call->arguments, "task"), &named) &&
        id_equal(named, task->id))
        return ERR_OK;
    if (task)
        return fail_with(why, ERR_MISSING, "that is not the id of your task; status has it");
    if (*mcp->ending.text)
        return fail_with(why, ERR_MISSING, "you have no task; the last one is over: %s",
                         mcp->ending.text);
    return fail_with(why, ERR_MISSING,
                     "you have no task; start_task or wait_for_mention gives one");
}

static void on_held(void *context, const char *reason)
{
    struct mcp *mcp = context;

    why_write(&mcp->work.state, "waiting for a person to confirm: %s", reason);
}

static void on_output(void *context, struct span so_far UNUSED)
{
    struct mcp *mcp = context;

    why_write(&mcp->work.state, "running");
}

static void on_done(void *context, const char *text, bool failed)
{
    finish_work(context, text, failed);
}

enum err task_step(struct mcp *mcp, const struct rpc_call *call, struct buf *out, struct why *why)
{
    static const struct tool_events events = {
        .held = on_held, .output = on_output, .done = on_done};

    if (mcp->work.call)
        return await_work(mcp, call, out, why);

    enum err err = need_task(mcp, call, why);
    if (err)
        return err;
    mcp->work.use = tool_start(
        client_base(mcp->client), mcp->assignment,
        &(struct tool_call){mcp_tool_name(call), call->arguments, ANSWER_BYTES}, &events, mcp);
    return start_work(mcp, call, "running", why);
}

static enum err end_task(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                         struct why *why)
{
    const char *summary = json_text_at(call->arguments, "summary");

    if (mcp->work.call)
        return await_work(mcp, call, out, why);

    enum err err = need_task(mcp, call, why);
    if (err)
        return err;
    end(mcp, !json_is_true(json_object_get(call->arguments, "failed")), *summary ? summary : NULL);
    buf_put_text(out, "ended");
    return ERR_OK;
}

const struct mcp_tool task_end_tool = {
    .about = {"end_task",
              "End your task, with a one-line `summary` for the room. If it `failed`, the programs "
              "that it "
              "started are killed; otherwise they run on.",
              "{\"type\":\"object\",\"properties\":{\"task\":{\"type\":\"string\"},"
              "\"summary\":{\"type\":\"string\"},\"failed\":{\"type\":\"boolean\"}},"
              "\"required\":[\"task\"]}"},
    .run = end_task,
    .waits = WAITS_FOR_TASK,
};
