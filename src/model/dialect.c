#include "model/dialect.h"

const struct dialect *dialect_of(enum provider provider)
{
    static const struct dialect *const dialects[] = {
        [PROVIDER_OLLAMA] = &dialect_ollama,
        [PROVIDER_OPENAI] = &dialect_openai,
        [PROVIDER_ANTHROPIC] = &dialect_anthropic,
    };

    return dialects[provider];
}

json_t *dialect_tools(const struct model_tool *tools, size_t count)
{
    json_t *list = count ? json_array() : NULL;

    for (size_t i = 0; i < count; i++) {
        json_t *function =
            json_pack("{ss ss? so}", "name", tools[i].name, "description", tools[i].description,
                      "parameters", json_text_parse(span_text(tools[i].schema)));
        json_array_append_new(list, json_pack("{ss so}", "type", "function", "function", function));
    }
    return list;
}

json_t *dialect_arguments(const struct model_call *call)
{
    json_t *arguments = json_text_parse(span_text(call->arguments));

    if (json_is_object(arguments))
        return arguments;
    json_decref(arguments);
    return json_object();
}

static json_t *add_message(json_t *messages, const char *role, const char *text)
{
    json_t *message = json_pack("{ss ss}", "role", role, "content", text);

    json_array_append_new(messages, message);
    return message;
}

json_t *dialect_chat_body(const struct chat_order *order,
                          void (*add_calls)(json_t *message, const struct turn *turn))
{
    static const char *const roles[] = {
        [TURN_USER] = "user", [TURN_ASSISTANT] = "assistant", [TURN_RESULT] = "tool"};
    const struct conversation *conversation = order->conversation;
    const struct turn *turns = conversation->turns;
    json_t *messages = json_array();
    struct buf text = {0};

    if (conversation->system)
        add_message(messages, "system", conversation->system);
    if (conversation->count && turns[0].role == TURN_ASSISTANT)
        add_message(messages, "user", DIALECT_OPENER);
    for (size_t i = 0; i < conversation->count; i++) {
        buf_put_text(&text, turns[i].text);
        /* Neighbours in one role are joined, since some chat templates insist on taking turns. */
        if (!turns[i].call_count && i + 1 < conversation->count &&
            turns[i + 1].role == turns[i].role) {
            buf_put_text(&text, "\n\n");
            continue;
        }
        json_t *message = add_message(messages, roles[turns[i].role], buf_text(&text));
        if (turns[i].call_count)
            add_calls(message, &turns[i]);
        text.len = 0;
    }
    buf_free(&text);
    return json_pack("{ss sb so sO*}", "model", order->name, "stream", true, "messages", messages,
                     "tools", order->tools);
}
