#include "model/decoder.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/dialect.h"
#include "model/framer.h"

struct decoder {
    const struct dialect *dialect;
    enum decoder_state state;
    struct framer framer;
    struct draft draft;
    json_t *error;
    size_t taken;
    bool saw_event, saw_own_event;
    uint32_t id_seed;
};

struct decoder *decoder_new(enum provider provider, uint32_t id_seed)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);

    decoder->dialect = dialect_of(provider);
    decoder->framer.is_sse = decoder->dialect->is_sse;
    decoder->id_seed = id_seed;
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    framer_clear(&decoder->framer);
    draft_clear(&decoder->draft);
    json_decref(decoder->error);
    free(decoder);
}

static bool has_error(const json_t *holder)
{
    return *json_text_at(holder, "error") || json_object_size(json_object_get(holder, "error"));
}

/* The object in the event whose "error" says what went wrong, if there is one. */
static json_t *find_error(json_t *event)
{
    json_t *places[] = {
        event,
        json_object_get(event, "x_groq"),
        json_array_get(json_object_get(event, "choices"), 0),
    };

    for (size_t i = 0; i < COUNT(places); i++) {
        if (has_error(places[i]))
            return places[i];
    }
    return NULL;
}

static enum decoder_state read_event(struct decoder *decoder, struct span bytes)
{
    decoder->saw_event = true;
    if (span_equal(bytes, span_text("[DONE]")))
        return decoder->saw_own_event ? DECODER_DONE : DECODER_FOREIGN;

    /* A keep-alive such as `data: ping` or `data: null`. */
    if (decoder->dialect->is_sse && !span_starts(bytes, "{") && !span_starts(bytes, "["))
        return DECODER_READING;

    json_t *event = json_text_parse(bytes);
    if (!event)
        return DECODER_FOREIGN;
    decoder->error = json_incref(find_error(event));
    if (!decoder->error)
        decoder->saw_own_event |= decoder->dialect->read_event(&decoder->draft, event);
    json_decref(event);

    if (decoder->error)
        return DECODER_SERVER_ERROR;
    if (decoder->draft.too_large)
        return DECODER_TOO_LARGE;
    return decoder->draft.ended ? DECODER_DONE : DECODER_READING;
}

static enum decoder_state read_bytes(struct decoder *decoder, struct span bytes)
{
    enum decoder_state state = DECODER_READING;

    while (state == DECODER_READING) {
        struct span event;
        enum err err = framer_next(&decoder->framer, &bytes, &event);
        if (err)
            return err == ERR_LIMIT ? DECODER_TOO_LARGE : DECODER_READING;
        state = read_event(decoder, event);
    }
    return state;
}

static enum decoder_state read_end(struct decoder *decoder)
{
    enum decoder_state state = read_bytes(decoder, span_text("\n\n"));
    struct span stray = text_trim(buf_span(&decoder->framer.stray));

    if (state == DECODER_READING && !decoder->saw_event && stray.len)
        state = read_event(decoder, stray);
    if (state != DECODER_READING && state != DECODER_FOREIGN)
        return state;
    if (decoder->draft.has_finish)
        return DECODER_DONE;
    /* Half an event after good ones is a cut, not a stranger's format. */
    return decoder->saw_own_event || !decoder->saw_event ? DECODER_CUT : DECODER_FOREIGN;
}

enum decoder_state decoder_feed(struct decoder *decoder, struct span bytes, bool last)
{
    if (decoder->state != DECODER_READING)
        return decoder->state;
    decoder->state = read_bytes(decoder, bytes);
    if (decoder->state == DECODER_READING && last)
        decoder->state = read_end(decoder);
    if (decoder->state == DECODER_DONE)
        draft_finish(&decoder->draft, decoder->id_seed);
    return decoder->state;
}

const char *decoder_take_text(struct decoder *decoder)
{
    struct think *text = &decoder->draft.text;
    size_t from = MAX(decoder->taken, text->answer_from);

    decoder->taken = text->answer.len;
    return buf_text(&text->answer) + from;
}

const struct model_reply *decoder_reply(const struct decoder *decoder)
{
    return &decoder->draft.reply;
}

const struct json_t *decoder_error(const struct decoder *decoder)
{
    return decoder->error;
}
