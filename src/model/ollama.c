/* Ollama's own API, which unlike its OpenAI-compatible one lets a request set the context. */
#include "model/dialect.h"

#define THINKING "thinking"

static void add_calls(json_t *message, const struct turn *turn)
{
    if (turn->role == TURN_RESULT) {
        json_object_set_new(message, "tool_name", json_string(turn->calls->name));
        json_object_set_new(message, "tool_call_id", json_string(turn->calls->id));
        return;
    }
    json_t *calls = json_array();
    for (size_t i = 0; i < turn->call_count; i++) {
        const struct model_call *call = &turn->calls[i];
        json_array_append_new(calls, json_pack("{ss s{ss so}}", "id", call->id, "function", "name",
                                               call->name, "arguments", dialect_arguments(call)));
    }
    json_object_set_new(message, "tool_calls", calls);
    json_object_set(message, THINKING, json_array_get(json_object_get(turn->carried, THINKING), 0));
}

static json_t *write_chat(const struct chat_order *order)
{
    const struct model_endpoint *endpoint = order->endpoint;
    json_t *body = dialect_chat_body(order, add_calls);
    json_t *options = json_pack("{si si}", "num_ctx", endpoint->context_tokens, "num_predict",
                                endpoint->reply_tokens);

    if (endpoint->threads)
        json_object_set_new(options, "num_thread", json_integer(endpoint->threads));
    json_object_set_new(body, "options", options);
    return body;
}

static bool read_event(struct draft *draft, const json_t *event)
{
    const json_t *message = json_object_get(event, "message");
    const json_t *calls = json_object_get(message, "tool_calls");

    draft_add_text(draft, json_text_at(message, "content"));
    draft_append(draft, &draft->reasoning, json_text_at(message, THINKING));
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *function = json_object_get(json_array_get(calls, i), "function");
        struct draft_call *call = draft_add_call(draft, 0);
        draft_append(draft, &call->id, json_text_at(json_array_get(calls, i), "id"));
        draft_append(draft, &call->name, json_text_at(function, "name"));
        draft_add_arguments(draft, call, json_object_get(function, "arguments"));
    }
    if (json_is_true(json_object_get(event, "done"))) {
        bool truncated = strcmp(json_text_at(event, "done_reason"), "length") == 0;
        draft->finish = truncated ? MODEL_TRUNCATED : MODEL_FINISHED;
        draft->prompt_tokens = json_number_at(event, "prompt_eval_count");
        draft->reply_tokens = json_number_at(event, "eval_count");
        draft->has_finish = draft->ended = true;
        draft_carry_reasoning(draft, THINKING);
    }
    return json_is_object(message) || draft->ended;
}

const struct dialect dialect_ollama = {
    .chat_path = "/api/chat",
    .list_path = "/api/tags",
    .embed_path = "/api/embed",
    .list_key = "models",
    .name_key = "name",
    .context_tokens = ENDPOINT_NUM_CTX,
    .reply_tokens = 4096,
    .write_chat = write_chat,
    .read_event = read_event,
};
