#include "wire/classic/fernet.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <stdlib.h>

#include "base/reader.h"
#include "wire/classic/base64.h"

#define VERSION 0x80
#define TAG_SIZE 32

enum err fernet_derive(struct span password, struct span room_salt, struct fernet_key *out)
{
    static const uint8_t info[] = "cmd-chat-room-key";
    EVP_KDF *kdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
    uint8_t secret[EVP_MAX_MD_SIZE];
    unsigned len = 0;
    /* The extract step is one HMAC. OpenSSL 3.0's own refuses an empty password. */
    bool good = context && HMAC(EVP_sha256(), room_salt.data, (int)room_salt.len, password.data,
                                password.len, secret, &len);
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_utf8_string("mode", "EXPAND_ONLY", 0),
        OSSL_PARAM_construct_utf8_string("digest", "SHA256", 0),
        OSSL_PARAM_construct_octet_string("key", secret, len),
        OSSL_PARAM_construct_octet_string("info", (void *)info, sizeof info - 1),
        OSSL_PARAM_END,
    };

    good = good && EVP_KDF_derive(context, (uint8_t *)out, sizeof *out, params) == 1;
    OPENSSL_cleanse(secret, sizeof secret);
    EVP_KDF_CTX_free(context);
    EVP_KDF_free(kdf);
    return good ? ERR_OK : ERR_SYSTEM;
}

static bool sign(const struct fernet_key *key, struct span bytes, uint8_t tag[TAG_SIZE])
{
    return HMAC(EVP_sha256(), key->signing, sizeof key->signing, bytes.data, bytes.len, tag, NULL);
}

static bool run_cipher(const struct fernet_key *key, const uint8_t *iv, bool encrypt,
                       struct span in, struct buf *out)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    uint8_t *bytes = buf_reserve(out, in.len + FERNET_BLOCK);
    int len = 0, last = 0;
    bool good = context &&
                EVP_CipherInit_ex(context, EVP_aes_128_cbc(), NULL, key->encrypting, iv, encrypt) &&
                EVP_CipherUpdate(context, bytes, &len, in.data, (int)in.len) &&
                EVP_CipherFinal_ex(context, bytes + len, &last);

    EVP_CIPHER_CTX_free(context);
    if (good)
        out->len += (size_t)len + (size_t)last;
    return good;
}

void fernet_seal(const struct fernet_key *key, struct span text, uint64_t time,
                 const uint8_t iv[FERNET_BLOCK], struct buf *out)
{
    struct buf raw = {0};
    uint8_t tag[TAG_SIZE];

    buf_put_u8(&raw, VERSION);
    buf_put_u64(&raw, time);
    buf_put(&raw, iv, FERNET_BLOCK);
    /* With a key derived, these fail only when memory has run out. */
    if (!run_cipher(key, iv, true, text, &raw) || !sign(key, buf_span(&raw), tag))
        abort();
    buf_put(&raw, tag, sizeof tag);
    base64_put(out, buf_span(&raw), BASE64_URL_SAFE);
    buf_free(&raw);
}

static enum err open_raw(const struct fernet_key *key, struct span raw, struct buf *out)
{
    struct span signed_part = span_head(raw, raw.len - MIN(raw.len, TAG_SIZE));
    struct reader r = reader_over(signed_part);
    uint8_t version = reader_u8(&r), iv[FERNET_BLOCK], tag[TAG_SIZE];

    reader_u64(&r);
    reader_bytes(&r, iv, sizeof iv);
    struct span cipher = reader_rest(&r);
    if (reader_finish(&r) || version != VERSION)
        return ERR_MALFORMED;
    if (!sign(key, signed_part, tag) ||
        CRYPTO_memcmp(tag, span_skip(raw, signed_part.len).data, TAG_SIZE) != 0)
        return ERR_FORGED;
    return run_cipher(key, iv, false, cipher, out) ? ERR_OK : ERR_MALFORMED;
}

enum err fernet_open(const struct fernet_key *key, struct span token, struct buf *out)
{
    struct buf raw = {0};
    enum err err = base64_decode(token, &raw) ? open_raw(key, buf_span(&raw), out) : ERR_MALFORMED;

    buf_free(&raw);
    return err;
}

uint64_t fernet_time(struct span token)
{
    struct buf head = {0};

    base64_decode(span_head(token, 12), &head); /* the version and the time */
    struct reader r = reader_over(span_skip(buf_span(&head), 1));
    uint64_t time = reader_u64(&r);
    buf_free(&head);
    return time;
}
