#include "model/think.h"

#include <ctype.h>

static const struct {
    const char *opener, *closer;
} tags[] = {
    {"<think>", "</think>"},
    {"<thinking>", "</thinking>"},
};

void think_clear(struct think *think)
{
    buf_free(&think->answer);
    buf_free(&think->held);
}

static bool answer_began(const struct think *think)
{
    return think->answer.len > think->answer_from;
}

static void release_held(struct think *think)
{
    buf_put_span(&think->answer, buf_span(&think->held));
    think->held.len = 0;
}

/* A template that opens the tag for the model leaves only the closer. One that stands as a word of
 * a sentence, or in quotes, is being talked about. */
static bool may_be_bare_closer(const struct think *think)
{
    const uint8_t *text = think->answer.data;
    size_t len = think->answer.len;

    if (think->saw_tag || !len)
        return !think->saw_tag;
    if (text[len - 1] == ' ')
        return len > 1 && strchr(".!?\n", text[len - 2]);
    return !strchr("\"'(", text[len - 1]);
}

/* Acts on a held tag. False if the held bytes are not even the start of one. */
static bool match_tag(struct think *think)
{
    const char *held = buf_text(&think->held);
    bool may_match = false, may_close = may_be_bare_closer(think);

    for (size_t i = 0; i < COUNT(tags); i++) {
        if (strcmp(held, tags[i].opener) == 0) {
            think->closer = tags[i].closer;
            think->saw_tag = true;
            return true;
        }
        if (may_close && strcmp(held, tags[i].closer) == 0) {
            think->answer_from = think->answer.len;
            think->held.len = 0;
            think->saw_tag = true;
            return true;
        }
        may_match |= span_starts(span_text(tags[i].opener), held) ||
                     (may_close && span_starts(span_text(tags[i].closer), held));
    }
    return may_match;
}

static void feed_reasoning(struct think *think, uint8_t c)
{
    size_t len = strlen(think->closer);

    buf_put_u8(&think->held, c);
    if (think->held.len >= len &&
        span_starts(span_skip(buf_span(&think->held), think->held.len - len), think->closer)) {
        think->closer = NULL;
        think->held.len = 0;
    }
}

static void feed_answer(struct think *think, uint8_t c)
{
    if (think->held.len) {
        buf_put_u8(&think->held, c);
        if (match_tag(think))
            return;
        think->held.len--;
        release_held(think);
    }
    /* Counting backticks covers spans and fences alike, as both open with an odd number. */
    think->in_code ^= c == '`';
    if (c == '<' && !think->in_code)
        buf_put_u8(&think->held, c);
    else if (answer_began(think) || c >= 0x80 || !isspace(c))
        buf_put_u8(&think->answer, c);
}

void think_feed(struct think *think, const char *text)
{
    for (; *text; text++)
        (think->closer ? feed_reasoning : feed_answer)(think, (uint8_t)*text);
}

void think_finish(struct think *think, bool truncated)
{
    /* An opener in the middle of a finished answer, never closed, was only a mention. */
    if (!think->closer || (answer_began(think) && !truncated))
        release_held(think);
}
