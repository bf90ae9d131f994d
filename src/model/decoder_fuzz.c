/* The first byte picks the provider and how the stream is split, which must change nothing. */
#include <assert.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "model/decoder.h"
#include "model/dialect.h"
#include "model/failure.h"
#include "model/tally.h"

static enum decoder_state feed(struct decoder *decoder, struct span stream, size_t step)
{
    for (; stream.len; stream = span_skip(stream, step)) {
        decoder_feed(decoder, span_head(stream, step), false);
        assert(utf8_is_valid(span_text(decoder_take_text(decoder))));
    }
    return decoder_feed(decoder, SPAN_EMPTY, true);
}

static void check_same(const struct model_reply *a, const struct model_reply *b)
{
    assert(strcmp(a->text, b->text) == 0 && a->finish == b->finish);
    assert(a->call_count == b->call_count && !a->call_count == (a->finish != MODEL_WANTS_TOOLS));
    for (size_t i = 0; i < a->call_count; i++) {
        assert(*a->calls[i].id && *a->calls[i].name);
        assert(strcmp(a->calls[i].arguments, b->calls[i].arguments) == 0);
    }
}

static void check_can_be_sent_back(const struct model_endpoint *endpoint,
                                   const struct model_reply *reply)
{
    struct conversation conversation = {0};

    conversation_add_reply(&conversation, reply);
    for (size_t i = 0; i < reply->call_count; i++)
        conversation_add_result(&conversation, &reply->calls[i], "", false);
    struct chat_order order = {endpoint, "model", &conversation};
    json_t *body = dialect_of(endpoint->provider)->write_chat(&order);
    assert(json_array_size(json_object_get(body, "messages")));
    json_decref(body);
    conversation_clear(&conversation);
}

static long tokens_of(struct span stream, bool is_sse, size_t step)
{
    struct tally tally = {.framer.is_sse = is_sse};

    for (; stream.len; stream = span_skip(stream, step))
        tally_feed(&tally, span_head(stream, step), false);
    tally_feed(&tally, SPAN_EMPTY, true);

    long tokens = tally_tokens(&tally, 0);
    tally_clear(&tally);
    assert(tokens >= 0);
    return tokens;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct model_endpoint endpoint = {data[0] % 3, "http://host", "sk-0123456789abcdef"};
    struct span stream = span_of(data + 1, size - 1);
    struct decoder *whole = decoder_new(endpoint.provider, 1);
    struct decoder *split = decoder_new(endpoint.provider, 1);
    enum decoder_state state = feed(whole, stream, size);
    enum decoder_state split_state = feed(split, stream, data[0] / 3 % 16 + 1);
    struct failure failure;

    for (int is_sse = 0; is_sse < 2; is_sse++)
        assert(tokens_of(stream, is_sse, size) == tokens_of(stream, is_sse, data[0] / 3 % 16 + 1));
    assert(state != DECODER_READING && state == split_state);
    if (state == DECODER_DONE) {
        check_same(decoder_reply(whole), decoder_reply(split));
        check_can_be_sent_back(&endpoint, decoder_reply(whole));
    }
    if (state == DECODER_SERVER_ERROR)
        failure_from_event(&failure, &endpoint, "model", decoder_error(whole));
    else
        failure_from_answer(&failure, &endpoint, "model", 400, stream);
    assert(failure.err && !strstr(failure.why.text, endpoint.key));
    decoder_free(whole);
    decoder_free(split);
    return 0;
}
