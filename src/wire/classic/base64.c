#include "wire/classic/base64.h"

#include <openssl/evp.h>

#define DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static void replace(uint8_t *text, size_t len, uint8_t from, uint8_t to)
{
    for (uint8_t *at = text; (at = memchr(at, from, len - (size_t)(at - text)));)
        *at = to;
}

void base64_put(struct buf *out, struct span bytes, enum base64_alphabet alphabet)
{
    uint8_t *text = buf_reserve(out, (bytes.len + 2) / 3 * 4 + 1);
    size_t len = (size_t)EVP_EncodeBlock(text, bytes.data, (int)bytes.len);

    if (alphabet == BASE64_URL_SAFE) {
        replace(text, len, '+', '-');
        replace(text, len, '/', '_');
    }
    out->len += len;
}

bool base64_decode(struct span text, struct buf *out)
{
    struct buf plain = {0};

    for (int padding = 0; padding < 2 && text.len && text.data[text.len - 1] == '='; padding++)
        text.len--;
    /* OpenSSL wants whole groups in the standard alphabet, and would let blanks and '=' pass. */
    buf_put_span(&plain, text);
    buf_put_text(&plain, "AAA");
    replace(plain.data, text.len, '-', '+');
    replace(plain.data, text.len, '_', '/');
    bool good =
        text.len % 4 != 1 && strspn(buf_text(&plain), DIGITS) == plain.len &&
        EVP_DecodeBlock(buf_reserve(out, plain.len), plain.data, (int)(plain.len / 4 * 4)) >= 0;

    if (good)
        out->len += text.len * 3 / 4;
    buf_free(&plain);
    return good;
}
