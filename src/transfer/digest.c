#include "transfer/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

#define GMAC_SIZE 16
#define GMAC_NONCE_SIZE 12

struct digest digest_start(enum digest_kind kind, const char *offer_id)
{
    static const uint8_t nonce[GMAC_NONCE_SIZE];
    uint8_t key[SHA256_DIGEST_LENGTH];

    if (kind == DIGEST_SHA256) {
        EVP_MD_CTX *sha256 = EVP_MD_CTX_new();

        if (!sha256 || !EVP_DigestInit_ex(sha256, EVP_sha256(), NULL))
            abort();
        return (struct digest){.sha256 = sha256, .size = SHA256_DIGEST_LENGTH};
    }
    EVP_CIPHER_CTX *gmac = EVP_CIPHER_CTX_new();

    if (!gmac || !SHA256((const uint8_t *)offer_id, strlen(offer_id), key) ||
        !EVP_EncryptInit_ex(gmac, EVP_aes_256_gcm(), NULL, key, nonce))
        abort();
    return (struct digest){.gmac = gmac, .size = GMAC_SIZE};
}

void digest_take(struct digest *digest, uint64_t position, struct span bytes)
{
    if (position + bytes.len <= digest->taken)
        return;
    bytes = span_skip(bytes, (size_t)(digest->taken - position));
    if (digest->sha256)
        EVP_DigestUpdate(digest->sha256, bytes.data, bytes.len);
    if (digest->gmac)
        EVP_EncryptUpdate(digest->gmac, NULL, &(int){0}, bytes.data, (int)bytes.len);
    digest->taken += bytes.len;
}

void digest_finish(struct digest *digest)
{
    if (digest->sha256)
        EVP_DigestFinal_ex(digest->sha256, digest->value, NULL);
    if (digest->gmac &&
        (!EVP_EncryptFinal_ex(digest->gmac, digest->value, &(int){0}) ||
         !EVP_CIPHER_CTX_ctrl(digest->gmac, EVP_CTRL_AEAD_GET_TAG, GMAC_SIZE, digest->value)))
        abort();
    digest_free(digest);
}

void digest_free(struct digest *digest)
{
    EVP_MD_CTX_free(digest->sha256);
    EVP_CIPHER_CTX_free(digest->gmac);
    digest->sha256 = NULL;
    digest->gmac = NULL;
}
