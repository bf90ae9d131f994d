#include "term/width.h"

#include <utf8proc.h>

#include "base/text.h"

#define ZERO_WIDTH_JOINER 0x200D
#define EMOJI_STYLE 0xFE0F

struct range {
    uint32_t first;
    uint32_t last;
    int width;
};

/* Where wcwidth departs from the general category, and what must not pass as text. Sorted. */
static const struct range exceptions[] = {
    {0x0000, 0x001F, -1},  {0x007F, 0x009F, -1}, {0x00AD, 0x00AD, 1},  {0x0600, 0x0605, 1},
    {0x06DD, 0x06DD, 1},   {0x070F, 0x070F, 1},  {0x0890, 0x0891, 1},  {0x08E2, 0x08E2, 1},
    {0x1160, 0x11FF, 0},   {0x2028, 0x202E, -1}, {0x2066, 0x2069, -1}, {0x3248, 0x324F, 2},
    {0x4DC0, 0x4DFF, 2},   {0xD7B0, 0xD7FF, 0},  {0xD800, 0xDFFF, -1}, {0x110BD, 0x110BD, 1},
    {0x110CD, 0x110CD, 1},
};

/* Blocks that fill with wide characters, for those newer than the installed utf8proc. */
static const struct range wide_when_unassigned[] = {
    {0x2FFC, 0x2FFF, 2},   {0x31E4, 0x31EF, 2},   {0x1F6D0, 0x1F6FF, 2}, {0x1F7E0, 0x1F7FF, 2},
    {0x1F90C, 0x1F9FF, 2}, {0x1FA70, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2},
};

/* Letters, punctuation and drawing characters that have had one width for decades. */
static const struct range certain[] = {
    {0x0020, 0x007E, 1}, {0x00A0, 0x00AC, 1}, {0x00AE, 0x02FF, 1}, {0x0386, 0x0482, 1},
    {0x048A, 0x0523, 1}, {0x05D0, 0x05EA, 1}, {0x0621, 0x064A, 1}, {0x0E01, 0x0E30, 1},
    {0x1E00, 0x1FFC, 1}, {0x2010, 0x2027, 1}, {0x2030, 0x205E, 1}, {0x20A0, 0x20B5, 1},
    {0x2190, 0x22FF, 1}, {0x2500, 0x25FC, 1}, {0x2800, 0x28FF, 1}, {0x3000, 0x3029, 2},
    {0x3041, 0x3096, 2}, {0x30A0, 0x30FF, 2}, {0x4E00, 0x9FA5, 2}, {0xAC00, 0xD7A3, 2},
    {0xFF01, 0xFF60, 2},
};

static const struct range *find(const struct range *ranges, size_t count, uint32_t c)
{
    for (size_t i = 0; i < count && ranges[i].first <= c; i++)
        if (c <= ranges[i].last)
            return &ranges[i];
    return NULL;
}

static bool within(uint32_t c, uint32_t first, uint32_t last)
{
    return c - first <= last - first;
}

static int measure(uint32_t c)
{
    const struct range *range = find(exceptions, COUNT(exceptions), c);
    if (range)
        return range->width;
    if (c > 0x10FFFF)
        return -1;

    const utf8proc_property_t *property = utf8proc_get_property((utf8proc_int32_t)c);
    switch (property->category) {
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_CF:
        return 0;
    case UTF8PROC_CATEGORY_CN:
        return find(wide_when_unassigned, COUNT(wide_when_unassigned), c) ? 2 : 1;
    default:
        return property->charwidth == 2 ? 2 : 1;
    }
}

uint8_t width_memo[WIDTH_MEMO_SIZE];

int width_look_up(uint32_t codepoint)
{
    int width = measure(codepoint);

    if (codepoint < WIDTH_MEMO_SIZE)
        width_memo[codepoint] = (uint8_t)(width + 2);
    return width;
}

bool width_is_certain(uint32_t codepoint)
{
    return find(certain, COUNT(certain), codepoint) != NULL;
}

static bool is_flag_letter(uint32_t c)
{
    return within(c, 0x1F1E6, 0x1F1FF);
}

static bool is_skin_tone(uint32_t c)
{
    return within(c, 0x1F3FB, 0x1F3FF);
}

bool width_joins(uint32_t before, uint32_t after)
{
    if (after < 0x300)
        return false;
    return before == ZERO_WIDTH_JOINER || is_skin_tone(after) ||
           (is_flag_letter(before) && is_flag_letter(after)) ||
           utf8proc_category((utf8proc_int32_t)after) == UTF8PROC_CATEGORY_MC;
}

static bool is_emoji_base(uint32_t c)
{
    return c == '#' || c == '*' || within(c, '0', '9') || c == 0xA9 || c == 0xAE ||
           within(c, 0x203C, 0x3299) || c >= 0x1F000;
}

bool grapheme_next(struct span *text, struct grapheme *out)
{
    if (!text->len)
        return false;

    struct span rest = *text;
    uint32_t first = utf8_next(&rest);
    int width = width_of_codepoint(first);
    utf8proc_int32_t state = 0;

    /* Nothing attaches to a control or to a bad byte, and ASCII attaches to nothing. */
    bool alone = width < 0 || first == UTF8_REPLACEMENT;
    for (uint32_t last = first; !alone && rest.len && rest.data[0] >= 0x80;) {
        struct span after = rest;
        uint32_t c = utf8_next(&after);
        int more = width_of_codepoint(c);
        bool breaks =
            utf8proc_grapheme_break_stateful((utf8proc_int32_t)last, (utf8proc_int32_t)c, &state);
        if (more < 0 || c == UTF8_REPLACEMENT || (breaks && more > 0))
            break;
        width = MIN(width + more, 2);
        if (c == EMOJI_STYLE && width && is_emoji_base(first))
            width = 2;
        last = c;
        rest = after;
    }
    *out = (struct grapheme){span_head(*text, text->len - rest.len), width < 0 ? 1 : width};
    *text = rest;
    return true;
}

static bool is_ascii_pair(const uint8_t *second)
{
    return second[-1] < 0x80 && second[0] < 0x80;
}

size_t grapheme_before(struct span text, size_t offset)
{
    offset = MIN(offset, text.len);
    if (!offset)
        return 0;

    /* Boundaries can only be found forwards, from a place that surely is one. */
    size_t start = offset - 1;
    while (start > 0 && !is_ascii_pair(text.data + start))
        start--;

    struct span rest = span_skip(text, start);
    struct grapheme grapheme;
    while (grapheme_next(&rest, &grapheme) && start + grapheme.bytes.len < offset)
        start += grapheme.bytes.len;
    return start;
}

int width_of_text(struct span text)
{
    int cols = 0;

    for (struct grapheme grapheme; grapheme_next(&text, &grapheme);)
        cols += grapheme.width;
    return cols;
}

struct span width_prefix(struct span text, int cols)
{
    struct span rest = text;
    size_t len = 0;

    for (struct grapheme grapheme; grapheme_next(&rest, &grapheme) && grapheme.width <= cols;) {
        cols -= grapheme.width;
        len += grapheme.bytes.len;
    }
    return span_head(text, len);
}
