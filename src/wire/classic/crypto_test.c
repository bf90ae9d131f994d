#include <sodium.h>

#include "base/testing.h"
#include "wire/classic/base64.h"
#include "wire/classic/fernet.h"
#include "wire/classic/fields.h"
#include "wire/classic/srp.h"

static json_t *vectors;
static struct fernet_key key;

static struct srp_number hex(const json_t *object, const char *name)
{
    struct span text = fields_span(object, name);
    struct srp_number number;

    assert_int_equal(sodium_hex2bin(number.bytes, sizeof number.bytes, (const char *)text.data,
                                    text.len, NULL, &number.len, NULL),
                     0);
    return number;
}

static void assert_field(struct span bytes, const json_t *object, const char *name)
{
    struct srp_number wanted = hex(object, name);

    assert_int_equal(bytes.len, wanted.len);
    assert_memory_equal(bytes.data, wanted.bytes, wanted.len);
}

static void assert_proofs(const struct srp_proofs *proofs, const json_t *vector)
{
    assert_field(span_of(proofs->member, SRP_HASH_SIZE), vector, "M");
    assert_field(span_of(proofs->relay, SRP_HASH_SIZE), vector, "H_AMK");
}

TEST(both_roles_match_the_vectors_with_leading_zeroes_too)
{
    const json_t *cases = json_object_get(vectors, "srp");

    assert_int_equal(json_array_size(cases), 6);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *vector = json_array_get(cases, i);
        struct span password = fields_span(vector, "password");
        struct srp_number salt = hex(vector, "salt"), a = hex(vector, "a"), b = hex(vector, "b");
        struct srp_number v, A, B;
        struct srp_proofs relay, member;

        srp_verifier(password, srp_span(&salt), &v);
        srp_member_start(a.bytes, &A);
        assert_false(srp_relay_answer(b.bytes, &v, srp_span(&salt), srp_span(&A), &B, &relay));
        assert_false(srp_member_prove(a.bytes, password, srp_span(&salt), srp_span(&B), &member));
        assert_field(srp_span(&v), vector, "v");
        assert_field(srp_span(&A), vector, "A");
        assert_field(srp_span(&B), vector, "B");
        assert_proofs(&relay, vector);
        assert_proofs(&member, vector);
    }
}

TEST(numbers_outside_the_group_are_refused)
{
    uint8_t secret[SRP_SECRET_SIZE] = {1}, zeroes[SRP_GROUP_SIZE] = {0}, huge[2 * SRP_GROUP_SIZE];
    struct span word = span_text("word");
    struct srp_number v, B;
    struct srp_proofs proofs;

    memset(huge, 0xFF, sizeof huge);
    srp_verifier(word, word, &v);
    const struct span numbers[] = {
        SPAN_EMPTY, {zeroes, sizeof zeroes}, {huge, SRP_GROUP_SIZE}, {huge, sizeof huge}};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        assert_int_equal(srp_relay_answer(secret, &v, word, numbers[i], &B, &proofs), ERR_FORGED);
        assert_int_equal(srp_member_prove(secret, word, word, numbers[i], &proofs), ERR_FORGED);
    }
}

TEST(the_key_and_tokens_match_the_vectors)
{
    const json_t *cases = json_object_get(vectors, "fernet");
    struct buf text = {0};

    base64_put(&text, span_of(&key, sizeof key), BASE64_URL_SAFE);
    assert_string_equal(buf_text(&text), json_text_at(json_object_get(vectors, "room_key"), "key"));
    assert_int_equal(json_array_size(cases), 5);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *vector = json_array_get(cases, i);
        uint64_t time = (uint64_t)json_integer_value(json_object_get(vector, "time"));

        text.len = 0;
        fernet_seal(&key, fields_span(vector, "text"), time, hex(vector, "iv").bytes, &text);
        assert_string_equal(buf_text(&text), json_text_at(vector, "token"));
        text.len = 0;
        assert_false(fernet_open(&key, fields_span(vector, "token"), &text));
        assert_string_equal(buf_text(&text), json_text_at(vector, "text"));
    }
    buf_free(&text);
}

TEST(no_changed_or_cut_token_opens)
{
    struct buf token = {0}, raw = {0}, text = {0};

    fernet_seal(&key, span_text("two blocks of some text"), 1, (uint8_t[FERNET_BLOCK]){7}, &token);
    assert_true(base64_decode(buf_span(&token), &raw));
    for (size_t i = 0; i < raw.len; i++) {
        raw.data[i] ^= 1;
        token.len = 0;
        base64_put(&token, buf_span(&raw), BASE64_URL_SAFE);
        assert_true(fernet_open(&key, buf_span(&token), &text));
        raw.data[i] ^= 1;
        token.len = 0;
        base64_put(&token, span_head(buf_span(&raw), i), BASE64_URL_SAFE);
        assert_true(fernet_open(&key, buf_span(&token), &text));
    }
    assert_int_equal(text.len, 0);
    buf_free(&token);
    buf_free(&raw);
    buf_free(&text);
}

TEST(the_longest_text_just_fits_a_token)
{
    static const uint8_t text[FERNET_TEXT_MAX(CLASSIC_TOKEN_MAX) + 1];

    for (size_t extra = 0; extra < 2; extra++) {
        struct buf token = {0};
        fernet_seal(&key, span_of(text, sizeof text - 1 + extra), 1, text, &token);
        assert_int_equal(token.len > CLASSIC_TOKEN_MAX, extra);
        buf_free(&token);
    }
}

TEST(base64_agrees_with_libsodium)
{
    static const char *const bad[] = {"A", "AAAAA", "AA=A", "A A=", "AAA\n", "A===", "\xc3\xa9"};
    struct buf text = {0}, back = {0};
    uint64_t seed = 5;
    uint8_t bytes[100];
    char wanted[200];

    for (size_t len = 0; len < sizeof bytes; len++) {
        bool url = rng_below(&seed, 2);
        for (size_t i = 0; i < len; i++)
            bytes[i] = (uint8_t)rng_next(&seed);
        sodium_bin2base64(wanted, sizeof wanted, bytes, len,
                          url ? sodium_base64_VARIANT_URLSAFE : sodium_base64_VARIANT_ORIGINAL);
        text.len = back.len = 0;
        base64_put(&text, span_of(bytes, len), url ? BASE64_URL_SAFE : BASE64_STANDARD);
        assert_string_equal(buf_text(&text), wanted);
        assert_true(base64_decode(buf_span(&text), &back));
        assert_true(span_equal(buf_span(&back), span_of(bytes, len)));
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(base64_decode(span_text(bad[i]), &back));
    buf_free(&text);
    buf_free(&back);
}

static int load(void **state UNUSED)
{
    vectors = json_load_file("tests/vectors/classic.json", 0, NULL);
    const json_t *room = json_object_get(vectors, "room_key");
    struct srp_number salt = hex(room, "room_salt");

    return !vectors || fernet_derive(fields_span(room, "password"), srp_span(&salt), &key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_roles_match_the_vectors_with_leading_zeroes_too),
        cmocka_unit_test(numbers_outside_the_group_are_refused),
        cmocka_unit_test(the_key_and_tokens_match_the_vectors),
        cmocka_unit_test(no_changed_or_cut_token_opens),
        cmocka_unit_test(the_longest_text_just_fits_a_token),
        cmocka_unit_test(base64_agrees_with_libsodium),
    };
    int failed = cmocka_run_group_tests(tests, load, NULL);

    json_decref(vectors);
    return failed;
}
