#include "base/text.h"

#include <stdlib.h>

#include "base/testing.h"

static void assert_cleans_to(const char *raw, const char *expected)
{
    char *clean = text_clean(span_text(raw));

    assert_string_equal(clean, expected);
    free(clean);
}

TEST(escapes_become_visible_text)
{
    assert_cleans_to("\033[2Jhi\a", "␛[2Jhi␇");
    assert_cleans_to("a\r\nb\rc\td", "a\nb␍c\td");
    assert_cleans_to("\xC2\x9B!\xFF", "\uFFFD!\uFFFD");
    assert_cleans_to("👩‍💻 日本", "👩‍💻 日本");
}

TEST(any_bytes_clean_to_valid_text_that_cleans_to_itself)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        uint8_t raw[24];
        for (size_t i = 0; i < sizeof raw; i++)
            raw[i] = (uint8_t)rng_next(&seed);
        char *clean = text_clean(span_of(raw, sizeof raw));
        assert_true(utf8_is_valid(span_text(clean)));
        assert_null(strpbrk(clean, "\033\r\a\b\177"));
        assert_cleans_to(clean, clean);
        free(clean);
    }
}

TEST(a_prefix_never_splits_a_character)
{
    assert_int_equal(utf8_prefix(span_text("a🙂b"), 4).len, 1);
    assert_int_equal(utf8_prefix(span_text("a🙂b"), 5).len, 5);
}

TEST(numbers_are_digits_within_their_range)
{
    uint64_t value = 0;

    assert_true(text_to_number("65535", 0, 65535, &value));
    assert_int_equal(value, 65535);
    assert_false(text_to_number("65536", 0, 65535, &value));
    assert_false(text_to_number("-1", 0, 9, &value));
    assert_false(text_to_number("", 0, 9, &value));
    assert_false(text_to_number("18446744073709551617", 0, 9, &value));
}

TEST(a_swap_is_one_mistake)
{
    assert_int_equal(text_distance("gratn", "grant"), 1);
    assert_int_equal(text_distance("", "who"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_become_visible_text),
        cmocka_unit_test(any_bytes_clean_to_valid_text_that_cleans_to_itself),
        cmocka_unit_test(a_prefix_never_splits_a_character),
        cmocka_unit_test(numbers_are_digits_within_their_range),
        cmocka_unit_test(a_swap_is_one_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
