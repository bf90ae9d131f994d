#include "wire/classic/base64.h"

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define NO_DIGIT 0x80

static const char *const alphabets[] = {
    [BASE64_STANDARD] = LETTERS_AND_DIGITS "+/",
    [BASE64_URL_SAFE] = LETTERS_AND_DIGITS "-_",
};

static void encode_group(const uint8_t in[3], const char *digits, uint8_t out[4])
{
    uint32_t bits = (uint32_t)in[0] << 16 | (uint32_t)in[1] << 8 | in[2];

    out[0] = (uint8_t)digits[bits >> 18];
    out[1] = (uint8_t)digits[bits >> 12 & 63];
    out[2] = (uint8_t)digits[bits >> 6 & 63];
    out[3] = (uint8_t)digits[bits & 63];
}

void base64_put(struct buf *out, struct span bytes, enum base64_alphabet alphabet)
{
    size_t groups = bytes.len / 3, rest = bytes.len % 3;
    uint8_t *text = buf_extend(out, 4 * groups), last[3] = {0};

    for (size_t i = 0; i < groups; i++)
        encode_group(bytes.data + 3 * i, alphabets[alphabet], text + 4 * i);
    if (!rest)
        return;
    memcpy(last, bytes.data + 3 * groups, rest);
    text = buf_extend(out, 4);
    encode_group(last, alphabets[alphabet], text);
    memset(text + rest + 1, '=', 3 - rest);
}

static const uint8_t *digit_values(void)
{
    static uint8_t values[256];

    if (values[0] != NO_DIGIT) {
        memset(values, NO_DIGIT, sizeof values);
        for (size_t i = 0; i < 64 * COUNT(alphabets); i++)
            values[(uint8_t)alphabets[i / 64][i % 64]] = (uint8_t)(i % 64);
    }
    return values;
}

static bool decode_group(const uint8_t in[4], const uint8_t *values, uint8_t out[3])
{
    uint32_t a = values[in[0]], b = values[in[1]], c = values[in[2]], d = values[in[3]];
    uint32_t bits = a << 18 | b << 12 | c << 6 | d;

    out[0] = (uint8_t)(bits >> 16);
    out[1] = (uint8_t)(bits >> 8);
    out[2] = (uint8_t)bits;
    return !((a | b | c | d) & NO_DIGIT);
}

bool base64_decode(struct span text, struct buf *out)
{
    for (int padding = 0; padding < 2 && text.len && text.data[text.len - 1] == '='; padding++)
        text.len--;

    const uint8_t *values = digit_values();
    size_t groups = text.len / 4, rest = text.len % 4;
    uint8_t *bytes = buf_reserve(out, 3 * groups + 3), last[4] = {'A', 'A', 'A', 'A'};
    bool good = rest != 1;

    for (size_t i = 0; i < groups; i++)
        good &= decode_group(text.data + 4 * i, values, bytes + 3 * i);
    if (rest) {
        memcpy(last, text.data + 4 * groups, rest);
        good &= decode_group(last, values, bytes + 3 * groups);
    }
    if (good)
        out->len += 3 * groups + (rest ? rest - 1 : 0);
    return good;
}
