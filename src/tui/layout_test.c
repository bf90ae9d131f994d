#include "tui/layout.h"

#include "base/testing.h"

static bool overlap(struct rect a, struct rect b)
{
    return !rect_is_empty(a) && !rect_is_empty(b) && a.row < b.row + b.rows &&
           b.row < a.row + a.rows && a.col < b.col + b.cols && b.col < a.col + a.cols;
}

static struct layout_wish any_wish(uint64_t seed)
{
    size_t most = rng_below(&seed, 2) ? 25 : 300;
    struct layout_wish wish = {0};

    wish.window.cols = 1 + (int)rng_below(&seed, most);
    wish.window.rows = 1 + (int)rng_below(&seed, most / 2);
    wish.arrangement = (enum arrangement)rng_below(&seed, ARRANGEMENTS);
    if (rng_below(&seed, 2))
        wish.share = LAYOUT_SHARE_MIN + (int)rng_below(&seed, LAYOUT_SHARE_MAX - LAYOUT_SHARE_MIN);
    if (rng_below(&seed, 2)) {
        wish.watched.cols = 2 + (int)rng_below(&seed, 300);
        wish.watched.rows = 1 + (int)rng_below(&seed, 99);
    }
    wish.has_shell = rng_below(&seed, 4);
    wish.is_typing = rng_below(&seed, 2);
    wish.banner_rows = (int)rng_below(&seed, 6);
    wish.input_rows = 1 + (int)rng_below(&seed, 30);
    wish.members = (int)rng_below(&seed, 40);
    return wish;
}

TEST(at_any_size_the_parts_lie_apart_and_inside_the_window)
{
    for (uint64_t seed = 0; seed < 20000; seed++) {
        struct layout_wish wish = any_wish(seed);
        struct layout got = layout_make(&wish);
        const struct rect parts[] = {got.banner,  got.shell,  got.chat,  got.roster,
                                     got.divider, got.status, got.input, got.hints};

        for (size_t i = 0; i < COUNT(parts); i++) {
            if (rect_is_empty(parts[i]))
                continue;
            assert_in_range(parts[i].row, 0, wish.window.rows - parts[i].rows);
            assert_in_range(parts[i].col, 0, wish.window.cols - parts[i].cols);
            for (size_t other = 0; other < i; other++)
                assert_false(overlap(parts[i], parts[other]));
        }
        assert_false(wish.window.rows > 1 && rect_is_empty(got.status));
        assert_false(wish.is_typing && rect_is_empty(got.input));
    }
}

TEST(typing_a_message_never_resizes_the_shell)
{
    for (uint64_t seed = 0; seed < 5000; seed++) {
        struct layout_wish wish = any_wish(seed);
        struct term_size before = layout_make(&wish).shell_size;

        wish.is_typing = !wish.is_typing;
        wish.input_rows = 1;
        assert_int_equal(layout_make(&wish).shell_size.cols, before.cols);
        assert_int_equal(layout_make(&wish).shell_size.rows, before.rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_any_size_the_parts_lie_apart_and_inside_the_window),
        cmocka_unit_test(typing_a_message_never_resizes_the_shell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
