#include "room/look.h"

#include <sodium.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/text.h"

static int compare(const void *key, const void *row)
{
    return (int)*(const uint32_t *)key - (int)((const struct lookalike *)row)->codepoint;
}

/* The next three take over their text. */

static char *decompose(char *text)
{
    char *decomposed = (char *)utf8proc_NFD((const utf8proc_uint8_t *)text);

    free(text);
    return decomposed ? decomposed : xstrdup("");
}

static char *fold(char *text)
{
    char *folded = text_fold(text);

    free(text);
    return folded ? folded : xstrdup("");
}

static char *skeleton(char *text)
{
    struct buf out = {0};

    text = decompose(text);
    for (struct span rest = span_text(text); rest.len;) {
        uint32_t c = utf8_next(&rest);
        const struct lookalike *row =
            bsearch(&c, lookalikes, lookalike_count, sizeof *lookalikes, compare);
        if (row)
            buf_put_text(&out, row->looks);
        else
            utf8_put(&out, c);
    }
    free(text);
    return decompose(buf_take_text(&out));
}

struct look look_of(const char *name)
{
    char *shapes[] = {skeleton(fold(skeleton(xstrdup(name)))), skeleton(fold(xstrdup(name)))};
    struct look look = {0};

    for (size_t i = 0; i < COUNT(shapes); i++) {
        /* People write "@bob" and "bob:" for bob. */
        struct span shape = span_text(shapes[i] + strspn(shapes[i], "@"));
        while (shape.len && strchr(":,", shape.data[shape.len - 1]))
            shape.len--;
        look.needs_suffix |= !shape.len || strchr(shapes[i], '#');
        crypto_generichash(look.shapes[i], sizeof look.shapes[i], shape.data, shape.len, NULL, 0);
        free(shapes[i]);
    }
    return look;
}

bool looks_alike(const struct look *a, const struct look *b)
{
    return memcmp(a->shapes[0], b->shapes[0], sizeof a->shapes[0]) == 0 ||
           memcmp(a->shapes[1], b->shapes[1], sizeof a->shapes[1]) == 0;
}
