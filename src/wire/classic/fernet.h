/* fernet.h: a classic room's key, and the Fernet tokens made with it. No age is checked. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define FERNET_BLOCK 16
/* The longest text whose token has at most `chars` characters. */
#define FERNET_TEXT_MAX(chars) (((chars) / 4 * 3 - 57) / FERNET_BLOCK * FERNET_BLOCK - 1)

struct fernet_key {
    uint8_t signing[16], encrypting[16];
};

enum err fernet_derive(struct span password, struct span room_salt, struct fernet_key *out);

/* Appends a token. `iv` must be fresh and random; `time` is in seconds since 1970. */
void fernet_seal(const struct fernet_key *key, struct span text, uint64_t time,
                 const uint8_t iv[FERNET_BLOCK], struct buf *out);
/* Appends the text. ERR_MALFORMED or ERR_FORGED. */
enum err fernet_open(const struct fernet_key *key, struct span token, struct buf *out);
/* When a token that opens was made, in seconds since 1970. */
uint64_t fernet_time(struct span token);
