#include "wire/sealed/bulk_cipher.h"

#include <openssl/evp.h>
#include <sodium.h>
#include <stdlib.h>

#define NONCE_SIZE 12

bool bulk_cipher_is_available(void)
{
    return crypto_aead_aes256gcm_is_available();
}

void bulk_cipher_clear(struct bulk_cipher *cipher)
{
    EVP_CIPHER_CTX_free(cipher->context);
    sodium_memzero(cipher, sizeof *cipher);
}

/* Only a lack of memory makes these calls fail. */
static void insist(bool succeeded)
{
    if (!succeeded)
        abort();
}

static void enter_period(struct bulk_cipher *cipher, uint64_t period, bool seals)
{
    struct buf text = sealing_transcript("link period", NULL);
    uint8_t key[KEY_SIZE];

    buf_put_u64(&text, period);
    buf_put(&text, cipher->key, KEY_SIZE);
    sealing_hash(&text, key, sizeof key);
    if (!cipher->context)
        cipher->context = EVP_CIPHER_CTX_new();
    insist(cipher->context &&
           EVP_CipherInit_ex(cipher->context, EVP_aes_256_gcm(), NULL, key, NULL, seals));
    sodium_memzero(key, sizeof key);
    cipher->period = period;
}

static void transform(struct bulk_cipher *cipher, uint64_t counter, bool seals, struct span in,
                      uint8_t *out)
{
    uint8_t nonce[NONCE_SIZE] = {0};

    if (!cipher->context || cipher->period != counter / BULK_PERIOD)
        enter_period(cipher, counter / BULK_PERIOD, seals);
    for (size_t i = sizeof nonce; counter; counter >>= 8)
        nonce[--i] = (uint8_t)counter;
    insist(EVP_CipherInit_ex(cipher->context, NULL, NULL, NULL, nonce, seals) &&
           EVP_CipherUpdate(cipher->context, out, &(int){0}, in.data, (int)in.len));
}

void bulk_cipher_seal(struct bulk_cipher *cipher, uint64_t counter, struct span plain,
                      struct buf *out)
{
    uint8_t *sealed = buf_extend(out, plain.len + BULK_OVERHEAD), *tag = sealed + plain.len;

    transform(cipher, counter, true, plain, sealed);
    insist(EVP_CipherFinal_ex(cipher->context, tag, &(int){0}) &&
           EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_GET_TAG, BULK_OVERHEAD, tag));
}

bool bulk_cipher_open(struct bulk_cipher *cipher, uint64_t counter, struct span sealed,
                      struct buf *out)
{
    if (sealed.len < BULK_OVERHEAD)
        return false;
    size_t len = sealed.len - BULK_OVERHEAD;
    uint8_t *plain = buf_reserve(out, len), tag[BULK_OVERHEAD];

    memcpy(tag, sealed.data + len, sizeof tag);
    transform(cipher, counter, false, span_head(sealed, len), plain);
    insist(EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag));
    if (!EVP_CipherFinal_ex(cipher->context, plain + len, &(int){0}))
        return false;
    out->len += len;
    return true;
}
