#include "wire/sealed/sealing.h"

#include <sodium.h>

#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define TAG_SIZE crypto_aead_xchacha20poly1305_ietf_ABYTES
/* Enough for every transcript that holds a secret, so that none is copied by growing. */
#define TRANSCRIPT_RESERVE 256

struct buf sealing_transcript(const char *label, const struct id *room)
{
    struct buf transcript = {0};

    buf_reserve(&transcript, TRANSCRIPT_RESERVE);
    buf_put_text(&transcript, "hackhouse/1 ");
    buf_put(&transcript, label, strlen(label) + 1);
    if (room)
        buf_put_span(&transcript, id_span(room));
    return transcript;
}

void sealing_hash(struct buf *transcript, uint8_t *out, size_t len)
{
    crypto_generichash(out, len, transcript->data, transcript->len, NULL, 0);
    buf_free_wiped(transcript);
}

void sealing_sign(struct buf *transcript, const struct signing_key *key,
                  uint8_t out[SIGNATURE_SIZE])
{
    crypto_sign_detached(out, NULL, transcript->data, transcript->len, key->secret_key);
    buf_free(transcript);
}

bool sealing_verify(struct buf *transcript, const uint8_t public_key[KEY_SIZE],
                    struct span signature)
{
    bool good = signature.len == SIGNATURE_SIZE &&
                crypto_sign_verify_detached(signature.data, transcript->data, transcript->len,
                                            public_key) == 0;

    buf_free(transcript);
    return good;
}

static void derive(const char *label, const struct id *room, struct span input, uint8_t *out,
                   size_t len)
{
    struct buf transcript = sealing_transcript(label, room);

    buf_put_span(&transcript, input);
    sealing_hash(&transcript, out, len);
}

struct id sealing_member_id(const uint8_t public_key[KEY_SIZE])
{
    struct id id;

    derive("member id", NULL, span_of(public_key, KEY_SIZE), id.bytes, ID_SIZE);
    return id;
}

struct id sealing_room_id(const uint8_t door_public_key[KEY_SIZE])
{
    struct id id;

    derive("room id", NULL, span_of(door_public_key, KEY_SIZE), id.bytes, ID_SIZE);
    return id;
}

void identity_from_seed(const uint8_t seed[KEY_SIZE], struct identity *out)
{
    crypto_sign_seed_keypair(out->key.public_key, out->key.secret_key, seed);
    out->id = sealing_member_id(out->key.public_key);
}

void room_keys_from_secret(const uint8_t secret[SECRET_SIZE], struct room_keys *out)
{
    uint8_t seed[KEY_SIZE];

    derive("door key", NULL, span_of(secret, SECRET_SIZE), seed, sizeof seed);
    crypto_sign_seed_keypair(out->door.public_key, out->door.secret_key, seed);
    sodium_memzero(seed, sizeof seed);
    out->room = sealing_room_id(out->door.public_key);
    derive("room key", &out->room, span_of(secret, SECRET_SIZE), out->key, KEY_SIZE);
}

void sealing_encrypt(const struct room_keys *keys, struct span plain, struct span associated,
                     struct buf *out)
{
    uint8_t *nonce = buf_extend(out, NONCE_SIZE + plain.len + TAG_SIZE);

    randombytes_buf(nonce, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + NONCE_SIZE, NULL, plain.data, plain.len,
                                               associated.data, associated.len, NULL, nonce,
                                               keys->key);
}

enum err sealing_decrypt(const struct room_keys *keys, struct span sealed, struct span associated,
                         struct buf *out)
{
    struct span cipher = span_skip(sealed, NONCE_SIZE);

    if (cipher.len < TAG_SIZE ||
        crypto_aead_xchacha20poly1305_ietf_decrypt(buf_reserve(out, cipher.len), NULL, NULL,
                                                   cipher.data, cipher.len, associated.data,
                                                   associated.len, sealed.data, keys->key) != 0)
        return ERR_FORGED;
    out->len += cipher.len - TAG_SIZE;
    return ERR_OK;
}
