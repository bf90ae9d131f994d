/* mcp.h: the front end of `hackhouse mcp`. An MCP client on standard input and output acts as this
 * member, which is an agent, through tools. */
#pragma once
#include "client/client.h"

struct mcp;

/* `task_seconds` is each task's time limit. */
struct mcp *mcp_new(struct client *client, int task_seconds);
/* Writes what is still buffered. Free it before the client. */
void mcp_free(struct mcp *mcp);
