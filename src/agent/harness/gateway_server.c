#include "agent/harness/gateway_server.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "model/failure.h"
#include "model/gateway.h"
#include "model/json_text.h"
#include "net/http.h"
#include "room/stream.h"
#include "room/task.h"

#define CALLS_MAX 8
#define REQUEST_MAX (GATEWAY_BODY_MAX + HTTP_HEAD_MAX)
#define FIRST_ERROR_STATUS 300

struct gateway_server {
    struct room *room;
    struct model *model;
    const char *name;
    unsigned apis;
    struct id task;
    struct call *calls[CALLS_MAX];
    struct failure failure;
    bool has_chatted;
};

struct call {
    struct gateway_server *server;
    struct call **slot;
    struct stream *stream;
    struct buf request;
    bool is_taken, is_chat, sent_continue, is_flawed;
    struct model_job *job;
    int status; /* 0 until the head has been sent */
};

static void call_free(struct call *call)
{
    *call->slot = NULL;
    model_cancel(call->job);
    stream_reset(call->stream, "the gateway has closed the connection");
    buf_free(&call->request);
    free(call);
}

/* The answer */

static void on_head(void *context, int status, const char *content_type)
{
    struct call *call = context;
    int64_t wait_ms = call->job ? gateway_retry_after(call->job) : -1;
    struct buf head = {0};

    buf_printf(&head, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\n", status, http_status_text(status),
               content_type);
    if (wait_ms >= 0)
        buf_printf(&head, "Retry-After: %lld\r\n", (long long)(wait_ms + 999) / 1000);
    buf_put_text(&head, "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n");
    call->status = status;
    stream_write(call->stream, buf_span(&head));
    buf_free(&head);
}

static void write_chunk(struct call *call, struct span bytes)
{
    struct buf chunk = {0};

    buf_printf(&chunk, "%zx\r\n", bytes.len);
    buf_put_span(&chunk, bytes);
    buf_put_text(&chunk, "\r\n");
    stream_write(call->stream, buf_span(&chunk));
    buf_free(&chunk);
}

/* The call gives up its place once the other side has hung up too. */
static void end_answer(struct call *call)
{
    write_chunk(call, SPAN_EMPTY);
    stream_end(call->stream);
}

static void refuse(struct call *call, enum err err, const char *reason)
{
    json_t *error = json_pack("{s{ss}}", "error", "message", reason);
    char *body = json_text_dump(error);

    call->is_taken = true;
    on_head(call, gateway_status(err), "application/json");
    write_chunk(call, span_text(body));
    end_answer(call);
    free(body);
    json_decref(error);
}

static void on_body(void *context, struct span bytes)
{
    struct call *call = context;
    struct gateway_server *server = call->server;

    if (call->is_chat && call->status >= FIRST_ERROR_STATUS)
        failure_from_answer(&server->failure, model_endpoint(server->model), server->name,
                            call->status, bytes);
    write_chunk(call, bytes);
    if (!stream_space(call->stream))
        gateway_pause(call->job, true);
}

static void on_flawed(void *context, enum err err, const struct why *why)
{
    struct call *call = context;

    call->is_flawed = true;
    call->server->failure = (struct failure){.err = err, .why = *why};
}

static void on_done(void *context, enum err err, const struct why *why)
{
    struct call *call = context;
    struct gateway_server *server = call->server;

    call->job = NULL;
    if (call->is_chat && !call->is_flawed && err != ERR_DENIED &&
        (err || call->status < FIRST_ERROR_STATUS)) {
        server->failure = (struct failure){.err = err, .why = *why};
        server->has_chatted |= !err;
    }
    if (!err)
        end_answer(call);
    else if (!call->status)
        refuse(call, err, why->text);
    else
        call_free(call);
}

/* The request */

static void pass_on(struct call *call, const struct http_head *head, struct span body)
{
    static const struct gateway_events events = {
        .head = on_head, .body = on_body, .flawed = on_flawed, .done = on_done};
    char *method = xstrndup((const char *)head->method.data, head->method.len);
    char *path = xstrndup((const char *)head->target.data, head->target.len);

    call->is_taken = true;
    call->is_chat = strcmp(method, "POST") == 0 && strcmp(path, "/api/show") != 0;
    call->job = gateway_pass(
        call->server->model,
        &(struct gateway_request){method, path, body, call->server->name, call->server->apis},
        &events, call);
    free(method);
    free(path);
}

static enum err read_request(struct call *call, struct http_head *head, struct buf *body)
{
    struct span all = buf_span(&call->request);
    enum err err = http_parse_request(all, head);

    if (err)
        return err;
    bool is_chunked = http_header(head, "Transfer-Encoding").len;
    if (!is_chunked && !http_header(head, "Content-Length").len)
        return ERR_OK;
    if (!call->sent_continue && http_header_lists(head, "Expect", "100-continue"))
        stream_write(call->stream, span_text("HTTP/1.1 100 Continue\r\n\r\n"));
    call->sent_continue = true;
    /* Chunks are joined once, when the last may have come. */
    if (is_chunked && !span_equal(span_skip(all, all.len - 4), span_text("\r\n\r\n")))
        return ERR_INCOMPLETE;
    return http_response_body(head, span_skip(all, head->size), false, body);
}

static void on_data(void *context, struct span bytes)
{
    struct call *call = context;
    struct http_head head;
    struct buf body = {0};

    stream_consumed(call->stream, bytes.len);
    if (call->is_taken)
        return;
    buf_put_span(&call->request, bytes);
    enum err err = call->request.len > REQUEST_MAX ? ERR_LIMIT : read_request(call, &head, &body);
    if (!err)
        pass_on(call, &head, buf_span(&body));
    else if (err != ERR_INCOMPLETE)
        refuse(call, err, err == ERR_LIMIT ? "the request is too large" : "that is not HTTP");
    if (call->is_taken)
        buf_free(&call->request);
    buf_free(&body);
}

static void on_writable(void *context)
{
    struct call *call = context;

    if (call->job)
        gateway_pause(call->job, false);
}

static void on_end(void *context)
{
    struct call *call = context;

    if (!call->is_taken)
        call_free(call);
}

static void on_closed(void *context, enum err err UNUSED, const char *reason UNUSED)
{
    struct call *call = context;

    call->stream = NULL;
    call_free(call);
}

static enum err accept_call(void *context, struct stream *stream, const struct member *from UNUSED,
                            const json_t *params, struct why *why)
{
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = on_writable, .end = on_end, .closed = on_closed};
    struct gateway_server *server = context;
    struct id task;

    if (!id_parse(json_text_at(params, "task"), &task) || !id_equal(task, server->task))
        return fail_with(why, ERR_DENIED, "that task has ended");
    for (struct call **slot = server->calls; slot < server->calls + CALLS_MAX; slot++) {
        if (*slot)
            continue;
        *slot = xmalloc(sizeof **slot);
        **slot = (struct call){server, slot, stream};
        stream_adopt(stream, &hooks, *slot);
        return ERR_OK;
    }
    return fail_with(why, ERR_LIMIT, "the gateway takes %d calls at once", CALLS_MAX);
}

struct gateway_server *gateway_server_new(struct room *room, struct model *model, const char *name,
                                          unsigned apis, struct id task)
{
    struct gateway_server *server = xmalloc(sizeof *server);

    *server = (struct gateway_server){room, model, name, apis, task};
    stream_serve(room, TASK_GATEWAY_SERVICE, RIGHT_OWNER, accept_call, server);
    return server;
}

void gateway_server_free(struct gateway_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < CALLS_MAX; i++) {
        if (server->calls[i])
            call_free(server->calls[i]);
    }
    stream_serve(server->room, TASK_GATEWAY_SERVICE, RIGHT_OWNER, NULL, NULL);
    free(server);
}

const char *gateway_server_failure(const struct gateway_server *server)
{
    return server->failure.err ? server->failure.why.text : NULL;
}

bool gateway_server_lacks_tools(const struct gateway_server *server)
{
    return server->failure.err == ERR_UNSUPPORTED && !server->has_chatted;
}
