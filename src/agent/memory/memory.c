#include "agent/memory/memory.h"

#include <math.h>
#include <stdlib.h>

#include "agent/memory/keywords.h"
#include "base/alloc.h"
#include "base/text.h"

#define QUERY_KEYWORDS_MAX 256
#define BM25_K 1.2F
#define BM25_B 0.75F
#define FUSION_OFFSET 10 /* of reciprocal rank fusion: how little first place beats second */

struct memory {
    struct memory_line lines[MEMORY_LINES_MAX]; /* a ring, by number */
    uint64_t first, end;
    size_t text_bytes;
};

struct memory *memory_new(void)
{
    return xcalloc(1, sizeof(struct memory));
}

static void forget_oldest(struct memory *memory)
{
    struct memory_line *line = &memory->lines[memory->first++ % MEMORY_LINES_MAX];

    memory->text_bytes -= strlen(line->text);
    free_wiped(line->text, strlen(line->text));
    free(line->name);
    free(line->keywords);
    free((float *)line->meaning.values);
}

void memory_forget(struct memory *memory)
{
    while (memory_count(memory))
        forget_oldest(memory);
}

void memory_free(struct memory *memory)
{
    if (memory)
        memory_forget(memory);
    free(memory);
}

size_t memory_count(const struct memory *memory)
{
    return (size_t)(memory->end - memory->first);
}

const struct memory_line *memory_at(const struct memory *memory, size_t index)
{
    return &memory->lines[(memory->first + index) % MEMORY_LINES_MAX];
}

static char *both_ends(const char *text)
{
    struct span all = span_text(text);

    if (all.len <= MEMORY_LINE_MAX)
        return xstrdup(text);
    return xasprintf("%.*s\n[… left out …]\n%s", (int)utf8_prefix(all, MEMORY_LINE_MAX / 2).len,
                     text, text + utf8_prefix(all, all.len - MEMORY_LINE_MAX / 2).len);
}

void memory_add(struct memory *memory, struct id author, const char *name, const char *text,
                enum origin origin)
{
    struct memory_line line = {memory->end, author, origin, xstrdup(name), both_ends(text)};

    line.keywords = keywords_of(line.text, &line.keyword_count);
    memory->text_bytes += strlen(line.text);
    while (memory_count(memory) == MEMORY_LINES_MAX || memory->text_bytes > MEMORY_TEXT_MAX)
        forget_oldest(memory);
    memory->lines[memory->end++ % MEMORY_LINES_MAX] = line;
}

void memory_set_served(struct memory *memory, size_t index)
{
    memory->lines[(memory->first + index) % MEMORY_LINES_MAX].is_served = true;
}

void memory_set_meaning(struct memory *memory, uint64_t number, struct vector meaning)
{
    struct memory_line *line = &memory->lines[number % MEMORY_LINES_MAX];

    if (number < memory->first || number >= memory->end)
        return;
    free((float *)line->meaning.values);
    line->meaning =
        (struct vector){xmemdup(meaning.values, meaning.size * sizeof(float)), meaning.size};
}

/* Searching */

struct candidate {
    size_t index;
    float score; /* in the ranking being made; 0 leaves it out of that one */
    float fused;
};

static float cosine(struct vector a, struct vector b)
{
    double dot = 0, a_square = 0, b_square = 0;

    for (size_t i = 0; a.size == b.size && i < a.size; i++) {
        dot += (double)a.values[i] * b.values[i];
        a_square += (double)a.values[i] * a.values[i];
        b_square += (double)b.values[i] * b.values[i];
    }
    return dot > 0 ? (float)(dot / sqrt(a_square * b_square)) : 0;
}

/* BM25, with each word counted once a line. */
static void score_keywords(const struct memory *memory, const char *text, struct candidate *all,
                           size_t count)
{
    size_t wanted_count;
    uint32_t *wanted = keywords_of(text, &wanted_count);
    bool *has = xcalloc(count + 1, sizeof *has);
    float mean = 1;

    for (size_t i = 0; i < count; i++)
        mean += (float)memory_at(memory, all[i].index)->keyword_count / (float)count;
    for (size_t word = 0; word < MIN(wanted_count, QUERY_KEYWORDS_MAX); word++) {
        float having = 0;
        for (size_t i = 0; i < count; i++) {
            const struct memory_line *line = memory_at(memory, all[i].index);
            has[i] = keywords_have(line->keywords, line->keyword_count, wanted[word]);
            having += has[i] ? 1 : 0;
        }
        float rarity = logf(1 + ((float)count - having + 0.5F) / (having + 0.5F));
        for (size_t i = 0; i < count; i++) {
            float length = (float)memory_at(memory, all[i].index)->keyword_count / mean;
            all[i].score += has[i] ? rarity / (1 + BM25_K * (1 - BM25_B + BM25_B * length)) : 0;
        }
    }
    free(has);
    free(wanted);
}

static int newest_first(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;

    return (first->index < second->index) - (first->index > second->index);
}

static int best_first(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = (first->score < second->score) - (first->score > second->score);

    return order ? order : newest_first(a, b);
}

static void fuse_ranking(struct candidate *all, size_t count)
{
    qsort(all, count, sizeof *all, best_first);
    for (size_t rank = 0; rank < count && all[rank].score > 0; rank++)
        all[rank].fused += 1.0F / (float)(FUSION_OFFSET + rank);
}

size_t memory_search(const struct memory *memory, const struct memory_search *search, size_t *out)
{
    struct candidate *all = xcalloc(search->before + 1, sizeof *all);
    size_t count = 0, found = 0;

    for (size_t i = 0; i < search->before; i++) {
        if (search->allows(search->context, i))
            all[count++].index = i;
    }
    score_keywords(memory, search->text, all, count);
    fuse_ranking(all, count);
    for (size_t i = 0; i < count; i++) {
        float nearness = cosine(search->meaning, memory_at(memory, all[i].index)->meaning);
        all[i].score = nearness >= MEMORY_COSINE_MIN ? nearness : 0;
    }
    fuse_ranking(all, count);

    for (size_t i = 0; i < count; i++)
        all[i].score = all[i].fused;
    qsort(all, count, sizeof *all, best_first);
    while (found < MIN(count, search->most) && all[found].score > 0)
        found++;
    qsort(all, found, sizeof *all, newest_first);
    for (size_t i = 0; i < found; i++)
        out[i] = all[found - 1 - i].index;
    free(all);
    return found;
}
