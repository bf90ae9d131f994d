/* Whatever the lines, every line that comes back is one JSON-RPC message or a batch of them. */
#include <assert.h>

#include "base/fuzz.h"
#include "base/macros.h"
#include "mcp/rpc.h"
#include "model/json_text.h"

static const char listed[] =
    "[{\"name\":\"t\",\"inputSchema\":{\"required\":[\"s\"],\"properties\":{"
    "\"s\":{\"type\":\"string\"},\"b\":{\"type\":\"boolean\"},"
    "\"n\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":9}}}}]";

static void check_line(void *context UNUSED, struct span line)
{
    json_t *message = json_loadb((const char *)line.data, line.len, 0, NULL);
    const json_t *first = json_is_array(message) ? json_array_get(message, 0) : message;

    assert(memchr(line.data, '\n', line.len) == line.data + line.len - 1);
    assert(strcmp(json_text_at(first, "jsonrpc"), "2.0") == 0);
    json_decref(message);
}

static void check_call(void *context UNUSED, const struct rpc_call *call)
{
    long number = json_number_at(call->arguments, "n");

    assert(call->tool == 0 && json_is_string(json_object_get(call->arguments, "s")));
    assert(!json_object_get(call->arguments, "n") || (number >= 1 && number <= 9));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rpc *rpc = rpc_new(&(struct rpc_server){.instructions = "",
                                                   .tools = json_loads(listed, 0, NULL),
                                                   .context = NULL,
                                                   .write = check_line,
                                                   .cancelled = check_call});

    for (struct span rest = span_of(data, size); rest.len;) {
        const uint8_t *end = memchr(rest.data, '\n', rest.len);
        struct span line = span_head(rest, end ? (size_t)(end - rest.data) : rest.len);
        rpc_line(rpc, line, 0);
        rest = span_skip(rest, line.len + 1);
    }
    for (struct rpc_call *call; (call = rpc_calls(rpc));) {
        check_call(NULL, call);
        rpc_progress(rpc, call, "busy", RPC_PROGRESS_MS);
        rpc_answer(rpc, call, span_of(data, size), false);
    }
    rpc_free(rpc);
    return 0;
}
