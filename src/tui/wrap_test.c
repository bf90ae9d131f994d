#include "tui/wrap.h"

#include "base/buf.h"
#include "base/testing.h"
#include "term/width.h"

TEST(rows_break_between_words_where_they_can)
{
    static const char *const cases[][2] = {
        {"one two three", "one two|three|"},      {"12345678 9", "12345678|9|"},
        {"a averylongword", "a|averylon|gword|"}, {"a\n\n  b", "a||  b|"},
        {"   indented", "   inden|ted|"},         {"a 日本語です", "a 日本語|です|"},
        {"1234567e\u0301x", "1234567e\u0301|x|"}, {"1234567👩\u200d💻", "1234567|👩\u200d💻|"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct buf rows = {0};
        for (struct span text = span_text(cases[i][0]); text.len;) {
            struct wrapped row = wrap_row(text, 8, true);
            buf_put_span(&rows, span_head(text, row.len));
            buf_put_u8(&rows, '|');
            text = span_skip(text, row.next);
        }
        assert_string_equal(buf_text(&rows), cases[i][1]);
        buf_free(&rows);
    }
}

TEST(every_row_fits_and_only_the_blank_at_a_break_is_lost)
{
    static const char *const pieces[] = {"a", "long", " ", "  ", "\n", "日", "e\u0301", "👩\u200d💻"};

    for (uint64_t run = 0; run < 2000; run++) {
        uint64_t seed = run;
        struct buf all = {0};
        int cols = (int)rng_below(&seed, 14) - 1;
        bool by_words = rng_below(&seed, 2);
        for (size_t count = rng_below(&seed, 40); count > 0; count--)
            buf_put_text(&all, pieces[rng_below(&seed, COUNT(pieces))]);

        for (struct span text = buf_span(&all); text.len;) {
            struct wrapped row = wrap_row(text, cols, by_words);
            struct span shown = span_head(text, row.len);
            assert_in_range(row.next, MAX(row.len, 1), row.len + 1);
            assert_true(width_of_text(shown) <= cols || grapheme_before(text, row.len) == 0);
            assert_null(memchr(shown.data, '\n', shown.len));
            if (row.next > row.len)
                assert_int_equal(text.data[row.len], row.ends_line ? '\n' : by_words ? ' ' : 0);
            text = span_skip(text, row.next);
        }
        buf_free(&all);
    }
}

TEST(finding_ignores_case_in_any_script)
{
    struct span text = span_text("aab ПРИВЕТ");

    assert_true(span_equal(wrap_find(text, span_text("AB")), span_text("ab")));
    assert_true(span_equal(wrap_find(text, span_text("привет")), span_text("ПРИВЕТ")));
    assert_int_equal(wrap_find(text, span_text("привет!")).len, 0);
    assert_int_equal(wrap_find(text, SPAN_EMPTY).len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_break_between_words_where_they_can),
        cmocka_unit_test(every_row_fits_and_only_the_blank_at_a_break_is_lost),
        cmocka_unit_test(finding_ignores_case_in_any_script),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
