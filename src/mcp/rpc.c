#include "mcp/rpc.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "mcp/arguments.h"
#include "model/json_text.h"

#define META "io.modelcontextprotocol/"
#define STATELESS_VERSION "2026-07-28"
#define LIST_FRESH_MS 3600000

/* Newest first. */
static const char *const handshake_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                 "2024-11-05"};

enum code {
    CODE_PARSE = -32700,
    CODE_REQUEST = -32600,
    CODE_METHOD = -32601,
    CODE_PARAMS = -32602,
    CODE_VERSION = -32022,
};

/* Revision 2025-03-26 lets a line hold several requests, whose answers then share a line too. */
struct batch {
    json_t *answers;
    size_t holders;
};

struct request {
    json_t *id, *params;
    struct batch *batch;
    bool stateless;
    int64_t now;
};

struct pending {
    struct rpc_call call;
    struct request request;
    json_int_t progress;
    int64_t progress_at;
};

struct rpc {
    struct rpc_server server;
    struct rpc_call *calls;
};

static void send_message(struct rpc *rpc, json_t *message)
{
    char *text = json_text_dump(message);
    size_t len = strlen(text);

    text[len] = '\n';
    rpc->server.write(rpc->server.context, span_of(text, len + 1));
    free(text);
    json_decref(message);
}

static void release_batch(struct rpc *rpc, struct batch *batch)
{
    if (!batch || --batch->holders)
        return;
    if (json_array_size(batch->answers))
        send_message(rpc, json_incref(batch->answers));
    json_decref(batch->answers);
    free(batch);
}

static void respond(struct rpc *rpc, const struct request *request, const char *key, json_t *value)
{
    json_t *message = json_pack("{ss sO* so}", "jsonrpc", "2.0", "id", request->id, key, value);

    if (request->batch)
        json_array_append_new(request->batch->answers, message);
    else
        send_message(rpc, message);
}

PRINTF(4, 5)
static void refuse(struct rpc *rpc, const struct request *request, enum code code,
                   const char *format, ...)
{
    char *raw = FORMAT_ARGUMENTS(format);

    char *text = text_clean_line(span_text(raw));
    respond(rpc, request, "error", json_pack("{si ss}", "code", code, "message", text));
    free(text);
    free(raw);
}

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "hackhouse", "version", HACKHOUSE_VERSION);
}

static void succeed(struct rpc *rpc, const struct request *request, json_t *result)
{
    if (request->stateless)
        json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                                 META "serverInfo", server_info()));
    respond(rpc, request, "result", result);
}

static json_t *cacheable(const struct request *request, json_t *result)
{
    if (request->stateless)
        json_object_update_new(
            result, json_pack("{si ss}", "ttlMs", LIST_FRESH_MS, "cacheScope", "private"));
    return result;
}

static json_t *tool_result(struct span bytes, bool failed)
{
    char *text = json_text_repair(bytes);
    json_t *result =
        json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text", text, "isError", failed);

    free(text);
    return result;
}

static json_t *all_versions(void)
{
    json_t *versions = json_pack("[s]", STATELESS_VERSION);

    for (size_t i = 0; i < COUNT(handshake_versions); i++)
        json_array_append_new(versions, json_string(handshake_versions[i]));
    return versions;
}

static const char *find_handshake_version(const char *wanted)
{
    for (size_t i = 0; i < COUNT(handshake_versions); i++) {
        if (strcmp(wanted, handshake_versions[i]) == 0)
            return handshake_versions[i];
    }
    return NULL;
}

/* Methods */

static void initialize(struct rpc *rpc, const struct request *request)
{
    const char *version = find_handshake_version(json_text_at(request->params, "protocolVersion"));

    succeed(rpc, request,
            json_pack("{ss s{s{}} so ss}", "protocolVersion",
                      version ? version : handshake_versions[0], "capabilities", "tools",
                      "serverInfo", server_info(), "instructions", rpc->server.instructions));
}

static void discover(struct rpc *rpc, const struct request *request)
{
    if (!request->stateless) {
        refuse(rpc, request, CODE_PARAMS, "_meta needs " META "protocolVersion " STATELESS_VERSION);
        return;
    }
    succeed(rpc, request,
            cacheable(request, json_pack("{so s{s{}} ss}", "supportedVersions", all_versions(),
                                         "capabilities", "tools", "instructions",
                                         rpc->server.instructions)));
}

static void ping(struct rpc *rpc, const struct request *request)
{
    succeed(rpc, request, json_object());
}

static void list_tools(struct rpc *rpc, const struct request *request)
{
    succeed(rpc, request, cacheable(request, json_pack("{sO}", "tools", rpc->server.tools)));
}

static enum err add_call(struct rpc *rpc, const struct request *request, size_t tool,
                         json_t *arguments, struct why *why)
{
    const json_t *schema = json_object_get(json_array_get(rpc->server.tools, tool), "inputSchema");
    struct rpc_call **end = &rpc->calls;
    size_t waiting = 0;

    for (; *end; end = &(*end)->next)
        waiting++;
    if (waiting == RPC_CALLS_MAX)
        return fail_with(why, ERR_LIMIT, "%d calls are under way already; wait for one to end",
                         RPC_CALLS_MAX);
    if (arguments_check(schema, arguments, why))
        return ERR_USAGE;

    struct pending *pending = xmalloc(sizeof *pending);
    *pending = (struct pending){{NULL, tool, json_incref(arguments), request->now}, *request};
    json_incref(request->id);
    json_incref(request->params);
    if (request->batch)
        request->batch->holders++;
    *end = &pending->call;
    return ERR_OK;
}

static void call_tool(struct rpc *rpc, const struct request *request)
{
    const char *name = json_text_at(request->params, "name");
    json_t *given = json_object_get(request->params, "arguments");
    json_t *arguments = given && !json_is_null(given) ? json_incref(given) : json_object();
    const json_t *listed;
    size_t tool = 0;
    struct why why;

    while ((listed = json_array_get(rpc->server.tools, tool)) &&
           strcmp(name, json_text_at(listed, "name")) != 0)
        tool++;
    if (!listed)
        refuse(rpc, request, CODE_PARAMS, "there is no tool '%.64s'; tools/list has them", name);
    else if (!json_is_object(arguments))
        refuse(rpc, request, CODE_PARAMS, "'arguments' must be an object");
    else if (add_call(rpc, request, tool, arguments, &why))
        succeed(rpc, request, tool_result(span_text(why.text), true)); /* for the model to mend */
    json_decref(arguments);
}

static const struct method {
    const char *name;
    void (*run)(struct rpc *rpc, const struct request *request);
} methods[] = {
    {"initialize", initialize}, {"server/discover", discover}, {"ping", ping},
    {"tools/list", list_tools}, {"tools/call", call_tool},
};

/* Messages */

static void drop_call(struct rpc *rpc, struct rpc_call *call)
{
    struct pending *pending = (struct pending *)call;

    UNLINK(&rpc->calls, call);
    release_batch(rpc, pending->request.batch);
    json_decref(call->arguments);
    json_decref(pending->request.id);
    json_decref(pending->request.params);
    free(pending);
}

static void cancel(struct rpc *rpc, const json_t *id)
{
    struct rpc_call *call = rpc->calls;

    while (call && !json_equal(((struct pending *)call)->request.id, id))
        call = call->next;
    if (!call)
        return;
    rpc->server.cancelled(rpc->server.context, call);
    drop_call(rpc, call);
}

static void take_request(struct rpc *rpc, struct request *request, const char *method)
{
    const json_t *meta = json_object_get(request->params, "_meta");
    const char *version = json_text_at(meta, META "protocolVersion");

    request->stateless = strcmp(version, STATELESS_VERSION) == 0;
    if (*version && !request->stateless && !find_handshake_version(version)) {
        respond(rpc, request, "error",
                json_pack("{si ss s{so ss}}", "code", CODE_VERSION, "message",
                          "this protocol version is not supported", "data", "supported",
                          all_versions(), "requested", version));
        return;
    }
    if (request->stateless && !json_is_object(json_object_get(meta, META "clientCapabilities"))) {
        refuse(rpc, request, CODE_PARAMS, "_meta needs " META "clientCapabilities");
        return;
    }
    for (size_t i = 0; i < COUNT(methods); i++) {
        if (strcmp(method, methods[i].name) == 0) {
            methods[i].run(rpc, request);
            return;
        }
    }
    refuse(rpc, request, CODE_METHOD, "there is no method '%.64s'", method);
}

static bool is_handle(const json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

static void take_message(struct rpc *rpc, const json_t *message, struct batch *batch, int64_t now)
{
    json_t *id = json_object_get(message, "id");
    const char *method = json_text_at(message, "method");
    struct request request = {is_handle(id) ? id : NULL, json_object_get(message, "params"), batch,
                              .now = now};

    if (!*method && (json_object_get(message, "result") || json_object_get(message, "error")))
        return; /* we ask nothing, and two sides must not trade errors for ever */
    if (!*method || id != request.id || strcmp(json_text_at(message, "jsonrpc"), "2.0") != 0)
        refuse(rpc, &request, CODE_REQUEST,
               "a request has jsonrpc \"2.0\", a method, and an id that is a string or an integer");
    else if (id)
        take_request(rpc, &request, method);
    else if (strcmp(method, "notifications/cancelled") == 0)
        cancel(rpc, json_object_get(request.params, "requestId"));
}

static void take_batch(struct rpc *rpc, const json_t *messages, int64_t now)
{
    struct batch *batch = xmalloc(sizeof *batch);

    *batch = (struct batch){json_array(), 1};
    for (size_t i = 0; i < json_array_size(messages); i++)
        take_message(rpc, json_array_get(messages, i), batch, now);
    release_batch(rpc, batch);
}

void rpc_line(struct rpc *rpc, struct span line, int64_t now)
{
    if (!text_trim(line).len)
        return;

    json_t *message = json_text_parse(line);
    if (!message)
        refuse(rpc, &(struct request){0}, CODE_PARSE, "a line must be one JSON message");
    else if (json_array_size(message) > RPC_CALLS_MAX)
        refuse(rpc, &(struct request){0}, CODE_REQUEST, "a batch has at most %d messages",
               RPC_CALLS_MAX);
    else if (json_array_size(message))
        take_batch(rpc, message, now);
    else
        take_message(rpc, message, NULL, now);
    json_decref(message);
}

void rpc_overlong(struct rpc *rpc)
{
    refuse(rpc, &(struct request){0}, CODE_REQUEST, "a message is longer than the limit of %zu MiB",
           RPC_LINE_MAX >> 20);
}

struct rpc_call *rpc_calls(const struct rpc *rpc)
{
    return rpc->calls;
}

void rpc_progress(struct rpc *rpc, struct rpc_call *call, const char *message, int64_t now)
{
    struct pending *pending = (struct pending *)call;
    json_t *token =
        json_object_get(json_object_get(pending->request.params, "_meta"), "progressToken");

    if (!is_handle(token) || now - MAX(call->since, pending->progress_at) < RPC_PROGRESS_MS)
        return;
    pending->progress_at = now;
    send_message(rpc, json_pack("{ss ss s{sO sI ss}}", "jsonrpc", "2.0", "method",
                                "notifications/progress", "params", "progressToken", token,
                                "progress", ++pending->progress, "message", message));
}

void rpc_answer(struct rpc *rpc, struct rpc_call *call, struct span text, bool failed)
{
    succeed(rpc, &((struct pending *)call)->request, tool_result(text, failed));
    drop_call(rpc, call);
}

struct rpc *rpc_new(const struct rpc_server *server)
{
    struct rpc *rpc = xcalloc(1, sizeof *rpc);

    rpc->server = *server;
    return rpc;
}

void rpc_free(struct rpc *rpc)
{
    if (!rpc)
        return;
    while (rpc->calls)
        drop_call(rpc, rpc->calls);
    json_decref(rpc->server.tools);
    free(rpc);
}
