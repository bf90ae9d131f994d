#include "wire/classic/srp.h"

#include <openssl/bn.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/buf.h"

#define IDENTITY "chat"
#define GENERATOR 2
#define PRIME                                                                                      \
    "AC6BDB41324A9A9BF166DE5E1389582FAF72B6651987EE07FC3192943DB56050A37329CBB4A099ED8193E075"     \
    "7767A13DD52312AB4B03310DCD7F48A9DA04FD50E8083969EDB767B0CF6095179A163AB3661A05FBD5FAAAE8"     \
    "2918A9962F0B93B855F97993EC975EEAA80D740ADBF4FF747359D041D5C33EA71D281E446B14773BCA97B43A"     \
    "23FB801676BD207A436C6481F1D2B9078717461A5B9D32E688F87748544523B524B0D57D5EA77A2775D2ECFA"     \
    "032CFBDBF52FB3786160279004E57AE6AF874E7303CE53299CCC041C7BC308D82A5698F3A8D0C38271AE35F8"     \
    "E9DBFBB694B5C803D89F7AE435DE236D525F54759B65E372FCD68EF20FA7111F9E4AFF73"
/* Reserved up front, so that growing leaves no secret behind. */
#define HASH_INPUT_SIZE 8192

/* One calculation. Its numbers last, and are wiped, with it. */
struct work {
    BN_CTX *context;
    BIGNUM *N, *g;
    struct buf input; /* of the next hash */
};

/* OpenSSL's arithmetic fails only when memory has run out. */
static void must(bool done)
{
    if (!done)
        abort();
}

static BIGNUM *fresh(struct work *w)
{
    BIGNUM *number = BN_CTX_get(w->context);

    must(number);
    return number;
}

static BIGNUM *from_bytes(struct work *w, const uint8_t *bytes, size_t len)
{
    BIGNUM *number = fresh(w);

    must(BN_bin2bn(bytes, (int)len, number));
    return number;
}

static struct work begin(void)
{
    struct work w = {BN_CTX_secure_new()};

    must(w.context);
    BN_CTX_start(w.context);
    w.N = fresh(&w);
    w.g = fresh(&w);
    must(BN_hex2bn(&w.N, PRIME) && BN_set_word(w.g, GENERATOR));
    buf_reserve(&w.input, HASH_INPUT_SIZE);
    return w;
}

static void end(struct work *w)
{
    BN_CTX_end(w->context);
    BN_CTX_free(w->context);
    buf_free_wiped(&w->input);
}

static BIGNUM *power(struct work *w, const BIGNUM *base, const BIGNUM *exponent)
{
    BIGNUM *result = fresh(w);

    must(BN_mod_exp_mont_consttime(result, base, exponent, w->N, w->context, NULL));
    return result;
}

static BIGNUM *times(struct work *w, const BIGNUM *a, const BIGNUM *b)
{
    BIGNUM *result = fresh(w);

    must(BN_mod_mul(result, a, b, w->N, w->context));
    return result;
}

static void put_padded(struct work *w, const BIGNUM *number)
{
    must(BN_bn2binpad(number, buf_extend(&w->input, SRP_GROUP_SIZE), SRP_GROUP_SIZE) > 0);
}

static void put_shortest(struct work *w, const BIGNUM *number)
{
    BN_bn2bin(number, buf_extend(&w->input, (size_t)BN_num_bytes(number)));
}

static void take_hash(struct work *w, uint8_t out[SRP_HASH_SIZE])
{
    must(SHA256(w->input.data, w->input.len, out));
    OPENSSL_cleanse(w->input.data, w->input.len);
    w->input.len = 0;
}

static BIGNUM *take_hash_as_number(struct work *w)
{
    uint8_t hash[SRP_HASH_SIZE];

    take_hash(w, hash);
    BIGNUM *number = from_bytes(w, hash, sizeof hash);
    OPENSSL_cleanse(hash, sizeof hash);
    return number;
}

/* k from N and g; u from A and B. */
static BIGNUM *hash_of_pair(struct work *w, const BIGNUM *first, const BIGNUM *second)
{
    put_padded(w, first);
    put_padded(w, second);
    return take_hash_as_number(w);
}

static BIGNUM *private_key(struct work *w, struct span password, struct span salt)
{
    uint8_t inner[SRP_HASH_SIZE];

    buf_put_text(&w->input, IDENTITY ":");
    buf_put_span(&w->input, password);
    take_hash(w, inner);
    buf_put_span(&w->input, salt);
    buf_put(&w->input, inner, sizeof inner);
    OPENSSL_cleanse(inner, sizeof inner);
    return take_hash_as_number(w);
}

/* NULL unless it is in 1..N-1, as every honest one is. */
static BIGNUM *their_number(struct work *w, struct span bytes)
{
    BIGNUM *number = from_bytes(w, bytes.data, bytes.len);

    return BN_is_zero(number) || BN_cmp(number, w->N) >= 0 ? NULL : number;
}

static void prove(struct work *w, struct span salt, const BIGNUM *A, const BIGNUM *B,
                  const BIGNUM *S, struct srp_proofs *out)
{
    uint8_t K[SRP_HASH_SIZE], group[SRP_HASH_SIZE], generator[SRP_HASH_SIZE], user[SRP_HASH_SIZE];

    put_shortest(w, S);
    take_hash(w, K);
    put_padded(w, w->N);
    take_hash(w, group);
    put_padded(w, w->g);
    take_hash(w, generator);
    buf_put_text(&w->input, IDENTITY);
    take_hash(w, user);

    for (size_t i = 0; i < SRP_HASH_SIZE; i++)
        buf_put_u8(&w->input, group[i] ^ generator[i]);
    buf_put(&w->input, user, sizeof user);
    buf_put_span(&w->input, salt);
    put_shortest(w, A);
    put_shortest(w, B);
    buf_put(&w->input, K, sizeof K);
    take_hash(w, out->member);

    put_shortest(w, A);
    buf_put(&w->input, out->member, SRP_HASH_SIZE);
    buf_put(&w->input, K, sizeof K);
    take_hash(w, out->relay);
    OPENSSL_cleanse(K, sizeof K);
}

static void write_number(const BIGNUM *number, struct srp_number *out)
{
    out->len = (size_t)BN_bn2bin(number, out->bytes);
}

void srp_member_start(const uint8_t a[SRP_SECRET_SIZE], struct srp_number *A)
{
    struct work w = begin();

    write_number(power(&w, w.g, from_bytes(&w, a, SRP_SECRET_SIZE)), A);
    end(&w);
}

enum err srp_member_prove(const uint8_t a[SRP_SECRET_SIZE], struct span password, struct span salt,
                          struct span B, struct srp_proofs *out)
{
    struct work w = begin();
    BIGNUM *secret = from_bytes(&w, a, SRP_SECRET_SIZE), *ours = power(&w, w.g, secret);
    BIGNUM *theirs = their_number(&w, B), *u = theirs ? hash_of_pair(&w, ours, theirs) : NULL;
    bool good = u && !BN_is_zero(u);

    if (good) {
        BIGNUM *x = private_key(&w, password, salt), *base = fresh(&w), *exponent = fresh(&w);
        BIGNUM *kv = times(&w, hash_of_pair(&w, w.N, w.g), power(&w, w.g, x));
        must(BN_mod_sub(base, theirs, kv, w.N, w.context) && BN_mul(exponent, u, x, w.context) &&
             BN_add(exponent, exponent, secret));
        prove(&w, salt, ours, theirs, power(&w, base, exponent), out);
    }
    end(&w);
    return good ? ERR_OK : ERR_FORGED;
}

void srp_verifier(struct span password, struct span salt, struct srp_number *v)
{
    struct work w = begin();

    write_number(power(&w, w.g, private_key(&w, password, salt)), v);
    end(&w);
}

enum err srp_relay_answer(const uint8_t b[SRP_SECRET_SIZE], const struct srp_number *v,
                          struct span salt, struct span A, struct srp_number *B,
                          struct srp_proofs *out)
{
    struct work w = begin();
    BIGNUM *secret = from_bytes(&w, b, SRP_SECRET_SIZE), *ours = fresh(&w);
    BIGNUM *verifier = from_bytes(&w, v->bytes, v->len), *theirs = their_number(&w, A);
    BIGNUM *kv = times(&w, hash_of_pair(&w, w.N, w.g), verifier);

    must(BN_mod_add(ours, kv, power(&w, w.g, secret), w.N, w.context));
    BIGNUM *u = theirs ? hash_of_pair(&w, theirs, ours) : NULL;
    bool good = u && !BN_is_zero(u);

    if (good) {
        BIGNUM *base = times(&w, theirs, power(&w, verifier, u));
        prove(&w, salt, theirs, ours, power(&w, base, secret), out);
        write_number(ours, B);
    }
    end(&w);
    return good ? ERR_OK : ERR_FORGED;
}
