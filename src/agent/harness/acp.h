/* acp.h: the client's side of one turn in the Agent Client Protocol, version 1. No I/O: give it the
 * program's output, take events until there are none, and send on what acp_output holds. */
#pragma once
#include <jansson.h>

#include "base/buf.h"

#define ACP_LINE_MAX ((size_t)16 << 20)
#define ACP_CALLS_MAX 64 /* tool calls under way, and requests for permission that wait */

struct acp;

/* These must outlive it. All but `prompt` may be NULL. */
struct acp_options {
    const char *session; /* to take up again, if the program can */
    const char *prompt;
    const char *recap;       /* goes before the prompt in a new session */
    const char *mode, *meta; /* as in room/task_programs.h */
};

/* Its text is as the program made it. It lasts until the next call here. */
struct acp_event {
    enum {
        ACP_TEXT,       /* the next piece of the reply */
        ACP_PLAN,       /* `value`: all its entries */
        ACP_CALL,       /* `value`: a tool call that is under way, as acp_call.h reads it */
        ACP_CALL_ENDED, /* the same, with `permission` */
        ACP_TURN_ENDED, /* `text`: the stop reason */
        ACP_FAILED,     /* `text`: why the turn cannot go on */
        ACP_EXITED,     /* `status`; `text`: the end of its standard error */
    } kind;
    const char *text;
    const json_t *value;
    enum {
        ACP_UNASKED,
        ACP_ALLOWED,
        ACP_REJECTED
    } permission;
    int status;
};

struct acp *acp_new(const struct acp_options *options);
void acp_free(struct acp *acp);

void acp_feed(struct acp *acp, struct span bytes);
bool acp_next(struct acp *acp, struct acp_event *out);
/* Empty it once it is sent. */
struct buf *acp_output(struct acp *acp);

/* The tool call of the oldest request for permission, or NULL. */
const json_t *acp_request(const struct acp *acp);
/* Answers that request, for this once. */
void acp_answer(struct acp *acp, bool allowed);

/* Whether the program has answered as one that speaks the protocol. */
bool acp_has_greeted(const struct acp *acp);
/* These two are "" until they are known. */
const char *acp_folder(const struct acp *acp);
const char *acp_session(const struct acp *acp);
