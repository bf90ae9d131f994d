/* srp.h: SRP-6a as hack-house uses it: SHA-256, RFC 5054's 2048-bit group, the identity "chat".
 * The letters are the RFC's. Secrets are passed in, so that a test can choose them. */
#pragma once
#include "base/err.h"
#include "base/span.h"

#define SRP_GROUP_SIZE 256
#define SRP_HASH_SIZE 32
#define SRP_SECRET_SIZE 32

/* Big-endian, with no leading zero byte. */
struct srp_number {
    uint8_t bytes[SRP_GROUP_SIZE];
    size_t len;
};

struct srp_proofs {
    uint8_t member[SRP_HASH_SIZE]; /* M */
    uint8_t relay[SRP_HASH_SIZE];  /* H_AMK */
};

static inline struct span srp_span(const struct srp_number *number)
{
    return span_of(number->bytes, number->len);
}

/* The member's side. ERR_FORGED for a B that would give the session away. */
void srp_member_start(const uint8_t a[SRP_SECRET_SIZE], struct srp_number *A);
enum err srp_member_prove(const uint8_t a[SRP_SECRET_SIZE], struct span password, struct span salt,
                          struct span B, struct srp_proofs *out);

/* The relay's side. ERR_FORGED for such an A. */
void srp_verifier(struct span password, struct span salt, struct srp_number *v);
enum err srp_relay_answer(const uint8_t b[SRP_SECRET_SIZE], const struct srp_number *v,
                          struct span salt, struct span A, struct srp_number *B,
                          struct srp_proofs *out);
