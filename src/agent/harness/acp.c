#include "agent/harness/acp.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/json_text.h"
#include "room/task_programs.h"

#define VERSION 1
#define NO_SUCH_METHOD (-32601)
#define GO_ON "That step was refused. Go on without it, or say why you cannot."
#define PERMISSION "hackhousePermission" /* our own field in a call's record */

/* What is awaited. A request's id is the phase that it opens. */
enum phase {
    PHASE_FOLDER,
    PHASE_INITIALIZE,
    PHASE_LOAD,
    PHASE_NEW,
    PHASE_MODE,
    PHASE_PROMPT,
    PHASE_OVER,
};

struct acp {
    struct acp_options options;
    enum phase phase;
    bool has_greeted, is_resumed, has_rejected;
    char *folder, *session;
    struct buf input, output;
    size_t taken, searched; /* of the input: read as lines, and known to hold no more */
    json_t *calls;          /* by id, with all their updates */
    json_t *requests;       /* each with `id`, `options` and `call` */

    /* What the last event borrows. */
    json_t *message, *call;
    char *text;
};

/* Sending */

static void put_message(struct acp *acp, json_t *message)
{
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    json_dump_callback(message, buf_put_dumped, &acp->output, JSON_COMPACT);
    buf_put_u8(&acp->output, '\n');
    json_decref(message);
}

static void ask(struct acp *acp, enum phase phase, const char *method, json_t *params)
{
    acp->phase = phase;
    put_message(acp, json_pack("{si ss so*}", "id", phase, "method", method, "params", params));
}

static void open_session(struct acp *acp, const char *session)
{
    const char *meta = acp->options.meta;

    acp->is_resumed = session;
    ask(acp, session ? PHASE_LOAD : PHASE_NEW, session ? "session/load" : "session/new",
        json_pack("{ss* ss s[] so*}", "sessionId", session, "cwd", acp->folder, "mcpServers",
                  "_meta", meta ? json_loads(meta, 0, NULL) : NULL));
}

static void send_prompt(struct acp *acp, const char *text)
{
    acp->has_rejected = false;
    ask(acp, PHASE_PROMPT, "session/prompt",
        json_pack("{ss s[{ss ss}]}", "sessionId", acp->session, "prompt", "type", "text", "text",
                  text));
}

static void prompt(struct acp *acp)
{
    const char *recap = acp->is_resumed || !acp->options.recap ? "" : acp->options.recap;
    char *whole = xasprintf("%s%s", recap, acp->options.prompt);
    char *text = json_text_repair(span_text(whole));

    send_prompt(acp, text);
    free(text);
    free(whole);
}

/* An option that would hold for later calls too is never picked. */
static void answer(struct acp *acp, const json_t *request, bool allowed)
{
    const json_t *options = json_object_get(request, "options");
    json_t *chosen = NULL;

    for (size_t i = 0; !chosen && i < json_array_size(options); i++) {
        const json_t *option = json_array_get(options, i);
        if (strcmp(json_text_at(option, "kind"), allowed ? "allow_once" : "reject_once") == 0)
            chosen = json_object_get(option, "optionId");
    }
    acp->has_rejected |= !allowed;
    json_object_set_new(json_object_get(request, "call"), PERMISSION,
                        json_integer(allowed && chosen ? ACP_ALLOWED : ACP_REJECTED));
    put_message(acp, json_pack("{sO s{s{ss sO*}}}", "id", json_object_get(request, "id"), "result",
                               "outcome", "outcome", chosen ? "selected" : "cancelled", "optionId",
                               chosen));
}

const json_t *acp_request(const struct acp *acp)
{
    return json_object_get(json_array_get(acp->requests, 0), "shown");
}

void acp_answer(struct acp *acp, bool allowed)
{
    if (!acp_request(acp))
        return;
    answer(acp, json_array_get(acp->requests, 0), allowed);
    json_array_remove(acp->requests, 0);
}

/* Answers to our requests */

PRINTF(3, 4) static bool fail(struct acp *acp, struct acp_event *out, const char *format, ...)
{
    acp->phase = PHASE_OVER;
    acp->text = FORMAT_ARGUMENTS(format);
    *out = (struct acp_event){ACP_FAILED, acp->text};
    return true;
}

static bool take_error(struct acp *acp, const json_t *error, struct acp_event *out)
{
    const json_t *data = json_object_get(error, "data");
    const char *detail =
        json_is_string(data) ? json_string_value(data) : json_text_at(data, "details");

    if (acp->phase != PHASE_LOAD)
        return fail(acp, out, "%s%s%s", json_text_at(error, "message"), *detail ? ": " : "",
                    detail);
    open_session(acp, NULL);
    return false;
}

static bool take_greeting(struct acp *acp, const json_t *result, struct acp_event *out)
{
    const json_t *abilities = json_object_get(result, "agentCapabilities");
    long version = json_number_at(result, "protocolVersion");

    acp->has_greeted = true;
    if (version != VERSION)
        return fail(acp, out, "it speaks version %ld of ACP, and hackhouse %d", version, VERSION);
    open_session(acp, json_is_true(json_object_get(abilities, "loadSession")) ? acp->options.session
                                                                              : NULL);
    return false;
}

static bool take_session(struct acp *acp, const json_t *result, struct acp_event *out)
{
    const char *session =
        acp->is_resumed ? acp->options.session : json_text_at(result, "sessionId");
    const char *mode = json_text_at(json_object_get(result, "modes"), "currentModeId");

    if (!*session)
        return fail(acp, out, "it gave its session no id");
    acp->session = xstrdup(session);
    if (acp->options.mode && *mode && strcmp(mode, acp->options.mode) != 0)
        ask(acp, PHASE_MODE, "session/set_mode",
            json_pack("{ss ss}", "sessionId", session, "modeId", acp->options.mode));
    else
        prompt(acp);
    return false;
}

static bool take_response(struct acp *acp, const json_t *message, struct acp_event *out)
{
    const json_t *result = json_object_get(message, "result");

    if (json_number_at(message, "id") != acp->phase)
        return false;
    if (json_is_object(json_object_get(message, "error")))
        return take_error(acp, json_object_get(message, "error"), out);
    if (acp->phase == PHASE_INITIALIZE)
        return take_greeting(acp, result, out);
    if (acp->phase == PHASE_LOAD || acp->phase == PHASE_NEW)
        return take_session(acp, result, out);
    if (acp->phase == PHASE_MODE) {
        prompt(acp);
        return false;
    }
    /* Codex takes a refusal for the end of its turn. */
    if (acp->has_rejected && strcmp(json_text_at(result, "stopReason"), "cancelled") == 0) {
        send_prompt(acp, GO_ON);
        return false;
    }
    acp->phase = PHASE_OVER;
    *out = (struct acp_event){ACP_TURN_ENDED, json_text_at(result, "stopReason")};
    return true;
}

/* What the program sends unasked */

/* Adds to a call's record, and leaves that in acp->call. */
static void update_call(struct acp *acp, json_t *update)
{
    const char *id = json_text_at(update, "toolCallId"), *key;
    json_t *value;

    acp->call = json_incref(json_object_get(acp->calls, id));
    if (!acp->call) {
        if (json_object_size(acp->calls) == ACP_CALLS_MAX)
            json_object_del(acp->calls, json_object_iter_key(json_object_iter(acp->calls)));
        json_object_set(acp->calls, id, acp->call = json_object());
    }
    json_object_foreach (update, key, value) {
        if (strcmp(key, "_meta") == 0 && json_object_get(acp->call, key))
            json_object_update_recursive(json_object_get(acp->call, key), value);
        else if (!json_is_null(value) && strcmp(key, PERMISSION) != 0)
            json_object_set(acp->call, key, value);
    }
}

static bool take_update(struct acp *acp, json_t *update, struct acp_event *out)
{
    const char *kind = json_text_at(update, "sessionUpdate");

    if (strcmp(kind, "agent_message_chunk") == 0) {
        *out =
            (struct acp_event){ACP_TEXT, json_text_at(json_object_get(update, "content"), "text")};
        return true;
    }
    if (strcmp(kind, "plan") == 0) {
        *out = (struct acp_event){ACP_PLAN, "", json_object_get(update, "entries")};
        return true;
    }
    if (strcmp(kind, "tool_call") != 0 && strcmp(kind, "tool_call_update") != 0)
        return false;
    update_call(acp, update);
    const char *status = json_text_at(update, "status");
    bool has_ended = strcmp(status, "completed") == 0 || strcmp(status, "failed") == 0;
    *out = (struct acp_event){has_ended ? ACP_CALL_ENDED : ACP_CALL, "", acp->call,
                              json_number_at(acp->call, PERMISSION)};
    if (has_ended)
        json_object_del(acp->calls, json_text_at(update, "toolCallId"));
    return true;
}

static void take_permission_request(struct acp *acp, json_t *id, const json_t *params)
{
    update_call(acp, json_object_get(params, "toolCall"));
    /* `shown` is a copy, so that a later update cannot change what is being judged. */
    json_t *request =
        json_pack("{sO sO* sO so}", "id", id, "options", json_object_get(params, "options"), "call",
                  acp->call, "shown", json_deep_copy(acp->call));

    if (acp->phase == PHASE_PROMPT && json_array_size(acp->requests) < ACP_CALLS_MAX)
        json_array_append(acp->requests, request);
    else
        answer(acp, request, false);
    json_decref(request);
}

static bool take_message(struct acp *acp, const json_t *message, struct acp_event *out)
{
    const char *method = json_text_at(message, "method");
    json_t *id = json_object_get(message, "id"), *params = json_object_get(message, "params");

    if (!*method)
        return take_response(acp, message, out);
    if (id && strcmp(method, "session/request_permission") == 0)
        take_permission_request(acp, id, params);
    else if (id)
        put_message(acp, json_pack("{sO s{si ss}}", "id", id, "error", "code", NO_SUCH_METHOD,
                                   "message", "the client has no such method"));
    /* A session that is being loaded plays its past again. */
    else if (acp->phase == PHASE_PROMPT && strcmp(method, "session/update") == 0)
        return take_update(acp, json_object_get(params, "update"), out);
    return false;
}

/* Lines */

static bool take_line(struct acp *acp, struct span line, struct acp_event *out)
{
    if (span_starts(line, PROGRAM_EXITED)) {
        char *rest;
        acp->phase = PHASE_OVER;
        acp->text = text_clean_line(span_skip(line, strlen(PROGRAM_EXITED)));
        int status = (uint8_t)strtol(acp->text, &rest, 10);
        *out = (struct acp_event){ACP_EXITED, rest + strspn(rest, " "), .status = status};
        return true;
    }
    if (acp->phase == PHASE_FOLDER && span_starts(line, PROGRAM_STARTED)) {
        acp->folder = json_text_repair(span_skip(line, strlen(PROGRAM_STARTED)));
        ask(acp, PHASE_INITIALIZE, "initialize",
            json_pack("{si s{} s{ss ss}}", "protocolVersion", VERSION, "clientCapabilities",
                      "clientInfo", "name", "hackhouse", "version", "1"));
    }
    if (acp->phase == PHASE_FOLDER || acp->phase == PHASE_OVER)
        return false;
    acp->message = json_text_parse(line);
    return take_message(acp, acp->message, out);
}

static void drop_event(struct acp *acp)
{
    json_decref(acp->message);
    json_decref(acp->call);
    free(acp->text);
    acp->message = acp->call = NULL;
    acp->text = NULL;
}

bool acp_next(struct acp *acp, struct acp_event *out)
{
    for (drop_event(acp); acp->searched < acp->input.len; drop_event(acp)) {
        struct span unsearched = span_skip(buf_span(&acp->input), acp->searched);
        acp->searched += span_take(&unsearched, '\n').len;
        struct span line = span_of(acp->input.data + acp->taken, acp->searched - acp->taken);
        if (line.len > ACP_LINE_MAX) {
            acp->taken = acp->searched;
            return fail(acp, out, "it sent a message of over %zu MiB", ACP_LINE_MAX >> 20);
        }
        if (acp->searched == acp->input.len)
            break;
        acp->taken = ++acp->searched;
        if (take_line(acp, line, out))
            return true;
    }
    return false;
}

void acp_feed(struct acp *acp, struct span bytes)
{
    if (acp->taken)
        buf_consume(&acp->input, acp->taken);
    acp->searched -= acp->taken;
    acp->taken = 0;
    buf_put_span(&acp->input, bytes);
}

struct buf *acp_output(struct acp *acp)
{
    return &acp->output;
}

bool acp_has_greeted(const struct acp *acp)
{
    return acp->has_greeted;
}

const char *acp_folder(const struct acp *acp)
{
    return acp->folder ? acp->folder : "";
}

const char *acp_session(const struct acp *acp)
{
    return acp->session ? acp->session : "";
}

struct acp *acp_new(const struct acp_options *options)
{
    struct acp *acp = xmalloc(sizeof *acp);

    *acp = (struct acp){*options, .calls = json_object(), .requests = json_array()};
    return acp;
}

void acp_free(struct acp *acp)
{
    if (!acp)
        return;
    drop_event(acp);
    json_decref(acp->calls);
    json_decref(acp->requests);
    buf_free(&acp->input);
    buf_free(&acp->output);
    free(acp->folder);
    free(acp->session);
    free(acp);
}
