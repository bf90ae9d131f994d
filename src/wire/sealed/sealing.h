/* sealing.h: the keys of a sealed room, and the labelled hashing, signing and sealing that every
 * use of them goes through. docs/protocol.md has the formulas. */
#pragma once
#include "base/buf.h"
#include "base/err.h"
#include "wire/id.h"

#define PROTOCOL_VERSION 1
#define SECRET_SIZE 16
#define KEY_SIZE 32
#define SIGNATURE_SIZE 64

/* Wipe these with sodium_memzero when done. */
struct signing_key {
    uint8_t public_key[KEY_SIZE];
    uint8_t secret_key[2 * KEY_SIZE];
};

struct identity {
    struct signing_key key;
    struct id id;
};

struct room_keys {
    struct id room;
    struct signing_key door;
    uint8_t key[KEY_SIZE];
};

void identity_from_seed(const uint8_t seed[KEY_SIZE], struct identity *out);
void room_keys_from_secret(const uint8_t secret[SECRET_SIZE], struct room_keys *out);
struct id sealing_member_id(const uint8_t public_key[KEY_SIZE]);
struct id sealing_room_id(const uint8_t door_public_key[KEY_SIZE]);

/* Starts the input of a hash, a signature or associated data with its label and, unless it is
 * NULL, the room id. The caller appends the rest, and frees it. */
struct buf sealing_transcript(const char *label, const struct id *room);

/* These three consume the transcript. */
void sealing_hash(struct buf *transcript, uint8_t *out, size_t len);
void sealing_sign(struct buf *transcript, const struct signing_key *key,
                  uint8_t out[SIGNATURE_SIZE]);
bool sealing_verify(struct buf *transcript, const uint8_t public_key[KEY_SIZE],
                    struct span signature);

/* Both append to `out`. Opening fails with ERR_FORGED. */
void sealing_encrypt(const struct room_keys *keys, struct span plain, struct span associated,
                     struct buf *out);
enum err sealing_decrypt(const struct room_keys *keys, struct span sealed, struct span associated,
                         struct buf *out);
