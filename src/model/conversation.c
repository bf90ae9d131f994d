#include "model/conversation.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/json_text.h"

#define TURN_TOKENS 6 /* what a chat template adds around each turn or call */
#define TOOL_TOKENS 24
#define CUT_MARK "\n[… cut to fit the model's context …]\n"
#define CUT_KEEP_MIN 128 /* bytes that a cut leaves */

static char *clean_copy(const char *text)
{
    return json_text_repair(span_text(text ? text : ""));
}

static void free_turn(struct turn *turn)
{
    for (size_t i = 0; i < turn->call_count; i++) {
        free(turn->calls[i].id);
        free(turn->calls[i].name);
        free(turn->calls[i].arguments);
    }
    free(turn->calls);
    free(turn->text);
    json_decref(turn->carried);
}

static void drop_turns(struct conversation *conversation, size_t first, size_t end)
{
    struct turn *turns = conversation->turns;

    for (size_t i = first; i < end; i++)
        free_turn(&turns[i]);
    for (size_t i = end; i < conversation->count; i++)
        turns[first + i - end] = turns[i];
    conversation->count -= end - first;
}

void conversation_clear(struct conversation *conversation)
{
    drop_turns(conversation, 0, conversation->count);
    free(conversation->turns);
    free(conversation->system);
    *conversation = (struct conversation){0};
}

/* Adds a turn like `shape`, with its own copies of the text and the calls. */
static void add_turn(struct conversation *conversation, struct turn shape, const char *text,
                     const struct model_call *calls)
{
    shape.text = clean_copy(text);
    shape.calls = shape.call_count ? xcalloc(shape.call_count, sizeof *calls) : NULL;
    for (size_t i = 0; i < shape.call_count; i++) {
        shape.calls[i].id = clean_copy(calls[i].id);
        shape.calls[i].name = clean_copy(calls[i].name);
        shape.calls[i].arguments = clean_copy(shape.role == TURN_RESULT ? "" : calls[i].arguments);
    }
    json_incref(shape.carried);
    conversation->turns = xreallocarray(conversation->turns, conversation->count + 1, sizeof shape);
    conversation->turns[conversation->count++] = shape;
}

void conversation_copy(struct conversation *to, const struct conversation *from)
{
    *to = (struct conversation){0};
    conversation_set_system(to, from->system);
    for (size_t i = 0; i < from->count; i++)
        add_turn(to, from->turns[i], from->turns[i].text, from->turns[i].calls);
}

void conversation_set_system(struct conversation *conversation, const char *text)
{
    char *copy = text && *text ? clean_copy(text) : NULL;

    free(conversation->system);
    conversation->system = copy;
}

void conversation_add_user(struct conversation *conversation, const char *text)
{
    add_turn(conversation, (struct turn){.role = TURN_USER}, text, NULL);
}

void conversation_add_task(struct conversation *conversation, const char *text)
{
    for (size_t i = 0; i < conversation->count; i++)
        conversation->turns[i].is_task = false;
    add_turn(conversation, (struct turn){.role = TURN_USER, .is_task = true}, text, NULL);
}

void conversation_add_assistant(struct conversation *conversation, const char *text)
{
    add_turn(conversation, (struct turn){.role = TURN_ASSISTANT}, text, NULL);
}

void conversation_add_reply(struct conversation *conversation, const struct model_reply *reply)
{
    struct turn shape = {TURN_ASSISTANT, .call_count = reply->call_count,
                         .carried = reply->carried};

    add_turn(conversation, shape, reply->text, reply->calls);
}

void conversation_add_result(struct conversation *conversation, const struct model_call *call,
                             const char *text, bool failed)
{
    struct turn shape = {TURN_RESULT, .call_count = 1, .failed = failed};

    add_turn(conversation, shape, text, call);
}

bool conversation_mark_edited(struct conversation *conversation)
{
    bool matters = false;

    for (size_t i = 0; i < conversation->count; i++) {
        matters |= conversation->turns[i].carried && !conversation->turns[i].follows_edit;
        conversation->turns[i].follows_edit = true;
    }
    return matters;
}

size_t conversation_text_tokens(const char *text)
{
    size_t quarters = 0;

    /* Tokenizers take words in large pieces, digits one by one, and other scripts in small ones. */
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++) {
        if (*at >= 0x80)
            quarters += 2;
        else if (islower(*at) || *at == ' ')
            quarters += 1;
        else
            quarters += isdigit(*at) ? 4 : 3;
    }
    return (quarters + 3) / 4;
}

size_t conversation_tool_tokens(const struct model_tool *tools, size_t count)
{
    size_t tokens = 0;

    for (size_t i = 0; i < count; i++) {
        tokens += TOOL_TOKENS + conversation_text_tokens(tools[i].name) +
                  conversation_text_tokens(tools[i].description) +
                  conversation_text_tokens(tools[i].schema);
    }
    return tokens;
}

static size_t turn_tokens(const struct turn *turn)
{
    size_t tokens = TURN_TOKENS + conversation_text_tokens(turn->text);

    for (size_t i = 0; i < turn->call_count; i++) {
        tokens += TURN_TOKENS + conversation_text_tokens(turn->calls[i].name) +
                  conversation_text_tokens(turn->calls[i].arguments);
    }
    return tokens;
}

size_t conversation_tokens(const struct conversation *conversation)
{
    size_t tokens = TURN_TOKENS + conversation_text_tokens(conversation->system);

    for (size_t i = 0; i < conversation->count; i++)
        tokens += turn_tokens(&conversation->turns[i]);
    return tokens;
}

static void drop_old_turns(struct conversation *conversation, size_t budget)
{
    size_t tokens = conversation_tokens(conversation), first = 0;

    while (tokens > budget && first < conversation->count) {
        const struct turn *turns = conversation->turns;
        size_t end = first + 1, cost = turn_tokens(&turns[first]);
        while (end < conversation->count && turns[end].role == TURN_RESULT)
            cost += turn_tokens(&turns[end++]);
        if (turns[first].is_task || end == conversation->count) {
            first = end;
        } else {
            drop_turns(conversation, first, end);
            tokens -= cost;
        }
    }
}

/* Leaves about `keep` bytes, half from each end. */
static void cut_middle(char **text, size_t keep)
{
    struct span whole = span_text(*text);
    size_t head = utf8_prefix(whole, keep / 2).len;
    size_t tail = utf8_prefix(whole, whole.len - keep / 2).len;
    char *cut = xasprintf("%.*s" CUT_MARK "%s", (int)head, *text, *text + tail);

    free(*text);
    *text = cut;
}

/* False if nothing is long enough to gain from a cut. */
static bool shorten_longest(struct conversation *conversation, size_t excess)
{
    size_t margin = sizeof CUT_MARK + 8, len = CUT_KEEP_MIN + margin;
    char **longest = NULL;

    for (size_t i = 0; i < conversation->count; i++) {
        struct turn *turn = &conversation->turns[i];
        for (size_t part = 0; part <= turn->call_count; part++) {
            /* Arguments that are cut are no longer JSON, and so go out as {}. */
            char **text = part ? &turn->calls[part - 1].arguments : &turn->text;
            if (*text && strlen(*text) > len) {
                longest = text;
                len = strlen(*text);
            }
        }
    }
    if (!longest)
        return false;
    /* At most half at a time, so that several long texts share the loss. */
    size_t cut = MIN(excess * len / MAX(conversation_text_tokens(*longest), 1), len / 2) + margin;
    cut_middle(longest, len > cut + CUT_KEEP_MIN ? len - cut : CUT_KEEP_MIN);
    return true;
}

bool conversation_fit(struct conversation *conversation, size_t budget)
{
    size_t tokens;

    if (conversation_tokens(conversation) > budget)
        conversation_mark_edited(conversation);
    drop_old_turns(conversation, budget);
    while ((tokens = conversation_tokens(conversation)) > budget) {
        if (!shorten_longest(conversation, tokens - budget))
            return false;
    }
    return true;
}
