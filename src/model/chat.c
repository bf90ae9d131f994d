/* A streamed chat: model_chat. */
#include <sodium.h>

#include "model/decoder.h"
#include "model/model_job.h"

struct chat {
    struct model_job job;
    struct model_chat_events events;
    struct conversation conversation;
    struct chat_order order;
    struct decoder *decoder;
    bool showed_text;
};

static void prepare(struct chat *chat)
{
    enum provider provider = chat->job.endpoint.provider;

    chat->order.quirks = *model_job_quirks(&chat->job);
    decoder_free(chat->decoder);
    chat->decoder = decoder_new(provider, randombytes_random());
    model_job_set_body(&chat->job, dialect_of(provider)->write_chat(&chat->order));
}

static void judge(struct chat *chat, enum decoder_state state, struct failure *failure)
{
    const struct model_endpoint *endpoint = &chat->job.endpoint;

    if (state == DECODER_SERVER_ERROR)
        failure_from_event(failure, endpoint, chat->job.name, decoder_error(chat->decoder));
    else if (state == DECODER_FOREIGN)
        failure_foreign(failure, endpoint);
    else if (state == DECODER_CUT)
        failure_set(failure, endpoint, ERR_OFFLINE, REMEDY_WAIT,
                    "cut off its answer; try again, or look at its log");
    else if (state == DECODER_TOO_LARGE)
        failure_set(failure, endpoint, ERR_LIMIT, REMEDY_NONE,
                    "sent a reply past %d MiB or %d tool calls; limit it with --num-predict",
                    DRAFT_SIZE_MAX >> 20, DRAFT_CALLS_MAX);
}

static bool read_reply(struct model_job *job, struct fetch_news *news, struct failure *failure)
{
    struct chat *chat = (struct chat *)job;
    enum decoder_state state = decoder_feed(chat->decoder, buf_span(&news->body), news->finished);
    const char *piece = decoder_take_text(chat->decoder);

    news->body.len = 0;
    if (news->failure.err && state != DECODER_DONE && state != DECODER_SERVER_ERROR)
        *failure = news->failure;
    else
        judge(chat, state, failure);
    if (*piece && chat->events.text) {
        chat->showed_text = true;
        chat->events.text(job->context, piece);
    }
    return state != DECODER_READING;
}

/* The context of a server that is not Ollama is only a guess, until it complains. */
static bool shorten(struct chat *chat)
{
    size_t tokens = conversation_tokens(&chat->conversation);

    conversation_fit(&chat->conversation, tokens / 2);
    return conversation_tokens(&chat->conversation) < tokens;
}

/* False if the request had that change already. */
static bool adapt(struct chat *chat, enum remedy remedy)
{
    struct quirks *quirks = model_job_quirks(&chat->job);
    bool is_openai = chat->job.endpoint.provider == PROVIDER_OPENAI;

    switch (remedy) {
    case REMEDY_SHORTEN:
        return shorten(chat);
    case REMEDY_LIMIT_FIELD:
        if (chat->order.other_limit_field)
            return false;
        chat->order.other_limit_field = true;
        return is_openai;
    case REMEDY_NO_REASONING:
        quirks->no_reasoning = true;
        return is_openai && !chat->order.quirks.no_reasoning;
    case REMEDY_NO_USAGE_OPTION:
        quirks->no_usage_option = true;
        return is_openai && !chat->order.quirks.no_usage_option;
    case REMEDY_NO_NULL_CONTENT:
        quirks->no_null_content = true;
        return is_openai && !chat->order.quirks.no_null_content;
    case REMEDY_NO_OLD_THINKING:
        return conversation_mark_edited(&chat->conversation);
    default:
        return true;
    }
}

static bool try_again(struct model_job *job, const struct failure *failure, int64_t delay)
{
    struct chat *chat = (struct chat *)job;

    if (chat->showed_text || !adapt(chat, failure->remedy))
        return false;
    prepare(chat);
    if (failure->remedy == REMEDY_WAIT && chat->events.retrying)
        chat->events.retrying(job->context, &failure->why, delay);
    return true;
}

static void finish(struct model_job *job, struct failure *failure)
{
    struct chat *chat = (struct chat *)job;

    chat->events.done(job->context, failure->err, &failure->why,
                      failure->err ? NULL : decoder_reply(chat->decoder));
}

static void release(struct model_job *job)
{
    struct chat *chat = (struct chat *)job;

    decoder_free(chat->decoder);
    conversation_clear(&chat->conversation);
    json_decref(chat->order.tools);
}

static bool fit(const struct model_endpoint *endpoint, const struct model_request *request)
{
    size_t context = (size_t)endpoint->context_tokens, for_reply = context / 4;

    if (endpoint->reply_tokens)
        for_reply = MIN(for_reply, (size_t)endpoint->reply_tokens);
    size_t taken = for_reply + conversation_tool_tokens(request->tools, request->tool_count);
    return taken < context && conversation_fit(request->conversation, context - taken);
}

struct model_job *model_chat(struct model *model, const struct model_request *request,
                             const struct model_chat_events *events, void *context)
{
    static const struct model_job_kind kind = {
        .read = read_reply, .again = try_again, .finish = finish, .release = release};
    struct chat *chat = model_job_new(model, &kind, sizeof *chat, request->name, context);
    struct model_job *job = &chat->job;

    chat->events = *events;
    job->is_chat = true;
    if (!job->name)
        return model_job_end_soon(job, ERR_MISSING, "was given no model; name one with --model");
    if (!fit(&job->endpoint, request))
        return model_job_end_soon(job, ERR_LIMIT,
                                  "has too small a context for the system prompt; raise --num-ctx");
    conversation_copy(&chat->conversation, request->conversation);
    chat->order = (struct chat_order){
        .endpoint = &job->endpoint,
        .name = job->name,
        .conversation = &chat->conversation,
        .tools = dialect_tools(request->tools, request->tool_count),
    };
    prepare(chat);
    return model_job_send(job, dialect_of(job->endpoint.provider)->chat_path);
}
