/* OpenAI's chat completions, with the liberties that compatible servers take. */
#include <stdlib.h>
#include <strings.h>

#include "base/process/words.h"
#include "model/dialect.h"

/* Reasoning that must come back with the calls it led to. Each is returned only to a server that
 * sent it, since others refuse fields that they do not know. */
#define DETAILS "reasoning_details" /* OpenRouter */
#define CONTENT "reasoning_content" /* DeepSeek, Kimi */
#define EXTRA "extra_content"       /* Gemini, on a call */

static json_t *write_call(const struct model_call *call, json_t *extra)
{
    json_t *object = dialect_arguments(call);
    char *arguments = json_text_dump(object);
    json_t *written =
        json_pack("{ss ss s{ss ss} sO*}", "id", call->id, "type", "function", "function", "name",
                  call->name, "arguments", arguments, EXTRA, extra);

    free(arguments);
    json_decref(object);
    return written;
}

static void add_calls(json_t *message, const struct turn *turn)
{
    if (turn->role == TURN_RESULT) {
        json_object_set_new(message, "tool_call_id", json_string(turn->calls->id));
        return;
    }
    json_t *calls = json_array(), *extras = json_object_get(turn->carried, EXTRA);
    for (size_t i = 0; i < turn->call_count; i++)
        json_array_append_new(calls, write_call(&turn->calls[i], json_array_get(extras, i)));
    json_object_set_new(message, "tool_calls", calls);
    /* jansson sets nothing for a missing value. */
    json_object_set(message, DETAILS, json_object_get(turn->carried, DETAILS));
    json_object_set(message, CONTENT, json_array_get(json_object_get(turn->carried, CONTENT), 0));
}

/* Some servers refuse empty text beside calls, and others null. */
static void add_calls_with_null(json_t *message, const struct turn *turn)
{
    add_calls(message, turn);
    if (turn->role != TURN_RESULT && !*json_text_at(message, "content"))
        json_object_set_new(message, "content", json_null());
}

static json_t *write_chat(const struct chat_order *order)
{
    const struct model_endpoint *endpoint = order->endpoint;
    json_t *body =
        dialect_chat_body(order, order->quirks.no_null_content ? add_calls : add_calls_with_null);
    bool wants_new_field = span_starts(span_text(endpoint->url), "https://api.openai.com/") ||
                           span_starts(span_text(endpoint->url), "https://api.groq.com/");
    const char *limit_field =
        wants_new_field != order->other_limit_field ? "max_completion_tokens" : "max_tokens";

    if (endpoint->reply_tokens)
        json_object_set_new(body, limit_field, json_integer(endpoint->reply_tokens));
    if (!order->quirks.no_usage_option)
        json_object_set_new(body, "stream_options", json_pack("{sb}", "include_usage", true));
    if (order->quirks.no_reasoning && order->tools)
        json_object_set_new(body, "reasoning_effort", json_string("none"));
    return body;
}

/* Some servers number no call, or every call 0, so a new id or a second name starts one too. */
static struct draft_call *call_for(struct draft *draft, const json_t *piece, const char *name)
{
    long index = json_number_at(piece, "index");
    const char *id = json_text_at(piece, "id");
    struct draft_call *call = draft_find_call(draft, index);

    /* Others go on with a call under another number. */
    if (!call && draft->call_count && !*id && !*name &&
        !draft_call_is_whole(&draft->calls[draft->call_count - 1]))
        return &draft->calls[draft->call_count - 1];
    if (!call)
        return draft_add_call(draft, index);
    if (*id && call->id.len)
        return !*name || strcmp(id, buf_text(&call->id)) == 0 ? call : draft_add_call(draft, index);
    if (*name && call->name.len) {
        json_t *whole = json_text_parse(buf_span(&call->arguments));
        call = whole ? draft_add_call(draft, index) : call;
        json_decref(whole);
    }
    return call;
}

static void read_call(struct draft *draft, const json_t *piece)
{
    const json_t *function = json_object_get(piece, "function");
    const char *name = json_text_at(function, "name");
    struct draft_call *call = call_for(draft, piece, name);

    if (!call->id.len)
        draft_append(draft, &call->id, json_text_at(piece, "id"));
    /* A name may come in pieces, again, or after the arguments. */
    if (span_starts(span_text(name), buf_text(&call->name)))
        draft_append(draft, &call->name, name + call->name.len);
    else if (!call->arguments.len)
        draft_append(draft, &call->name, name);
    draft_add_arguments(draft, call, json_object_get(function, "arguments"));
    if (json_is_object(json_object_get(piece, EXTRA)))
        draft_carry(draft, EXTRA, json_incref(json_object_get(piece, EXTRA)));
}

static void read_delta(struct draft *draft, const json_t *delta)
{
    const json_t *parts = json_object_get(delta, "content");
    const json_t *details = json_object_get(delta, DETAILS);
    const json_t *calls = json_object_get(delta, "tool_calls");

    draft_add_text(draft, json_text_at(delta, "content"));
    draft_add_text(draft, json_text_at(delta, "refusal"));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (strcmp(json_text_at(json_array_get(parts, i), "type"), "text") == 0)
            draft_add_text(draft, json_text_at(json_array_get(parts, i), "text"));
    }
    draft_append(draft, &draft->reasoning, json_text_at(delta, CONTENT));
    for (size_t i = 0; i < json_array_size(details); i++)
        draft_carry(draft, DETAILS, json_incref(json_array_get(details, i)));
    for (size_t i = 0; i < json_array_size(calls); i++)
        read_call(draft, json_array_get(calls, i));
}

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcasecmp(*list, word) != 0)
        list++;
    return *list;
}

static void read_finish(struct draft *draft, const char *reason)
{
    draft->has_finish = true;
    if (is_among(reason, WORDS("length", "model_length", "max_tokens", "error", "abort",
                               "network_error", "insufficient_system_resource")))
        draft->finish = MODEL_TRUNCATED;
    else if (is_among(reason, WORDS("content_filter", "sensitive")))
        draft->finish = MODEL_REFUSED;
    draft_carry_reasoning(draft, CONTENT);
}

static bool read_event(struct draft *draft, const json_t *event)
{
    const json_t *choices = json_object_get(event, "choices");
    const json_t *choice = json_array_get(choices, 0);
    const json_t *delta = json_object_get(choice, "delta");
    const json_t *usage = json_object_get(event, "usage");
    const char *reason = json_text_at(choice, "finish_reason");

    /* A server that cannot stream sends the whole message instead. */
    read_delta(draft, delta ? delta : json_object_get(choice, "message"));
    if (*reason || (!delta && json_object_get(choice, "message")))
        read_finish(draft, reason);
    if (json_is_object(usage)) {
        draft->prompt_tokens = json_number_at(usage, "prompt_tokens");
        draft->reply_tokens = json_number_at(usage, "completion_tokens");
    }
    return json_is_array(choices);
}

const struct dialect dialect_openai = {
    .chat_path = "/chat/completions",
    .list_path = "/models",
    .embed_path = "/embeddings",
    .list_key = "data",
    .name_key = "id",
    .is_sse = true,
    .context_tokens = 32768,
    .write_chat = write_chat,
    .read_event = read_event,
};
