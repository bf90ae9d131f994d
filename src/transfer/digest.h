/* digest.h: what a receiver checks a transfer's content against. */
#pragma once
#include "base/buf.h"

#define DIGEST_SIZE_MAX 32

enum digest_kind {
    DIGEST_SHA256,
    /* Several times as fast, and a guard against accidents alone. That is all that a digest can be
     * when it follows the content from the same sender: the link is what stops forgery. */
    DIGEST_GMAC,
    DIGEST_KINDS
};

struct digest {
    struct evp_md_ctx_st *sha256; /* one of these two, until it is finished */
    struct evp_cipher_ctx_st *gmac;
    uint64_t taken;
    size_t size;
    uint8_t value[DIGEST_SIZE_MAX]; /* once it is finished */
};

struct digest digest_start(enum digest_kind kind, const char *offer_id);
/* Takes what is new of `bytes`, which start at `position`, and nothing once it is finished. */
void digest_take(struct digest *digest, uint64_t position, struct span bytes);
void digest_finish(struct digest *digest);
void digest_free(struct digest *digest);
