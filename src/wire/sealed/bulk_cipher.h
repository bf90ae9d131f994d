/* bulk_cipher.h: AES-256-GCM for one direction of a link. On a processor that has instructions for
 * it, it is about three times as fast as the cipher that a link starts with. */
#pragma once
#include "wire/sealed/sealing.h"

#define BULK_OVERHEAD 16
/* Frames under one key, which keeps it far inside what GCM may safely carry. */
#define BULK_PERIOD 65536

/* Set `key`, and zero the rest. */
struct bulk_cipher {
    uint8_t key[KEY_SIZE];
    struct evp_cipher_ctx_st *context;
    uint64_t period;
};

/* Without the instructions AES is slow, and its timing can give its key away. */
bool bulk_cipher_is_available(void);
/* Wipes it. */
void bulk_cipher_clear(struct bulk_cipher *cipher);

/* Both append to `out`. A counter must never be sealed with twice. */
void bulk_cipher_seal(struct bulk_cipher *cipher, uint64_t counter, struct span plain,
                      struct buf *out);
bool bulk_cipher_open(struct bulk_cipher *cipher, uint64_t counter, struct span sealed,
                      struct buf *out);
