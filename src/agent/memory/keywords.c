#include "agent/memory/keywords.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/process/words.h"
#include "base/text.h"

#define STEM_MIN 3
/* From here up are the scripts that put no space between words; pairs of characters stand in. */
#define FIRST_UNSPACED 0x2E80
#define FNV_START 2166136261U
#define FNV_PRIME 16777619U

static const char stop_words[] =
    " a about again ai all also am an and any are as at be been but by can could did do does for"
    " from get had has have he her here him his how i if in is it its just know me my no not now of"
    " on or our please s said say she should so some t tell than that the their them then there"
    " these they this to up us was we were what when where which who why will with would you your ";

static void add(struct buf *hashes, struct span word)
{
    uint32_t hash = FNV_START;

    for (size_t i = 0; i < word.len; i++)
        hash = (hash ^ word.data[i]) * FNV_PRIME;
    buf_put(hashes, &hash, sizeof hash);
}

static struct span stem(struct span word)
{
    for (const char *const *ending = WORDS("s", "ing", "ed", "e"); *ending; ending++) {
        size_t len = strlen(*ending);
        if (word.len >= STEM_MIN + len && span_starts(span_skip(word, word.len - len), *ending))
            word.len -= len;
    }
    return word;
}

static void end_word(struct buf *hashes, struct buf *word)
{
    if (!word->len)
        return;
    char *spaced = xasprintf(" %s ", buf_text(word));
    if (!strstr(stop_words, spaced))
        add(hashes, stem(buf_span(word)));
    free(spaced);
    word->len = 0;
}

static bool is_in_word(uint32_t character)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)character);

    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

static int compare(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

    return (first > second) - (first < second);
}

static uint32_t *sorted_once(const struct buf *hashes, size_t *count)
{
    size_t all = hashes->len / sizeof(uint32_t);
    uint32_t *keywords = xcalloc(all + 1, sizeof *keywords);

    if (all)
        memcpy(keywords, hashes->data, hashes->len);
    qsort(keywords, all, sizeof *keywords, compare);
    *count = 0;
    for (size_t i = 0; i < all; i++) {
        if (!i || keywords[i] != keywords[i - 1])
            keywords[(*count)++] = keywords[i];
    }
    return keywords;
}

uint32_t *keywords_of(const char *text, size_t *count)
{
    char *folded = text_fold(text);
    struct buf hashes = {0}, word = {0};
    const uint8_t *unspaced = NULL; /* the character before, if it was one of those */

    for (struct span rest = span_text(folded ? folded : ""); rest.len;) {
        struct span here = rest;
        uint32_t character = utf8_next(&rest);
        here.len -= rest.len;
        bool counts = is_in_word(character), is_unspaced = counts && character >= FIRST_UNSPACED;
        if (counts && !is_unspaced)
            buf_put_span(&word, here);
        else
            end_word(&hashes, &word);
        if (is_unspaced && unspaced)
            add(&hashes, span_of(unspaced, (size_t)(here.data - unspaced) + here.len));
        unspaced = is_unspaced ? here.data : NULL;
    }
    end_word(&hashes, &word);

    uint32_t *keywords = sorted_once(&hashes, count);
    buf_free(&hashes);
    buf_free(&word);
    free(folded);
    return keywords;
}

bool keywords_have(const uint32_t *keywords, size_t count, uint32_t keyword)
{
    return bsearch(&keyword, keywords, count, sizeof keyword, compare);
}
