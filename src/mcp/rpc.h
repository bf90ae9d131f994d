/* rpc.h: the server's side of the Model Context Protocol, for a server that has only tools. No I/O:
 * lines in, lines out. It speaks both the revisions that open with `initialize` and the one in
 * which each request names its version. */
#pragma once
#include <jansson.h>

#include "base/span.h"

#define RPC_LINE_MAX ((size_t)4 << 20)
#define RPC_CALLS_MAX 64
#define RPC_PROGRESS_MS 1000

struct rpc;

/* A call of a listed tool, whose arguments fit its schema. It lasts until it is answered or
 * cancelled. */
struct rpc_call {
    struct rpc_call *next; /* in order of arrival */
    size_t tool;           /* its place in the list */
    json_t *arguments;
    int64_t since;
};

struct rpc_server {
    const char *instructions;
    json_t *tools; /* as `tools/list` gives them; rpc_new takes them over */
    void *context;
    /* A whole line, with its newline. */
    void (*write)(void *context, struct span line);
    /* The client no longer wants this call, which is freed next. Do not answer it. */
    void (*cancelled)(void *context, const struct rpc_call *call);
};

struct rpc *rpc_new(const struct rpc_server *server);
void rpc_free(struct rpc *rpc);

void rpc_line(struct rpc *rpc, struct span line, int64_t now);
/* In place of a line past RPC_LINE_MAX. */
void rpc_overlong(struct rpc *rpc);

/* The oldest call that waits for its answer; NULL if none does. */
struct rpc_call *rpc_calls(const struct rpc *rpc);
/* Sent only if the client asked for progress, and at most once in RPC_PROGRESS_MS. */
void rpc_progress(struct rpc *rpc, struct rpc_call *call, const char *message, int64_t now);
/* `text` may be any bytes. Frees the call. */
void rpc_answer(struct rpc *rpc, struct rpc_call *call, struct span text, bool failed);
