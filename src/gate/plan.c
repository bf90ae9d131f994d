#include "gate/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "gate/syntax.h"

/* Fences within a block are weighed by parsing it, so their number is bounded. */
#define INNER_FENCES_MAX 64

/* In rising order of preference. */
enum language {
    LANGUAGE_OTHER,
    LANGUAGE_UNTAGGED,
    LANGUAGE_TRANSCRIPT,
    LANGUAGE_SHELL,
};

struct fence {
    size_t indent, len;
    size_t lead; /* bytes of prose before it on its line */
    uint8_t mark;
    struct span tag;
};

struct block {
    enum language language;
    struct span source; /* fences included */
    struct buf body;
    bool closed;
};

static size_t run_of(struct span text, const char *bytes)
{
    size_t len = 0;

    while (len < text.len && text.data[len] && strchr(bytes, text.data[len]))
        len++;
    return len;
}

static void put_line(struct buf *out, struct span line)
{
    buf_put_span(out, line);
    buf_put_u8(out, '\n');
}

static const uint8_t *find_ticks(struct span text)
{
    return text.len ? memmem(text.data, text.len, "```", 3) : NULL;
}

/* A fence that comes after `indent` bytes of the line. */
static bool fence_at(struct span line, size_t indent, struct fence *fence)
{
    line = span_skip(line, indent);
    size_t len = MAX(run_of(line, "`"), run_of(line, "~"));
    if (len < 3 || !line.data)
        return false;
    *fence = (struct fence){indent, len, 0, line.data[0], text_trim(span_skip(line, len))};
    return !fence->tag.len || !memchr(fence->tag.data, '`', fence->tag.len);
}

/* Also after a list marker, and at the end of a sentence if it has a tag. */
static bool opens_block(struct span line, struct fence *fence)
{
    const uint8_t *tick = find_ticks(line);

    if (fence_at(line, run_of(line, " \t-*+.)0123456789"), fence))
        return true;
    if (!tick || !fence_at(line, (size_t)(tick - line.data), fence) || !fence->tag.len)
        return false;
    fence->lead = fence->indent;
    fence->indent = 0;
    return tick + fence->len == fence->tag.data &&
           run_of(fence->tag, "abcdefghijklmnopqrstuvwxyz") == fence->tag.len;
}

static enum language language_of(struct span tag)
{
    static const struct {
        const char *tag;
        enum language language;
    } tags[] = {
        {"sh", LANGUAGE_SHELL},
        {"bash", LANGUAGE_SHELL},
        {"zsh", LANGUAGE_SHELL},
        {"ksh", LANGUAGE_SHELL},
        {"dash", LANGUAGE_SHELL},
        {"shell", LANGUAGE_SHELL},
        {"shellscript", LANGUAGE_SHELL},
        {"shell-script", LANGUAGE_SHELL},
        {"console", LANGUAGE_TRANSCRIPT},
        {"terminal", LANGUAGE_TRANSCRIPT},
        {"shell-session", LANGUAGE_TRANSCRIPT},
        {"shellsession", LANGUAGE_TRANSCRIPT},
        {"sh-session", LANGUAGE_TRANSCRIPT},
    };
    size_t len = 0;

    if (!tag.len)
        return LANGUAGE_UNTAGGED;
    tag = span_skip(tag, run_of(tag, "{."));
    while (len < tag.len && (isalnum(tag.data[len]) || tag.data[len] == '-'))
        len++;
    for (size_t i = 0; len && i < COUNT(tags); i++)
        if (strlen(tags[i].tag) == len && !strncasecmp(tags[i].tag, (const char *)tag.data, len))
            return tags[i].language;
    return LANGUAGE_OTHER;
}

static enum err parse(struct buf *script, size_t *commands, struct why *why)
{
    struct arena arena = {0};
    struct syntax_script parsed;
    enum err err = syntax_parse(&arena, buf_text(script), &parsed, why);

    if (commands)
        *commands = parsed.commands;
    arena_free(&arena);
    return err;
}

static bool is_incomplete(struct buf *script)
{
    return script->len <= PLAN_BYTES_MAX && parse(script, NULL, NULL) == ERR_INCOMPLETE;
}

static bool has_prompt(struct span body)
{
    while (body.len) {
        struct span line = text_trim(span_take(&body, '\n'));
        if (line.len && line.data[0] != '#')
            return span_starts(line, "$ ");
    }
    return false;
}

/* Keeps what was typed at a prompt, with the lines that complete it, and drops the output. */
static void strip_transcript(struct buf *body)
{
    struct buf typed = {0}, command = {0};
    bool open = false, prompted = false;

    for (struct span rest = buf_span(body); rest.len && typed.len <= PLAN_BYTES_MAX;) {
        struct span line = span_take(&rest, '\n');
        if (!open) {
            line = span_skip(line, run_of(line, " \t"));
            if (!span_starts(line, "$ "))
                continue;
            line = span_skip(line, 2);
            prompted = span_starts(rest, ">");
            command.len = 0;
        } else if (prompted && span_starts(line, ">")) {
            line = span_skip(line, span_starts(line, "> ") ? 2 : 1);
        }
        put_line(&command, line);
        put_line(&typed, line);
        open = is_incomplete(&command);
    }
    buf_free(&command);
    buf_free(body);
    *body = typed;
}

static bool closes_block(struct span line, const struct fence *opening)
{
    struct fence fence;

    return fence_at(line, run_of(line, " \t"), &fence) && fence.mark == opening->mark &&
           fence.len >= opening->len && !fence.tag.len;
}

static struct span unindent(struct span line, const struct fence *opening)
{
    return span_skip(line, MIN(opening->indent, run_of(line, " \t")));
}

/* Reads from just past the opening fence. A fence inside a here-document or a quote does not close
 * the block, provided that a later one closes it as whole shell. */
static void read_block(struct span *rest, const struct fence *opening, struct block *block,
                       int *fences_left)
{
    size_t first_len = 0;

    for (struct span ahead = *rest; ahead.len;) {
        struct span line = span_take(&ahead, '\n');
        /* Small models sometimes end the last command's line with the fence. */
        if (line.len > 3 && run_of(span_skip(line, line.len - 3), "`") == 3 &&
            !closes_block(line, opening) && !find_ticks(ahead)) {
            put_line(&block->body, unindent(span_head(line, line.len - 3), opening));
            line = span_skip(line, line.len - 3);
        }
        if (closes_block(line, opening)) {
            bool whole = block->language == LANGUAGE_OTHER || !is_incomplete(&block->body);
            if (whole || !block->closed) {
                *rest = ahead;
                first_len = block->body.len;
                block->closed = true;
            }
            if (whole || --*fences_left <= 0)
                break;
            if (!memmem(block->body.data, first_len, "<<", 2) &&
                block->language == LANGUAGE_UNTAGGED)
                break; /* likelier to be output with an apostrophe in it */
        }
        put_line(&block->body, unindent(line, opening));
    }
    if (block->closed)
        block->body.len = first_len;
    else
        *rest = SPAN_EMPTY;
}

/* Passes on the prose before the next block. False at the end of the reply. */
static bool next_block(struct span *rest, struct buf *prose, struct block *block, int *fences_left)
{
    while (rest->len) {
        struct span start = *rest, line = span_take(rest, '\n');
        struct fence fence;
        if (!opens_block(line, &fence)) {
            put_line(prose, line);
            continue;
        }
        if (fence.lead)
            put_line(prose, span_head(line, fence.lead));
        start = span_skip(start, fence.lead);
        *block = (struct block){.language = language_of(fence.tag)};
        read_block(rest, &fence, block, fences_left);
        block->source = span_head(start, start.len - rest->len);
        if (block->language == LANGUAGE_OTHER)
            return true;
        if (has_prompt(buf_span(&block->body))) {
            strip_transcript(&block->body);
            block->language = MAX(block->language, LANGUAGE_TRANSCRIPT);
        } else if (block->language == LANGUAGE_TRANSCRIPT) {
            block->language = LANGUAGE_UNTAGGED;
        }
        return true;
    }
    return false;
}

/* Takes the blocks of the `wanted` language, and says which is the best one present. Of untagged
 * blocks only the first counts, and not after another language's, since those tend to show output.
 * An exact repeat of the script so far is left out. */
static enum language gather(struct span reply, enum language wanted, struct buf *script,
                            struct buf *prose, bool *closed)
{
    enum language best = LANGUAGE_OTHER;
    int fences_left = INNER_FENCES_MAX;
    struct block block;

    *closed = true;
    script->len = prose->len = 0;
    for (bool first = true; next_block(&reply, prose, &block, &fences_left); first = false) {
        if (block.language == LANGUAGE_UNTAGGED && !first)
            block.language = LANGUAGE_OTHER;
        best = MAX(best, block.language);
        if (block.language != wanted) {
            buf_put_span(prose, block.source);
        } else {
            *closed &= block.closed;
            if (!span_equal(buf_span(script), buf_span(&block.body)))
                buf_put_span(script, buf_span(&block.body));
        }
        buf_free(&block.body);
    }
    return best;
}

static enum err check(struct buf *script, size_t *commands, struct why *why)
{
    struct why cause;

    /* The newline that ends the last line is ours. */
    if (script->len > PLAN_BYTES_MAX + 1)
        return fail_with(why, ERR_LIMIT,
                         "the plan is longer than the limit of %d bytes; ask for a smaller step",
                         PLAN_BYTES_MAX);
    if (syntax_has_controls(buf_span(script)) || !utf8_is_valid(buf_span(script)))
        return fail_with(why, ERR_MALFORMED,
                         "the plan holds control characters or broken text; ask again");
    if (parse(script, commands, &cause))
        return fail_with(why, ERR_MALFORMED, "the plan is not whole shell (%s); ask again",
                         cause.text);
    if (*commands > PLAN_COMMANDS_MAX)
        return fail_with(why, ERR_LIMIT,
                         "the plan has %zu commands, and the limit is %d; ask for a smaller step",
                         *commands, PLAN_COMMANDS_MAX);
    if (!*commands)
        return fail_with(why, ERR_MISSING, "the reply holds no shell commands; ask again");
    return ERR_OK;
}

enum err plan_from_reply(struct span reply, struct plan *plan, struct why *why)
{
    struct buf text = {0}, script = {0}, prose = {0};
    bool closed;
    enum err err;

    *plan = (struct plan){0};
    for (reply = text_skip_bom(reply); reply.len;) {
        struct span line = span_take(&reply, '\n');
        put_line(&text, span_head(line, line.len - (line.len && line.data[line.len - 1] == '\r')));
    }
    enum language best = gather(buf_span(&text), LANGUAGE_SHELL, &script, &prose, &closed);
    if (best == LANGUAGE_UNTAGGED || best == LANGUAGE_TRANSCRIPT)
        gather(buf_span(&text), best, &script, &prose, &closed);

    if (closed)
        err = check(&script, &plan->commands, why);
    else
        err = fail_with(why, ERR_MALFORMED,
                        "the reply was cut off inside its shell block; ask for a smaller step");
    if (!err)
        plan->script = buf_take_text(&script);

    struct buf trimmed = {0};
    buf_put_span(&trimmed, text_trim(buf_span(err == ERR_MISSING ? &text : &prose)));
    plan->prose = buf_take_text(&trimmed);
    buf_free(&text);
    buf_free(&script);
    buf_free(&prose);
    return err;
}

void plan_free(struct plan *plan)
{
    free(plan->script);
    free(plan->prose);
    *plan = (struct plan){0};
}
