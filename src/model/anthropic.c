/* Anthropic's Messages API. */
#include "base/text.h"
#include "model/dialect.h"

/* A reply's blocks in their order, with only a mark for each call. */
#define BLOCKS "blocks"

/* Adds to the last message if it has this role, and otherwise starts one. */
static void add_block(json_t *messages, const char *role, json_t *block)
{
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);

    if (strcmp(json_text_at(last, "role"), role) == 0)
        json_array_append_new(json_object_get(last, "content"), block);
    else
        json_array_append_new(messages, json_pack("{ss s[o]}", "role", role, "content", block));
}

static void add_text(json_t *messages, const char *role, const char *text)
{
    if (text_trim(span_text(text)).len)
        add_block(messages, role, json_pack("{ss ss}", "type", "text", "text", text));
}

static void add_call(json_t *messages, const struct model_call *call)
{
    add_block(messages, "assistant",
              json_pack("{ss ss ss so}", "type", "tool_use", "id", call->id, "name", call->name,
                        "input", dialect_arguments(call)));
}

static void add_assistant(json_t *messages, const struct turn *turn)
{
    /* Thinking is signed together with all that came before it, so an edit voids it. */
    const json_t *blocks = turn->follows_edit ? NULL : json_object_get(turn->carried, BLOCKS);
    size_t calls = 0;

    if (!json_array_size(messages))
        add_text(messages, "user", DIALECT_OPENER);
    if (!blocks)
        add_text(messages, "assistant", turn->text);
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        json_t *block = json_array_get(blocks, i);
        if (json_is_object(block))
            add_block(messages, "assistant", json_incref(block));
        else if (json_is_string(block))
            add_text(messages, "assistant", json_string_value(block));
        else if (calls < turn->call_count)
            add_call(messages, &turn->calls[calls++]);
    }
    while (calls < turn->call_count)
        add_call(messages, &turn->calls[calls++]);
}

static json_t *write_messages(const struct conversation *conversation)
{
    json_t *messages = json_array();

    for (size_t i = 0; i < conversation->count; i++) {
        const struct turn *turn = &conversation->turns[i];
        if (turn->role == TURN_USER)
            add_text(messages, "user", turn->text);
        else if (turn->role == TURN_ASSISTANT)
            add_assistant(messages, turn);
        else
            add_block(messages, "user",
                      json_pack("{ss ss ss sb}", "type", "tool_result", "tool_use_id",
                                turn->calls->id, "content",
                                *turn->text ? turn->text : "(no output)", "is_error",
                                turn->failed));
    }
    /* Roles alternate from the user's, and the last must be the user's too. */
    if (json_array_size(messages) % 2 == 0)
        add_text(messages, "user", "(Go on.)");
    return messages;
}

static json_t *write_chat(const struct chat_order *order)
{
    json_t *tools = order->tools ? json_array() : NULL;

    for (size_t i = 0; i < json_array_size(order->tools); i++) {
        const json_t *function = json_object_get(json_array_get(order->tools, i), "function");
        json_array_append_new(tools,
                              json_pack("{ss ss sO}", "name", json_text_at(function, "name"),
                                        "description", json_text_at(function, "description"),
                                        "input_schema", json_object_get(function, "parameters")));
    }
    return json_pack("{ss sb si ss* so so*}", "model", order->name, "stream", true, "max_tokens",
                     order->endpoint->reply_tokens, "system", order->conversation->system,
                     "messages", write_messages(order->conversation), "tools", tools);
}

static void start_message(struct draft *draft, const json_t *event)
{
    const json_t *usage = json_object_get(json_object_get(event, "message"), "usage");

    draft->prompt_tokens = json_number_at(usage, "input_tokens");
}

static void add_block_text(struct draft *draft, const char *text)
{
    draft_add_text(draft, text);
    if (!draft->too_large)
        buf_put_text(&draft->block_text, text);
}

static void start_block(struct draft *draft, const json_t *event)
{
    json_t *block = json_object_get(event, "content_block");
    const char *type = json_text_at(block, "type");

    if (strcmp(type, "text") == 0) {
        add_block_text(draft, json_text_at(block, "text"));
    } else if (strcmp(type, "redacted_thinking") == 0) {
        draft_carry(draft, BLOCKS, json_incref(block));
    } else if (strcmp(type, "tool_use") == 0) {
        struct draft_call *call = draft_add_call(draft, json_number_at(event, "index"));
        draft_carry(draft, BLOCKS, json_null());
        draft_append(draft, &call->id, json_text_at(block, "id"));
        draft_append(draft, &call->name, json_text_at(block, "name"));
        if (json_object_size(json_object_get(block, "input")))
            draft_add_arguments(draft, call, json_object_get(block, "input"));
    }
}

static void extend_block(struct draft *draft, const json_t *event)
{
    const json_t *delta = json_object_get(event, "delta");
    struct draft_call *call = draft_find_call(draft, json_number_at(event, "index"));

    add_block_text(draft, json_text_at(delta, "text"));
    draft_append(draft, &draft->reasoning, json_text_at(delta, "thinking"));
    draft_append(draft, &draft->signature, json_text_at(delta, "signature"));
    if (call)
        draft_append(draft, &call->arguments, json_text_at(delta, "partial_json"));
}

static void stop_block(struct draft *draft, const json_t *event UNUSED)
{
    if (draft->reasoning.len || draft->signature.len) {
        draft->size -= draft->reasoning.len + draft->signature.len;
        draft_carry(draft, BLOCKS,
                    json_pack("{ss ss ss}", "type", "thinking", "thinking",
                              buf_text(&draft->reasoning), "signature",
                              buf_text(&draft->signature)));
    }
    if (draft->block_text.len) {
        struct think *text = &draft->text;
        /* It goes back as it came, unless reasoning in tags was taken out of it. */
        const char *said = text->saw_tag
                               ? buf_text(&text->answer) + MAX(draft->block_from, text->answer_from)
                               : buf_text(&draft->block_text);
        draft->size -= draft->block_text.len;
        draft_carry(draft, BLOCKS, json_string(said));
        draft->block_from = text->answer.len;
    }
    draft->reasoning.len = draft->signature.len = draft->block_text.len = 0;
}

static void extend_message(struct draft *draft, const json_t *event)
{
    const char *reason = json_text_at(json_object_get(event, "delta"), "stop_reason");

    draft->reply_tokens = json_number_at(json_object_get(event, "usage"), "output_tokens");
    draft->has_finish |= *reason != '\0';
    if (strcmp(reason, "max_tokens") == 0 || strcmp(reason, "model_context_window_exceeded") == 0)
        draft->finish = MODEL_TRUNCATED;
    else if (strcmp(reason, "refusal") == 0)
        draft->finish = MODEL_REFUSED;
}

static void stop_message(struct draft *draft, const json_t *event UNUSED)
{
    draft->ended = true;
}

static bool read_event(struct draft *draft, const json_t *event)
{
    static const struct {
        const char *type;
        void (*read)(struct draft *draft, const json_t *event);
    } readers[] = {
        {"message_start", start_message},      {"content_block_start", start_block},
        {"content_block_delta", extend_block}, {"content_block_stop", stop_block},
        {"message_delta", extend_message},     {"message_stop", stop_message},
    };

    for (size_t i = 0; i < COUNT(readers); i++) {
        if (strcmp(json_text_at(event, "type"), readers[i].type) == 0) {
            readers[i].read(draft, event);
            return true;
        }
    }
    return false;
}

const struct dialect dialect_anthropic = {
    .chat_path = "/v1/messages",
    .list_path = "/v1/models?limit=1000",
    .list_key = "data",
    .name_key = "id",
    .is_sse = true,
    .context_tokens = 100000,
    .reply_tokens = 8192,
    .write_chat = write_chat,
    .read_event = read_event,
};
