#include "tui/diff_view.h"

#include <limits.h>

#include "base/testing.h"
#include "base/text.h"
#include "term/testbed.h"

static const struct theme theme = {
    .muted = {.fg = COLOR_INDEX(8)},
    .good = {.fg = COLOR_INDEX(2)},
    .error = {.fg = COLOR_INDEX(1)},
};

static const char two_files[] =
    "diff --git a/a b/c b/a b/c\n--- a/a b/c\n+++ b/a b/c\n@@ -1 +1 @@\n"
    "--- sql\n+++ more\n same\n"
    "diff --git \"a/\\351\" \"b/\\351\"\nnew file mode 100644\n";

static void put_rows(const struct diff_view *view, struct rect area, struct buf *out)
{
    struct canvas *canvas = canvas_new(area.cols, area.rows);

    diff_view_draw(view, canvas, area, &theme);
    for (int row = 0; row < area.rows; row++) {
        canvas_row_text(canvas, row, out);
        buf_put_u8(out, '|');
    }
    canvas_free(canvas);
}

static void assert_shows(const struct diff_view *view, struct rect area, const char *wanted)
{
    struct buf text = {0};

    put_rows(view, area, &text);
    assert_string_equal(buf_text(&text), wanted);
    buf_free(&text);
}

TEST(a_changed_line_that_looks_like_a_heading_is_coloured_as_a_change)
{
    struct diff_view *view = diff_view_new("", two_files);
    struct canvas *canvas = canvas_new(40, 9);
    const struct style wanted[] = {theme.muted, theme.muted, theme.code,
                                   theme.error, theme.good,  theme.text};

    diff_view_draw(view, canvas, (struct rect){0, 0, 9, 40}, &theme);
    for (size_t i = 0; i < COUNT(wanted); i++)
        assert_int_equal(canvas_cell(canvas, 1 + (int)i, 2).style.fg, wanted[i].fg);
    canvas_free(canvas);
    diff_view_free(view);
}

TEST(tabs_line_up_and_long_lines_wrap_under_a_mark)
{
    struct diff_view *view = diff_view_new("", "@@\n+\ta\tb\n-abcdefgh-日本語\n\n");

    assert_shows(view, (struct rect){0, 0, 6, 11}, "@@|+    a   b|-abcdefgh-|→日本語|||");
    diff_view_free(view);
}

TEST(every_file_can_be_reached_and_is_named)
{
    struct diff_view *view = diff_view_new("", two_files);
    struct rect area = {0, 0, 3, 40};

    assert_true(span_equal(diff_view_position(view, area).path, span_text("a b/c")));
    assert_int_equal(diff_view_position(view, area).percent, 33);
    for (int i = 0; i < 2; i++) {
        diff_view_to_file(view, false);
        diff_view_scroll(view, area, -1);
        struct diff_position position = diff_view_position(view, area);
        assert_true(position.file == 2 && position.files == 2 && position.percent == 100);
        assert_true(span_equal(position.path, span_text("\\351")));
    }
    diff_view_scroll(view, area, 1);
    diff_view_to_file(view, true);
    diff_view_to_file(view, true);
    assert_shows(view, (struct rect){0, 0, 1, 40}, "diff --git a/a b/c b/a b/c|");
    diff_view_free(view);
}

TEST(scrolling_either_way_passes_every_character_once)
{
    static const char *const parts[] = {"x", "é", "日", "+", "-", "@", "\n", "\n+"};

    for (uint64_t seed = 1, round = 0; round < 40; round++) {
        struct rect area = {0, 0, 1, 3 + (int)rng_below(&seed, 200)};
        struct buf text = {0}, wanted = {0}, seen = {0}, row = {0}, again = {0};
        /* Every tenth is one line of several pieces. */
        for (size_t left = round % 10 ? rng_below(&seed, 200) : 3000; left > 0; left--)
            buf_put_text(&text, parts[rng_below(&seed, round % 10 ? COUNT(parts) : 3)]);
        struct diff_view *view = diff_view_new("", buf_text(&text));
        for (bool is_last = false; !is_last;) {
            row.len = again.len = 0;
            put_rows(view, area, &row);
            struct span shown = span_head(buf_span(&row), row.len - 1);
            if (span_starts(shown, DIFF_VIEW_WRAP_MARK))
                shown = span_skip(shown, strlen(DIFF_VIEW_WRAP_MARK));
            buf_put_span(&seen, text_trim(shown));
            is_last = diff_view_position(view, area).percent == 100;
            diff_view_scroll(view, area, -1);
            diff_view_scroll(view, area, !is_last);
            put_rows(view, area, &again);
            assert_string_equal(buf_text(&again), buf_text(&row));
            diff_view_scroll(view, area, -1);
        }
        for (size_t i = 0; i < text.len; i++)
            buf_put(&wanted, text.data + i, text.data[i] != '\n');
        assert_string_equal(buf_text(&seen), buf_text(&wanted));
        diff_view_free(view);
        buf_free(&text);
        buf_free(&wanted);
        buf_free(&seen);
        buf_free(&row);
        buf_free(&again);
    }
}

TEST(the_ends_of_one_huge_line_are_a_key_away)
{
    struct rect area = {0, 0, 1, 9};
    struct buf text = {0};

    buf_put_text(&text, "+");
    memset(buf_extend(&text, (4 << 20) - 1), 'x', (4 << 20) - 1);
    buf_put_text(&text, "end");
    struct diff_view *view = diff_view_new("", buf_text(&text));
    diff_view_scroll(view, area, -INT_MAX);
    assert_shows(view, area, "→end|");
    diff_view_scroll(view, area, INT_MAX);
    assert_shows(view, area, "+xxxxxxxx|");
    diff_view_free(view);
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_line_that_looks_like_a_heading_is_coloured_as_a_change),
        cmocka_unit_test(tabs_line_up_and_long_lines_wrap_under_a_mark),
        cmocka_unit_test(every_file_can_be_reached_and_is_named),
        cmocka_unit_test(scrolling_either_way_passes_every_character_once),
        cmocka_unit_test(the_ends_of_one_huge_line_are_a_key_away),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
