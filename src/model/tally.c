#include "model/tally.h"

#include "base/process/words.h"

#define DEPTH_MAX 8
#define COUNTS_DEPTH_MAX 3 /* anything deeper is an echo of the request's own tools */

void tally_clear(struct tally *tally)
{
    framer_clear(&tally->framer);
    json_decref(tally->error);
    *tally = (struct tally){0};
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

static long sum_of(const json_t *object, const char *const *keys)
{
    long sum = 0;

    for (; *keys; keys++)
        sum += MIN(MAX(json_number_at(object, *keys), 0), TALLY_TOKENS_MAX);
    return sum;
}

/* Counts are repeated as they grow, never added to. */
static void read_counts(struct tally *tally, const json_t *object)
{
    long prompt = sum_of(object, WORDS("prompt_tokens", "prompt_eval_count", "input_tokens",
                                       "cache_creation_input_tokens", "cache_read_input_tokens",
                                       "promptTokenCount"));
    long reply = sum_of(object, WORDS("completion_tokens", "eval_count", "output_tokens",
                                      "candidatesTokenCount", "thoughtsTokenCount"));

    tally->prompt_tokens = MAX(tally->prompt_tokens, prompt);
    tally->reply_tokens = MAX(tally->reply_tokens, reply);
}

static void read_text(struct tally *tally, const char *key, const char *text)
{
    if (is_one_of(key,
                  WORDS("finish_reason", "stop_reason", "done_reason", "reason", "finishReason")))
        tally->truncated |=
            is_one_of(text, WORDS("length", "model_length", "max_tokens", "max_output_tokens",
                                  "model_context_window_exceeded", "MAX_TOKENS"));
    else if (is_one_of(key, WORDS("content", "text", "refusal", "thinking", "reasoning", "delta",
                                  "reasoning_content", "name", "arguments", "partial_json")))
        tally->written += strlen(text);
}

/* `key` is the one that `value`, or the array around it, stands under. */
static void read_value(struct tally *tally, const char *key, json_t *value, int depth)
{
    const char *inner_key;
    json_t *inner;

    if (json_is_string(value))
        read_text(tally, key, json_string_value(value));
    /* A tool's arguments are the model's own, whatever their keys. */
    if (json_is_object(value) && is_one_of(key, WORDS("arguments", "input", "args"))) {
        tally->written += json_dumpb(value, NULL, 0, JSON_COMPACT);
        return;
    }
    if (depth == DEPTH_MAX)
        return;
    if (!depth || (depth <= COUNTS_DEPTH_MAX && is_one_of(key, WORDS("usage", "usageMetadata"))))
        read_counts(tally, value);
    if (!tally->error && is_one_of(key, WORDS("", "choices", "response", "x_groq")) &&
        (*json_text_at(value, "error") || json_object_size(json_object_get(value, "error"))))
        tally->error = json_incref(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        read_value(tally, key, json_array_get(value, i), depth + 1);
    json_object_foreach (value, inner_key, inner)
        read_value(tally, inner_key, inner, depth + 1);
}

static void read_event(struct tally *tally, struct span bytes)
{
    json_t *event = json_text_parse(bytes);

    read_value(tally, "", event, 0);
    json_decref(event);
}

static void read_events(struct tally *tally, struct span bytes)
{
    struct span event;

    while (!framer_next(&tally->framer, &bytes, &event))
        read_event(tally, event);
}

void tally_feed(struct tally *tally, struct span bytes, bool last)
{
    read_events(tally, bytes);
    if (last) {
        read_events(tally, span_text("\n\n"));
        read_event(tally, buf_span(&tally->framer.stray));
    }
}

long tally_tokens(const struct tally *tally, size_t request_bytes)
{
    long written = (long)(tally->written / TALLY_BYTES_PER_TOKEN);

    /* Anthropic opens with a count of 1, which is all that a cancelled reply ever gets. */
    return (tally->prompt_tokens ? tally->prompt_tokens
                                 : (long)(request_bytes / TALLY_BYTES_PER_TOKEN)) +
           (tally->reply_tokens > 1 ? tally->reply_tokens : MAX(tally->reply_tokens, written));
}
