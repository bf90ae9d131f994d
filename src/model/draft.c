#include "model/draft.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

void draft_clear(struct draft *draft)
{
    think_clear(&draft->text);
    for (size_t i = 0; i < draft->call_count; i++) {
        buf_free(&draft->calls[i].id);
        buf_free(&draft->calls[i].name);
        buf_free(&draft->calls[i].arguments);
    }
    buf_free(&draft->reasoning);
    buf_free(&draft->signature);
    buf_free(&draft->block_text);
    json_decref(draft->carried);
    free(draft->reply.calls);
    *draft = (struct draft){0};
}

static bool has_room(struct draft *draft, size_t more)
{
    draft->size += more;
    draft->too_large |= draft->size > DRAFT_SIZE_MAX;
    return !draft->too_large;
}

void draft_add_text(struct draft *draft, const char *text)
{
    if (has_room(draft, strlen(text)))
        think_feed(&draft->text, text);
}

void draft_append(struct draft *draft, struct buf *to, const char *text)
{
    if (has_room(draft, strlen(text)))
        buf_put_text(to, text);
}

struct draft_call *draft_add_call(struct draft *draft, long index)
{
    if (draft->call_count < DRAFT_CALLS_MAX)
        draft->calls[draft->call_count++].index = index;
    else
        draft->too_large = true;
    return &draft->calls[draft->call_count - 1];
}

struct draft_call *draft_find_call(struct draft *draft, long index)
{
    for (size_t i = draft->call_count; i-- > 0;) {
        if (draft->calls[i].index == index)
            return &draft->calls[i];
    }
    return NULL;
}

static bool is_whole_object(struct span text)
{
    json_t *value = text.len && text.data[text.len - 1] == '}' ? json_text_parse(text) : NULL;
    bool is_whole = json_is_object(value);

    json_decref(value);
    return is_whole;
}

bool draft_call_is_whole(const struct draft_call *call)
{
    return is_whole_object(buf_span(&call->arguments));
}

/* Some servers open with "{}", end with it, or send the whole again after its pieces. */
static void add_piece(struct draft *draft, struct draft_call *call, const char *piece)
{
    if (!*piece)
        return;
    if (*piece == '{' && draft_call_is_whole(call)) {
        if (strcmp(piece, "{}") == 0)
            return;
        call->arguments.len = call->last_piece = 0;
    }
    call->piece_before = call->last_piece;
    call->last_piece = call->arguments.len;
    draft_append(draft, &call->arguments, piece);
}

void draft_add_arguments(struct draft *draft, struct draft_call *call, const json_t *arguments)
{
    if (json_is_string(arguments)) {
        add_piece(draft, call, json_string_value(arguments));
    } else if (arguments && !json_is_null(arguments)) {
        char *text = json_text_dump(arguments);
        call->arguments.len = call->last_piece = call->piece_before = 0;
        draft_append(draft, &call->arguments, text);
        free(text);
    }
}

void draft_carry(struct draft *draft, const char *key, json_t *value)
{
    if (!has_room(draft, json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY))) {
        json_decref(value);
        return;
    }
    if (!draft->carried)
        draft->carried = json_object();
    if (!json_object_get(draft->carried, key))
        json_object_set_new(draft->carried, key, json_array());
    json_array_append_new(json_object_get(draft->carried, key), value);
}

void draft_carry_reasoning(struct draft *draft, const char *key)
{
    if (!draft->call_count || !draft->reasoning.len || draft->too_large)
        return;
    draft->size -= draft->reasoning.len;
    draft_carry(draft, key, json_string(buf_text(&draft->reasoning)));
    draft->reasoning.len = 0;
}

static char *lend(struct buf *text)
{
    buf_text(text);
    return (char *)text->data;
}

/* Some servers send all the arguments so far in each piece. Only the end tells that from nesting.
 */
static void drop_earlier_copies(struct draft_call *call)
{
    struct span all = buf_span(&call->arguments), last = span_skip(all, call->last_piece);
    struct span before = span_skip(span_head(all, call->last_piece), call->piece_before);

    if (before.len && span_equal(span_head(last, before.len), before) && is_whole_object(last) &&
        !is_whole_object(all))
        buf_consume(&call->arguments, call->last_piece);
}

/* Some send one call under several numbers as it grows, and it must not run twice. */
static bool comes_again(const struct draft *draft, const struct draft_call *call)
{
    for (const struct draft_call *later = call + 1; later < draft->calls + draft->call_count;
         later++) {
        if (call->id.len && span_equal(buf_span(&call->id), buf_span(&later->id)) &&
            span_equal(buf_span(&call->name), buf_span(&later->name)) &&
            (!call->arguments.len ||
             span_equal(buf_span(&call->arguments),
                        span_head(buf_span(&later->arguments), call->arguments.len))))
            return true;
    }
    return false;
}

static void finish_calls(struct draft *draft, uint32_t id_seed)
{
    struct model_reply *reply = &draft->reply;

    reply->calls = xcalloc(draft->call_count, sizeof *reply->calls);
    for (size_t i = 0; i < draft->call_count; i++) {
        struct draft_call *call = &draft->calls[i];
        drop_earlier_copies(call);
        if (comes_again(draft, call))
            call->id.len = call->name.len = 0;
        /* It could not be run, and servers refuse it as history. */
        if (!call->name.len)
            continue;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (span_equal(buf_span(&call->id), buf_span(&draft->calls[earlier].id)))
                call->id.len = 0;
        }
        /* Nine letters and digits, which is all that Mistral's templates accept. */
        if (!call->id.len)
            buf_printf(&call->id, "c%08x", (unsigned)(id_seed + i));
        if (!text_trim(buf_span(&call->arguments)).len)
            buf_put_text(&call->arguments, "{}");
        reply->calls[reply->call_count++] =
            (struct model_call){lend(&call->id), lend(&call->name), lend(&call->arguments)};
    }
    if (reply->call_count) {
        reply->finish = MODEL_WANTS_TOOLS;
        reply->carried = draft->carried;
    }
}

const struct model_reply *draft_finish(struct draft *draft, uint32_t id_seed)
{
    think_finish(&draft->text, draft->finish == MODEL_TRUNCATED);
    draft->reply = (struct model_reply){
        .text = lend(&draft->text.answer) + draft->text.answer_from,
        .finish = draft->finish,
        .prompt_tokens = draft->prompt_tokens,
        .reply_tokens = draft->reply_tokens,
    };
    if (draft->call_count && draft->finish == MODEL_FINISHED)
        finish_calls(draft, id_seed);
    return &draft->reply;
}
