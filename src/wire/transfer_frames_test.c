#include "wire/transfer_frames.h"

#include <stdlib.h>

#include "base/testing.h"

#define ROUNDS 500

static const char *any_text(uint64_t *seed)
{
    static const char *const texts[] = {"a", "two words", "caf\xC3\xA9", "\"\\\n", "../up"};

    return texts[rng_below(seed, COUNT(texts))];
}

static int64_t any_number(uint64_t *seed)
{
    return (int64_t)(rng_next(seed) >> (1 + rng_below(seed, 63)));
}

static void assert_json(json_t *value, const char *wanted)
{
    char *text = json_dumps(value, JSON_COMPACT);

    assert_string_equal(text, wanted);
    free(text);
    json_decref(value);
}

TEST(fields_are_spelled_as_the_protocol_has_them)
{
    struct file_message offer = {FILE_OFFER, "1",       .name = "n",   .sha256 = "ab",
                                 .size = 2,  .mode = 3, .modified = 4, .modified_ns = 5};

    assert_json(file_frame(&offer).fields,
                "{\"op\":\"offer\",\"id\":\"1\",\"name\":\"n\",\"size\":2,\"folder\":false,"
                "\"executable\":false,\"files\":0,\"mode\":3,\"modified\":4,\"modified_ns\":5,"
                "\"sha256\":\"ab\"}");
    assert_json(file_frame(&(struct file_message){FILE_WITHDRAW, "1"}).fields,
                "{\"op\":\"withdraw\",\"id\":\"1\"}");
    assert_json(file_fetch_params((struct file_fetch){"1", 2}), "{\"id\":\"1\",\"offset\":2}");
    assert_json(copy_params_pack(&(struct copy_params){COPY_GET, "ff", .paths = {"p"}}),
                "{\"op\":\"get\",\"paths\":[\"p\"],\"sandbox\":\"ff\"}");
}

static void assert_same_offer(const struct file_message *got, const struct file_message *sent)
{
    assert_string_equal(got->name, sent->name);
    assert_string_equal(got->sha256, sent->hash_follows ? "" : sent->sha256);
    assert_true(got->size == sent->size && got->files == sent->files && got->mode == sent->mode);
    assert_true(got->to_room == sent->to_room && got->hash_follows == sent->hash_follows);
    assert_true(got->is_folder == sent->is_folder && got->is_executable == sent->is_executable);
    assert_int_equal(got->modified, sent->mode < 0 ? 0 : sent->modified);
    assert_int_equal(got->modified_ns, sent->mode < 0 ? -1 : sent->modified_ns);
}

TEST(file_messages_come_back_as_they_went)
{
    uint64_t seed = 1;

    for (int round = 0; round < ROUNDS; round++) {
        struct file_message sent = {.op = (enum file_op)rng_below(&seed, FILE_UNKNOWN)};
        size_t bits = rng_below(&seed, 32);
        struct buf bytes = {0};
        struct frame frame;

        sent.id = any_text(&seed);
        sent.reason = span_text(any_text(&seed));
        sent.name = any_text(&seed);
        sent.sha256 = any_text(&seed);
        sent.size = any_number(&seed);
        sent.files = any_number(&seed);
        sent.to_room = sent.op == FILE_OFFER && bits & 1;
        sent.is_folder = bits & 2;
        sent.is_executable = bits & 4;
        sent.hash_follows = bits & 8;
        sent.mode = bits & 16 ? -1 : any_number(&seed);
        sent.modified = -any_number(&seed);
        sent.modified_ns = any_number(&seed);
        frame = file_frame(&sent);
        assert_int_equal(frame_write(&frame, &bytes), ERR_OK);
        frame_clear(&frame);
        assert_int_equal(frame_parse(buf_span(&bytes), &frame), ERR_OK);

        struct file_message got = file_parse(&frame);
        assert_int_equal(got.op, sent.op);
        assert_string_equal(got.id, sent.id);
        assert_int_equal(got.reason.len, sent.reason.len);
        assert_memory_equal(got.reason.data, sent.reason.data, sent.reason.len);
        if (sent.op == FILE_OFFER)
            assert_same_offer(&got, &sent);
        frame_clear(&frame);
        buf_free(&bytes);
    }
}

TEST(params_come_back_as_they_went)
{
    uint64_t seed = 2;

    for (int round = 0; round < ROUNDS; round++) {
        struct copy_params got,
            sent = {.op = round & 1 ? COPY_GET : COPY_PUT, .is_folder = round & 2};

        sent.sandbox = any_text(&seed);
        sent.name = sent.paths[0] = any_text(&seed);
        sent.paths[1] = any_text(&seed);
        sent.mode = (int)rng_below(&seed, 01000);
        sent.modified = any_number(&seed);
        sent.modified_ns = (int)rng_below(&seed, 1000000000);
        json_t *params = copy_params_pack(&sent);
        assert_true(copy_params_parse(params, &got));
        assert_int_equal(got.op, sent.op);
        assert_string_equal(got.sandbox, sent.sandbox);
        assert_string_equal(sent.op == COPY_PUT ? got.name : got.paths[0], sent.name);
        if (sent.op == COPY_GET)
            assert_string_equal(got.paths[1], sent.paths[1]);
        else
            assert_true(got.is_folder == sent.is_folder && got.mode == sent.mode &&
                        got.modified == sent.modified && got.modified_ns == sent.modified_ns);
        json_decref(params);

        params = file_fetch_params((struct file_fetch){sent.name, (uint64_t)sent.modified});
        assert_string_equal(file_fetch_parse(params).id, sent.name);
        assert_int_equal(file_fetch_parse(params).offset, sent.modified);
        json_decref(params);
    }
}

TEST(wrong_copies_are_refused)
{
    static const char *const wrong[] = {
        "[]", "{\"op\":\"move\",\"paths\":[\"a\"]}", "{\"op\":\"get\",\"paths\":[]}",
        "{\"op\":\"get\",\"paths\":[\"a\",1]}", "{\"op\":\"put\",\"name\":\"a\"}"};
    struct copy_params got;

    for (size_t i = 0; i < COUNT(wrong); i++) {
        json_t *params = json_loads(wrong[i], 0, NULL);

        assert_non_null(params);
        assert_false(copy_params_parse(params, &got));
        json_decref(params);
    }
    assert_null(copy_params_pack(&(struct copy_params){COPY_GET, .paths = {"\xFF"}}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_spelled_as_the_protocol_has_them),
        cmocka_unit_test(file_messages_come_back_as_they_went),
        cmocka_unit_test(params_come_back_as_they_went),
        cmocka_unit_test(wrong_copies_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
