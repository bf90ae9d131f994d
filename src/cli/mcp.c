/* hackhouse mcp: an agent member whose model is an MCP client's. */
#include "mcp/mcp.h"

#include "cli/visit_sealed.h"
#include "room/task.h"

static const struct flag flags[] = {
    {"task-timeout", "SECONDS", "the longest task (300)"},
    {0},
};

static int run(const struct args *args)
{
    struct visit visit = {0};
    uint64_t seconds = TASK_SECONDS;
    struct why why;
    enum err err;

    /* Standard input is the client's, so the invite is never asked for. */
    if ((err = args_number(args, "task-timeout", 1, TASK_SECONDS_MAX, &seconds, &why)) ||
        (err = visit_begin(&visit, args, &why)) || (err = visit_name(&visit, "mcp", true, &why)) ||
        (err = visit_by_invite(&visit, args_operand(args, 0), false, &why)))
        return visit_end(&visit, err, &why);
    visit_enter(&visit);

    struct mcp *mcp = mcp_new(visit.client, (int)seconds);
    err = visit_wait(&visit, &why);
    mcp_free(mcp);
    return visit_end(&visit, err, &why);
}

const struct subcommand mcp_subcommand = {
    .name = "mcp",
    .operands = "[INVITE]",
    .summary = "enter a room for an MCP client",
    .max_operands = 1,
    .flags = {flags, member_flags, sealed_flags, guest_flags},
    .run = run,
};
