#include "model/gateway_filter.h"

#include <strings.h>

#include "base/process/words.h"

/* Servers keep adding fields that choose a dearer model or tier, ask for several answers, go on
 * unmetered in the background, or send the key elsewhere. So the harmless ones are listed. */
static const char *const fields[] = {
    /* Chat completions */
    "model", "messages", "stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls",
    "functions", "function_call", "temperature", "top_p", "top_k", "min_p", "seed", "stop",
    "frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty", "logit_bias",
    "logprobs", "top_logprobs", "response_format", "max_tokens", "max_completion_tokens",
    "reasoning_effort", "verbosity", "chat_template_kwargs", "prompt_cache_key", "store", "user",
    /* Responses */
    "input", "instructions", "include", "reasoning", "text", "truncation", "max_output_tokens",
    "previous_response_id",
    /* Anthropic */
    "system", "stop_sequences", "thinking", "output_config", "cache_control",
    /* Ollama */
    "options", "format", "think", "verbose",
    /* Gemini */
    "contents", "systemInstruction", "system_instruction", "generationConfig", "toolConfig",
    "tool_config", "safetySettings", "safety_settings", NULL};

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list;
}

static bool runs_in_the_program(json_t *tool)
{
    const char *type = json_text_at(tool, "type"), *key;
    json_t *value;

    /* Ollama reads keys in any case. */
    json_object_foreach (tool, key, value) {
        if (strcasecmp(key, "type") == 0 && strcmp(key, "type") != 0)
            return false;
    }
    if (json_object_get(tool, "functionDeclarations"))
        return json_object_size(tool) == 1;
    if (!*type)
        return json_object_get(tool, "input_schema") || json_object_get(tool, "function");
    return is_among(type, WORDS("function", "custom", "namespace", "local_shell", "apply_patch",
                                "tool_search"));
}

/* A provider's own tools search the web or read the key holder's files, past the gate and out of
 * an offline sandbox. False if the request was for those alone. */
static bool drop_hosted_tools(json_t *tools)
{
    size_t given = json_array_size(tools);

    for (size_t i = given; i-- > 0;) {
        if (!runs_in_the_program(json_array_get(tools, i)))
            json_array_remove(tools, i);
    }
    return !json_is_object(tools) && (!given || json_array_size(tools));
}

/* Whether the server would fetch something for it. `key` is the one that `value` stands under. The
 * parser has limited the depth. */
static bool points_outside(const char *key, json_t *value)
{
    const char *inner_key;
    json_t *inner;

    if (json_is_string(value))
        return is_among(key, WORDS("url", "image_url", "video_url", "audio_url", "file_url",
                                   "file_id", "fileUri", "file_uri")) &&
               !span_starts(span_text(json_string_value(value)), "data:");
    /* Tools, their arguments and their results are the program's own, whatever their keys. */
    if (strcmp(key, "tools") == 0 ||
        (json_is_object(value) &&
         is_among(key, WORDS("input", "arguments", "args", "response", "properties"))))
        return false;
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (points_outside("", json_array_get(value, i)))
            return true;
    }
    json_object_foreach (value, inner_key, inner) {
        if (points_outside(inner_key, inner))
            return true;
    }
    return false;
}

const char *gateway_filter(json_t *body)
{
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe(body, next, key, value)
    {
        if (!is_among(key, fields))
            json_object_del(body, key);
    }
    if (!drop_hosted_tools(json_object_get(body, "tools")))
        return "is not open for its own tools, such as search";
    if (points_outside("", body))
        return "is sent pictures and files only inline, not by address";
    return NULL;
}
