/* The judge's verdict, budget and memory, and small tools for marked text. */
#include "gate/judge.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define LOOKUP_EFFORT 4
#define STEP_EFFORT 1024

static void put_readable(struct buf *out, char c)
{
    if (strchr(UNCERTAIN NUMBER, c))
        buf_put_text(out, "…");
    else if (c == *WORKDIR)
        buf_put_u8(out, '.');
    else if (c == *HOMEDIR)
        buf_put_u8(out, '~');
    else if (c != *GLOB)
        buf_put_u8(out, c == *BREAK ? ' ' : (uint8_t)c);
}

void judge_hold(struct judge *j, const char *format, ...)
{
    struct buf readable = {0};

    if (j->verdict->confirm)
        return;
    char *marked = FORMAT_ARGUMENTS(format);
    for (const char *c = marked; *c; c++)
        put_readable(&readable, *c);

    char *clean = text_clean_line(buf_span(&readable));
    size_t len = utf8_prefix(span_text(clean), sizeof j->verdict->reason - 1).len;
    *j->verdict = (struct gate_verdict){.confirm = true};
    memcpy(j->verdict->reason, clean, len);
    free(clean);
    free(marked);
    buf_free(&readable);
}

bool judge_spend(struct judge *j, size_t effort)
{
    j->effort += effort;
    if (j->effort + j->arena.used > JUDGE_EFFORT_MAX)
        judge_hold(j, "is too involved to judge");
    return !j->verdict->confirm;
}

bool judge_descend(struct judge *j)
{
    if (j->depth >= JUDGE_DEPTH_MAX)
        judge_hold(j, "nests too deeply to judge");
    if (!judge_spend(j, STEP_EFFORT))
        return false;
    j->depth++;
    return true;
}

void judge_bind(struct judge *j, const struct binding **list, const char *name, const char *value)
{
    struct binding *binding = arena_alloc(&j->arena, sizeof *binding);

    *binding = (struct binding){name, value, *list};
    *list = binding;
}

const char *judge_lookup(struct judge *j, const struct binding *list, const char *name)
{
    for (; list && judge_spend(j, LOOKUP_EFFORT); list = list->next)
        if (strcmp(list->name, name) == 0)
            return list->value;
    return NULL;
}

void judge_set(struct judge *j, const char *variable, const char *value)
{
    judge_bind(j, &j->variables, variable, value);
}

const char *judge_get(struct judge *j, const char *variable)
{
    static const struct {
        const char *names, *value;
    } usual[] = {
        {"PWD", WORKDIR},
        {"HOME", HOMEDIR},
        {"TMPDIR", "/tmp"},
        {"IFS", " \t\n"},
        {"HISTFILE", HOMEDIR "/.bash_history"},
        {"! ? # RANDOM UID EUID SECONDS LINENO", NUMBER},
        {"$ PPID BASHPID", "0" NUMBER}, /* kill tells these by the zero */
    };
    const char *value = judge_lookup(j, j->variables, variable);

    for (size_t i = 0; !value && i < COUNT(usual); i++)
        if (text_in(variable, usual[i].names))
            value = usual[i].value;
    return value ? value : UNKNOWN;
}

static bool matches(const char *text, const char *pattern, const char *end)
{
    const char *after_star = NULL, *retry = NULL;

    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (pattern < end && *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

bool text_in(const char *text, const char *list)
{
    while (*list) {
        const char *end = list;
        while (*end && *end != ' ' && *end != '|')
            end++;
        if (end > list && matches(text, list, end))
            return true;
        list = end + (*end != '\0');
    }
    return false;
}

bool text_has(const char *text, const char *marks)
{
    return text && strpbrk(text, marks);
}

const char *text_replace(struct judge *j, const char *text, const char *old, const char *new)
{
    struct buf out = {0};
    size_t new_len = strlen(new);

    for (const char *hit; *old && (hit = strstr(text, old)) && judge_spend(j, new_len);) {
        buf_put(&out, text, (size_t)(hit - text));
        buf_put_text(&out, new);
        text = hit + strlen(old);
    }
    buf_put_text(&out, text);
    return arena_take(&j->arena, &out);
}

const char *text_derived(const char *text)
{
    return text_has(text, FETCHED) ? FETCHED : MANY;
}

void phrase_add(struct judge *j, struct phrase *words, const char *word)
{
    if (words->count >= words->room) {
        words->room = words->count * 2 + 8;
        const char **grown = arena_alloc(&j->arena, words->room * sizeof *grown);
        if (words->count)
            memcpy(grown, words->at, words->count * sizeof *grown);
        words->at = grown;
    }
    words->at[words->count++] = word;
}

struct phrase phrase_from(struct phrase words, size_t first)
{
    if (first >= words.count)
        return (struct phrase){0};
    return (struct phrase){words.at + first, words.count - first, 0};
}

const char *phrase_nth(struct phrase words, size_t index)
{
    return index < words.count ? words.at[index] : "";
}

const char *phrase_join(struct judge *j, struct phrase words, const char *separator)
{
    struct buf out = {0};

    for (size_t i = 0; i < words.count && judge_spend(j, strlen(words.at[i])); i++) {
        buf_put_text(&out, i ? separator : "");
        buf_put_text(&out, words.at[i]);
    }
    return arena_take(&j->arena, &out);
}

void phrase_split(struct judge *j, struct phrase *words, const char *text, const char *separators)
{
    while (*(text += strspn(text, separators)) && judge_spend(j, 1)) {
        size_t len = strcspn(text, separators);
        phrase_add(j, words, arena_text(&j->arena, text, len));
        text += len;
    }
}
