#include "sandbox/task/capture.h"

#include "base/testing.h"
#include "base/text.h"

TEST(any_text_split_anywhere_stays_valid_and_within_the_limit)
{
    static const char *const characters[] = {"a", "\n", "é", "語", "🙂"};

    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        struct capture capture = {.max = 256 + rng_below(&seed, 100)};
        struct buf text = {0}, out = {0};

        for (size_t left = rng_below(&seed, 600); left; left--)
            buf_put_text(&text, characters[rng_below(&seed, COUNT(characters))]);
        for (struct span rest = buf_span(&text); rest.len;) {
            struct span piece = span_head(rest, 1 + rng_below(&seed, round % 2 ? 7 : 700));
            capture_add(&capture, piece);
            rest = span_skip(rest, piece.len);
            out.len = 0;
            capture_render(&capture, false, &out);
            assert_true(utf8_is_valid(buf_span(&out)) && out.len <= capture.max);
            assert_true(capture.tail.len <= 2 * capture.max);
        }
        out.len = 0;
        bool clipped = capture_render(&capture, true, &out);
        assert_int_equal(clipped, text.len > capture.max);
        if (clipped) {
            assert_memory_equal(out.data, text.data, 90);
            assert_memory_equal(out.data + out.len - 90, text.data + text.len - 90, 90);
        } else {
            assert_true(span_equal(buf_span(&out), buf_span(&text)));
        }
        capture_free(&capture);
        buf_free(&text);
        buf_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_split_anywhere_stays_valid_and_within_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
