#include "base/text.h"

#include <ctype.h>
#include <sodium.h>
#include <utf8proc.h>

#include "base/alloc.h"

#define BLANKS " \t\r\n"
#define CONTROL_PICTURES 0x2400
#define DELETE_PICTURE 0x2421
#define DISTANCE_WORD_MAX 40

static size_t decode(struct span text, uint32_t *codepoint)
{
    utf8proc_int32_t value;
    utf8proc_ssize_t len = utf8proc_iterate(text.data, (utf8proc_ssize_t)text.len, &value);

    *codepoint = len > 0 ? (uint32_t)value : UTF8_REPLACEMENT;
    return len > 0 ? (size_t)len : 0;
}

uint32_t utf8_next(struct span *text)
{
    uint32_t codepoint;
    size_t len = decode(*text, &codepoint);

    *text = span_skip(*text, len ? len : 1);
    return codepoint;
}

void utf8_put(struct buf *out, uint32_t codepoint)
{
    uint8_t *end = buf_reserve(out, 4);

    out->len += (size_t)utf8proc_encode_char((utf8proc_int32_t)codepoint, end);
}

bool utf8_is_valid(struct span text)
{
    while (text.len) {
        uint32_t codepoint;
        size_t len = decode(text, &codepoint);
        if (!len)
            return false;
        text = span_skip(text, len);
    }
    return true;
}

struct span utf8_prefix(struct span text, size_t max)
{
    if (text.len <= max)
        return text;
    size_t len = max;
    while (len > 0 && max - len < 3 && (text.data[len] & 0xC0) == 0x80)
        len--;
    return span_head(text, len);
}

static uint32_t harmless(uint32_t c)
{
    if (c == '\n' || c == '\t')
        return c;
    if (c < 0x20)
        return CONTROL_PICTURES + c;
    if (c == 0x7F)
        return DELETE_PICTURE;
    bool c1_control = c >= 0x80 && c < 0xA0;
    bool reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c1_control || reorders ? UTF8_REPLACEMENT : c;
}

char *text_clean(struct span raw)
{
    struct buf out = {0};

    buf_reserve(&out, raw.len + 4);
    while (raw.len) {
        uint32_t c = utf8_next(&raw);
        if (c == '\r' && span_starts(raw, "\n"))
            continue;
        /* Some line readers split at the Unicode separators, so they must not hide in a line. */
        utf8_put(&out, c == 0x2028 || c == 0x2029 ? '\n' : harmless(c));
    }
    return buf_take_text(&out);
}

char *text_clean_line(struct span raw)
{
    char *line = text_clean(text_trim(raw));

    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return line;
}

char *text_fold(const char *text)
{
    return (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
}

struct span text_trim(struct span text)
{
    while (text.len && isspace(text.data[0]))
        text = span_skip(text, 1);
    while (text.len && isspace(text.data[text.len - 1]))
        text.len--;
    return text;
}

struct span text_skip_bom(struct span text)
{
    return span_starts(text, "\xEF\xBB\xBF") ? span_skip(text, 3) : text;
}

char *text_next_word(const char **rest)
{
    const char *word = *rest + strspn(*rest, BLANKS);
    size_t len = strcspn(word, BLANKS);

    *rest = word + len + strspn(word + len, BLANKS);
    return len ? xstrndup(word, len) : NULL;
}

bool text_to_number(const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
    uint64_t value = 0;

    if (!*text)
        return false;
    for (; *text; text++) {
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    }
    if (value < min || value > max)
        return false;
    *out = value;
    return true;
}

char *text_base64(struct span bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.len, sodium_base64_VARIANT_ORIGINAL);

    return sodium_bin2base64(xmalloc(size), size, bytes.data, bytes.len,
                             sodium_base64_VARIANT_ORIGINAL);
}

size_t text_distance(const char *a, const char *b)
{
    size_t a_len = strlen(a), b_len = strlen(b);
    size_t cost[DISTANCE_WORD_MAX + 1][DISTANCE_WORD_MAX + 1] = {{0}};

    if (a_len > DISTANCE_WORD_MAX || b_len > DISTANCE_WORD_MAX)
        return MAX(a_len, b_len);
    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_len][b_len];
}
