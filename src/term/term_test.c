#include "term/term.h"

#include <stdio.h>

#include "base/testing.h"

#define CSI "\033["

/* A screen is written as its rows with | between them. */
struct example {
    const char *output;
    const char *screen;
    int row;
    int col;
};

static void feed(struct term *term, const char *output)
{
    term_feed(term, span_text(output));
}

static struct term *after(int cols, int rows, const char *output)
{
    struct term *term = term_new(cols, rows, 100);

    feed(term, output);
    return term;
}

/* The scrollback comes first, and ends in ^. Blank rows at the bottom are left out. */
static void assert_screen(const struct term *term, const char *screen, int row, int col)
{
    struct buf seen = {0};
    struct buf wanted = {0};

    for (int y = -term_scrollback(term); y < term_size(term).rows; y++) {
        term_row_text(term, y, &seen);
        buf_put_u8(&seen, y == -1 ? '^' : '|');
    }
    while (seen.len && seen.data[seen.len - 1] == '|')
        seen.len--;
    buf_printf(&seen, " at %d,%d", term_cursor(term).row, term_cursor(term).col);
    buf_printf(&wanted, "%s at %d,%d", screen, row, col);
    assert_string_equal(buf_text(&seen), buf_text(&wanted));
    buf_free(&seen);
    buf_free(&wanted);
}

/* Each on a new screen of 6 columns and 4 rows. */
static void assert_examples(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct term *term = after(6, 4, examples[i].output);
        assert_screen(term, examples[i].screen, examples[i].row, examples[i].col);
        term_free(term);
    }
}

#define ASSERT_EXAMPLES(...)                                                                       \
    static const struct example examples[] = {__VA_ARGS__};                                        \
    assert_examples(examples, COUNT(examples))

#define FOUR_ROWS "a\r\nb\r\nc\r\nd"

TEST(text_wraps_only_when_the_next_character_comes)
{
    ASSERT_EXAMPLES({"abcdef", "abcdef", 0, 5}, {"abcdefg", "abcdef|g", 1, 1},
                    {"abcdef\r\ng", "abcdef|g", 1, 1},
                    {"abcdef" CSI "m" CSI "Kg", "abcdef|g", 1, 1},
                    {CSI "?7labcdefgh", "abcdeh", 0, 5}, {"abcdefg\b\bX", "abcdeX|g", 0, 5},
                    {"a\r\n\bb", "a|b", 1, 1});
}

TEST(the_cursor_moves_and_stays_on_the_screen)
{
    ASSERT_EXAMPLES({CSI "2;3Hx", "|  x", 1, 3}, {CSI "99999999999;99H", "", 3, 5},
                    {CSI "3;3H" CSI "A" CSI "2C", "", 1, 4}, {CSI "9A" CSI "9D", "", 0, 0},
                    {CSI "3d" CSI "4G", "", 2, 3}, {"ab" CSI "2E", "ab", 2, 0},
                    {"ab\0337\r\n\0338c", "abc", 0, 3}, {"\tx", "     x", 0, 5},
                    {"ab\033H\r\t", "ab", 0, 2}, {"ab\033Hcd" CSI "Z", "abcd", 0, 2},
                    {CSI "20ha\nb", "a|b", 1, 1});
}

TEST(characters_are_erased_inserted_and_repeated)
{
    ASSERT_EXAMPLES(
        {"abcde" CSI "3G" CSI "K", "ab", 0, 2}, {"abcde" CSI "3G" CSI "1K", "   de", 0, 2},
        {"abcde" CSI "2G" CSI "2X", "a  de", 0, 1}, {"abcde" CSI "2G" CSI "2P", "ade", 0, 1},
        {"abcde" CSI "2G" CSI "2@", "a  bcd", 0, 1}, {"abc\r" CSI "4hxy", "xyabc", 0, 2},
        {"x" CSI "3b", "xxxx", 0, 4}, {CSI "3b", "", 0, 0},
        {"ab\r" CSI "4hx" CSI "2b", "xxxab", 0, 3}, {FOUR_ROWS CSI "2;2H" CSI "J", "a|b", 1, 1},
        {FOUR_ROWS CSI "2H" CSI "1J", "||c|d", 1, 0}, {FOUR_ROWS CSI "2J", "", 3, 1},
        {"\033(0lqk\033(Bq\033)0\016x\017x", "┌─┐q│x", 0, 5});
}

TEST(a_wide_character_is_never_left_in_half)
{
    ASSERT_EXAMPLES({"日本", "日本", 0, 4}, {"abcde日", "abcde|日", 1, 2},
                    {"日本" CSI "2Gx", " x本", 0, 2}, {"日本\rx", "x 本", 0, 1},
                    {"日本" CSI "2G語", " 語", 0, 3}, {"日本語\r" CSI "@", " 日本", 0, 0},
                    {"日本\r" CSI "P", " 本", 0, 0}, {"日本" CSI "4G" CSI "K", "日", 0, 3});
}

TEST(marks_join_their_character_and_emoji_count_as_in_wcwidth)
{
    ASSERT_EXAMPLES({"e\u0301x", "e\u0301x", 0, 2}, {"abcdee\u0301x", "abcdee\u0301|x", 1, 1},
                    {"日\u0301x", "日\u0301x", 0, 3}, {"\u0301x", "x", 0, 1},
                    {"e\u0301\r" CSI "@", " e\u0301", 0, 0}, {"e\u0301\rx", "x", 0, 1},
                    {"🚀>", "🚀>", 0, 3}, {"👩\u200d💻x", "👩\u200d💻x", 0, 5}, {"🇩🇪", "🇩🇪", 0, 2},
                    {"❤\ufe0fx", "❤\ufe0fx", 0, 2}, {"a\xe2\x80\xaey\xc2\x9bz", "ayz", 0, 3});
}

TEST(a_pile_of_marks_stops_at_the_limit)
{
    struct term *term = after(6, 4, "e");

    for (int i = 0; i < 1000; i++)
        feed(term, "\u0301");
    assert_int_equal(strlen(term_cell(term, 0, 0).text), CELL_TEXT_MAX);
    term_free(term);
}

TEST(bad_bytes_and_unknown_sequences_lose_no_text)
{
    ASSERT_EXAMPLES({"x\xffy", "x\ufffdy", 0, 3}, {"\xe6\x97x", "\ufffdx", 0, 2},
                    {"\xc0\xafx", "\ufffd\ufffdx", 0, 3}, {"\xe6" CSI "Cx", "\ufffd x", 0, 3},
                    {CSI "1;2\030x", "x", 0, 1}, {CSI ">4;2m" CSI "?1u" CSI "1$zx", "x", 0, 1},
                    {"\033]0;日本\ax\033]8;;http://a\033\\y", "xy", 0, 2},
                    {"\033Pq#0\a~\033\\\033_G\033\\x", "x", 0, 1}, {CSI "2\nCx", "|  x", 1, 3});
}

TEST(a_scroll_region_moves_only_its_own_rows)
{
#define MIDDLE FOUR_ROWS CSI "2;3r"
    ASSERT_EXAMPLES({MIDDLE CSI "3H\n", "a|c||d", 2, 0}, {MIDDLE CSI "2H\033M", "a||b|d", 1, 0},
                    {MIDDLE CSI "2H" CSI "L", "a||b|d", 1, 0},
                    {MIDDLE CSI "2H" CSI "9M", "a|||d", 1, 0}, {MIDDLE CSI "S", "a|c||d", 0, 0},
                    {MIDDLE CSI "T", "a||b|d", 0, 0}, {MIDDLE CSI "L", "a|b|c|d", 0, 0},
                    {MIDDLE CSI "4H\nx", "a|b|c|x", 3, 1},
                    {MIDDLE CSI "?6h" CSI "9H", "a|b|c|d", 2, 0},
                    {FOUR_ROWS CSI "1;3r" CSI "3H\n", "a^b|c||d", 2, 0},
                    {MIDDLE CSI "!p" CSI "4H\n", "a^b|c|d", 3, 0});
}

TEST(the_alternate_screen_leaves_the_main_one_alone)
{
    ASSERT_EXAMPLES({"ab" CSI "?1049hx", "  x", 0, 3},
                    {"ab" CSI "?1049h\0337" FOUR_ROWS "\n\n" CSI "?1049l", "ab", 0, 2},
                    {CSI "?1049hx" CSI "?1049l" CSI "?1049h", "", 0, 0},
                    {CSI "?47hx" CSI "?47l" CSI "?47h", "x", 0, 1},
                    {FOUR_ROWS "\n" CSI "?1049hx\033c", "a^", 0, 0});
}

TEST(styles_are_read_in_every_form)
{
    static const struct {
        const char *params;
        struct style style;
    } cases[] = {
        {"1;3;7;9", {0, 0, ATTR_BOLD | ATTR_ITALIC | ATTR_REVERSE | ATTR_STRIKE}},
        {"1;2;4;22", {0, 0, ATTR_UNDERLINE}},
        {"31;102", {COLOR_INDEX(1), COLOR_INDEX(10)}},
        {"31;41;39;49", {0}},
        {"1;31;", {0}},
        {"1;38;5;33;48;5;226", {COLOR_INDEX(33), COLOR_INDEX(226), ATTR_BOLD}},
        {"38;2;1;2;3;1", {COLOR_RGB(0x010203), 0, ATTR_BOLD}},
        {"38:2::1:2:3;48:2:4:5:6", {COLOR_RGB(0x010203), COLOR_RGB(0x040506)}},
        {"38;2;0;0;0", {COLOR_RGB(0)}},
        {"4:3;58;2;1;1;1", {0, 0, ATTR_UNDERLINE_CURLY}},
        {"31;38;5;256;38;2;1", {COLOR_INDEX(1)}},
        {"000000000000000000000000000000000000001", {0, 0, ATTR_BOLD}},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct term *term = after(6, 1, CSI);
        feed(term, cases[i].params);
        feed(term, "mx\n");
        if (!style_equal(term_cell(term, -1, 0).style, cases[i].style))
            fail_msg("%s", cases[i].params);
        term_free(term);
    }
}

TEST(erasing_takes_the_background_and_no_other_style)
{
    struct term *term = after(6, 2, "abc" CSI "1;31;44m\b" CSI "K\n\n");
    struct style blue = {.bg = COLOR_INDEX(4)};

    assert_true(style_equal(term_cell(term, -1, 1).style, STYLE_PLAIN));
    assert_true(style_equal(term_cell(term, -1, 5).style, blue));
    assert_true(style_equal(term_cell(term, 1, 0).style, blue));
    term_free(term);
}

TEST(input_modes_follow_the_program)
{
    struct term *term = after(6, 4, CSI "?1;2004;1004;1002;1006h\033=" CSI "?25l" CSI "5 q");
    struct term_modes modes = term_modes(term);

    assert_true(modes.app_cursor && modes.app_keypad && modes.bracketed_paste &&
                modes.focus_events);
    assert_int_equal(modes.mouse, MOUSE_MODE_DRAG);
    assert_false(term_cursor(term).visible);
    assert_int_equal(term_cursor(term).shape, CURSOR_BAR_BLINKING);
    feed(term, CSI "?1000;1015;2004l");
    assert_int_equal(term_modes(term).mouse, MOUSE_MODE_OFF);
    assert_int_equal(term_modes(term).mouse_encoding, MOUSE_ENCODING_SGR);
    assert_false(term_modes(term).bracketed_paste);
    feed(term, "\033c");
    modes = term_modes(term);
    assert_false(modes.app_cursor || modes.app_keypad || modes.focus_events ||
                 modes.mouse_encoding);
    assert_true(term_cursor(term).visible);
    term_free(term);
}

TEST(queries_are_answered_and_never_with_the_programs_own_text)
{
    static const char *const cases[][2] = {
        {CSI "c", CSI "?62;22;52c"},
        {CSI "?u" CSI ">31u" CSI "?u" CSI "=4;3u" CSI "?u", CSI "?0u" CSI "?5u" CSI "?1u"},
        {CSI ">1u" CSI ">5u" CSI "<u" CSI "?u" CSI "<99u" CSI "?u", CSI "?1u" CSI "?0u"},
        {CSI ">1u" CSI "?1049h" CSI "?u" CSI ">5u" CSI "?1049l" CSI "?u", CSI "?0u" CSI "?1u"},
        {CSI ">1u" CSI ">4;2m" CSI "?4m" CSI "!p" CSI "?u" CSI "?4m",
         CSI ">4;2m" CSI "?0u" CSI ">4;0m"},
        {CSI "?2026$p" CSI "?996n" CSI "?0u", CSI "?2026;2$y" CSI "?997;1n"},
        {CSI "4:3m\033P$qm\033\\", "\033P1$r0;4:3m\033\\"},
        {CSI "48;2;1;2;3m\033P$qm\033\\", "\033P1$r0;48:2::1:2:3m\033\\"},
        {"\033P+q5463;0a\033\\", "\033P1+r5463\033\\\033P0+r\033\\"},
        {"\033]99;i=a-1:p=?;\a\033]99;i=$(x):p=?;\a",
         "\033]99;i=a-1:p=?;o=always:p=title,body\033\\"},
        {CSI ">c", CSI ">1;277;0c"},
        {CSI "5n", CSI "0n"},
        {"\n日" CSI "6n", CSI "2;3R"},
        {CSI "2;3r" CSI "?6h" CSI "6n", CSI "1;1R"},
        {CSI "18t", CSI "8;4;6t"},
        {CSI "?2004h" CSI "?2004$p" CSI "4$p" CSI "?77$p",
         CSI "?2004;1$y" CSI "4;2$y" CSI "?77;0$y"},
        {"\033]11;?\a", "\033]11;rgb:0000/0000/0000\a"},
        {"\033]4;196;?\033\\", "\033]4;196;rgb:ffff/0000/0000\033\\"},
        {"\033P$qreboot\n\033\\", "\033P0$r\033\\"},
        {"\033]2;reboot\a" CSI "21t\033]52;c;?\a\005", ""},
        {CSI "?62;22c" CSI ">1;277;0c", ""},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct term *term = after(6, 4, cases[i][0]);
        struct buf replies = {0};
        term_take_replies(term, &replies);
        assert_string_equal(buf_text(&replies), cases[i][1]);
        assert_false(term_take_replies(term, &replies));
        buf_free(&replies);
        term_free(term);
    }
}

TEST(replies_that_nobody_takes_stop_at_the_limit)
{
    struct term *term = after(6, 4, "");
    struct buf replies = {0};

    for (int i = 0; i < TERM_REPLIES_MAX; i++)
        feed(term, CSI "c");
    term_take_replies(term, &replies);
    assert_in_range(replies.len, TERM_REPLIES_MAX - 16, TERM_REPLIES_MAX);
    assert_int_equal(replies.data[replies.len - 1], 'c');
    buf_free(&replies);
    term_free(term);
}

TEST(resizing_rewraps_lines_and_keeps_the_cursor_on_its_character)
{
    struct term *term = after(6, 3, "abcdefgh\r\n$ 日本x\b");

    assert_screen(term, "abcdef^gh|$ 日本|x", 2, 0);
    term_resize(term, 10, 3);
    assert_screen(term, "abcdefgh|$ 日本x", 1, 6);
    term_resize(term, 3, 2);
    assert_screen(term, "abc|def|gh|$^日|本x", 1, 2);
    term_resize(term, 10, 5);
    assert_screen(term, "abcdefgh|$ 日本x", 1, 6);
    term_resize(term, -1, 1 << 20);
    assert_int_equal(term_size(term).cols, TERM_COLS_MIN);
    assert_int_equal(term_size(term).rows, TERM_ROWS_MAX);
    term_free(term);
}

TEST(a_cleared_screen_stays_clear_and_the_alternate_one_is_cropped)
{
    struct term *term = after(6, 2, FOUR_ROWS CSI "H" CSI "2J$");

    term_resize(term, 8, 4);
    assert_screen(term, "a|b^$", 0, 1);
    feed(term, CSI "?1049h\rab日cd");
    term_resize(term, 3, 4);
    assert_screen(term, "a|b^ab", 0, 2);
    term_free(term);
}

TEST(any_resizes_and_back_give_the_same_text)
{
    static const char *const pieces[] = {"a", "word", " x", "日", "e\u0301", "🚀", "\r\n"};

    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        struct term *kept = term_new(12, 5, 1000);
        struct term *moved = term_new(12, 5, 1000);
        for (int i = 0; i < 100; i++) {
            const char *piece = pieces[rng_below(&seed, COUNT(pieces))];
            feed(kept, piece);
            feed(moved, piece);
            if (rng_below(&seed, 10) == 0)
                term_resize(moved, 2 + (int)rng_below(&seed, 20), 1 + (int)rng_below(&seed, 8));
        }
        term_resize(moved, 12, 5);

        int shift = term_scrollback(kept) - term_scrollback(moved);
        for (int y = -term_scrollback(kept); y < 5; y++)
            for (int x = 0; x < 12; x++)
                assert_string_equal(term_cell(kept, y, x).text,
                                    term_cell(moved, y + shift, x).text);
        assert_int_equal(term_cursor(kept).row + shift, term_cursor(moved).row);
        assert_int_equal(term_cursor(kept).col, term_cursor(moved).col);
        term_free(kept);
        term_free(moved);
    }
}

TEST(the_scrollback_keeps_its_newest_lines)
{
    struct term *term = term_new(8, 1, 3);
    struct buf lines = {0};

    for (int i = 1; i <= 1000; i++)
        buf_printf(&lines, "日e\u0301%d\r\n", i);
    term_feed(term, buf_span(&lines));
    assert_screen(term, "日e\u0301998|日e\u0301999|日e\u03011000^", 0, 0);
    assert_int_equal(term_scrolled(term), 1000);
    assert_string_equal(term_cell(term, -4, 0).text, " ");
    feed(term, "x" CSI "3J");
    assert_screen(term, "x", 0, 1);
    buf_free(&lines);
    term_free(term);
}

TEST(a_link_outlasts_styles_and_needs_a_safe_scheme)
{
    struct term *term = after(6, 2,
                              "\033]8;id=x;https://a/é b;c\a" CSI "4;58;5;9ma" CSI "mb"
                              "\033]8;;file:///etc\ac\033]8;;javascript:x\ad\r\n\n");

    assert_string_equal(term_cell(term, -1, 0).link, "https://a/%C3%A9%20b;c");
    assert_int_equal(term_cell(term, -1, 0).underline_color, COLOR_INDEX(9));
    assert_string_equal(term_cell(term, -1, 1).link, "https://a/%C3%A9%20b;c");
    assert_int_equal(term_cell(term, -1, 1).underline_color, COLOR_DEFAULT);
    assert_null(term_cell(term, -1, 2).link);
    assert_null(term_cell(term, -1, 3).link);

    for (int i = 0; i < TERM_EXTRAS_MAX; i++) {
        char link[64];
        snprintf(link, sizeof link, "\033]8;;http://%d\a\rx", i);
        feed(term, link);
    }
    assert_null(term_cell(term, -1, 0).link);
    assert_string_equal(term_cell(term, 1, 0).link, "http://8191");
    term_free(term);
}

TEST(titles_and_notifications_are_clean_lines)
{
    struct term *term = after(6, 2, "\033]0;sh\a" CSI "22;0t\033]2;vi\n\xc2\x9b\a");

    assert_string_equal(term_title(term), "vi \ufffd");
    feed(term, CSI "23;0t" CSI "23;0t\033]9;4;1;50\a\033]99;i=1:d=0;Bu\a\033]99;i=1:d=0;ild\a");
    assert_string_equal(term_title(term), "sh");
    assert_int_equal(term_notices(term), 0);
    feed(term, "\033]99;i=1:p=body:e=1;ZG9uZQ==\033\\");
    assert_string_equal(term_notice(term), "Build: done");
    feed(term, "\033]9;3 tests failed\a");
    assert_string_equal(term_notice(term), "3 tests failed");
    term_free(term);
}

TEST(the_clipboard_takes_long_text_and_tells_of_longer)
{
    struct term *term = after(6, 2, "\033]52;c;aGVs\r\nbG8\a\033]52;c;?\a");
    struct buf text = {0};

    assert_int_equal(term_take_copy(term, &text), COPY_TEXT);
    assert_string_equal(buf_text(&text), "hello");
    assert_int_equal(term_take_copy(term, &text), COPY_NONE);
    for (size_t groups = TERM_COPY_MAX / 3; groups < TERM_COPY_MAX; groups += groups / 3) {
        feed(term, "\033]52;;");
        for (size_t i = 0; i < groups; i++)
            feed(term, "eHh4");
        feed(term, "\a");
        assert_int_equal(term_take_copy(term, &text),
                         groups * 3 > TERM_COPY_MAX ? COPY_TOO_LARGE : COPY_TEXT);
    }
    assert_int_equal(text.len, 5 + TERM_COPY_MAX / 3 * 3);
    buf_free(&text);
    term_free(term);
}

TEST(half_a_frame_is_never_shown)
{
    struct term *term = after(6, 2, "");

    term_hold_frames(term);
    feed(term, CSI "?2026ha" CSI "?20");
    assert_screen(term, "", 0, 0);
    feed(term, "26l" CSI "?2026h\rb");
    assert_screen(term, "a", 0, 1);
    assert_int_equal(term_open_frame(term), 2);
    term_end_frame(term);
    feed(term, "c");
    assert_screen(term, "bc", 0, 2);
    term_free(term);
}

TEST(programs_learn_the_colours_that_a_terminal_reported)
{
    struct term *term = after(6, 2, CSI "?2031h");
    struct screen_colors colors = color_defaults();
    struct buf replies = {0};

    assert_true(color_take_report(&colors, span_text("\033]11;rgb:fdfd/f6f6/e3e3\033\\")));
    assert_true(color_take_report(&colors, span_text("\033]4;1;rgba:f/80/000/ff\a")));
    assert_false(color_take_report(&colors, span_text("\033]4;16;rgb:0/0/0\a")));
    term_set_colors(term, &colors);
    term_set_colors(term, &colors);
    feed(term, "\033]11;?\a\033]4;1;?\a");
    term_take_replies(term, &replies);
    assert_string_equal(buf_text(&replies), CSI "?997;2n\033]11;rgb:fdfd/f6f6/e3e3\a"
                                                "\033]4;1;rgb:ffff/8080/0000\a");
    buf_free(&replies);
    term_free(term);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_wraps_only_when_the_next_character_comes),
        cmocka_unit_test(the_cursor_moves_and_stays_on_the_screen),
        cmocka_unit_test(characters_are_erased_inserted_and_repeated),
        cmocka_unit_test(a_wide_character_is_never_left_in_half),
        cmocka_unit_test(marks_join_their_character_and_emoji_count_as_in_wcwidth),
        cmocka_unit_test(a_pile_of_marks_stops_at_the_limit),
        cmocka_unit_test(bad_bytes_and_unknown_sequences_lose_no_text),
        cmocka_unit_test(a_scroll_region_moves_only_its_own_rows),
        cmocka_unit_test(the_alternate_screen_leaves_the_main_one_alone),
        cmocka_unit_test(styles_are_read_in_every_form),
        cmocka_unit_test(erasing_takes_the_background_and_no_other_style),
        cmocka_unit_test(input_modes_follow_the_program),
        cmocka_unit_test(queries_are_answered_and_never_with_the_programs_own_text),
        cmocka_unit_test(a_link_outlasts_styles_and_needs_a_safe_scheme),
        cmocka_unit_test(titles_and_notifications_are_clean_lines),
        cmocka_unit_test(the_clipboard_takes_long_text_and_tells_of_longer),
        cmocka_unit_test(half_a_frame_is_never_shown),
        cmocka_unit_test(programs_learn_the_colours_that_a_terminal_reported),
        cmocka_unit_test(replies_that_nobody_takes_stop_at_the_limit),
        cmocka_unit_test(resizing_rewraps_lines_and_keeps_the_cursor_on_its_character),
        cmocka_unit_test(a_cleared_screen_stays_clear_and_the_alternate_one_is_cropped),
        cmocka_unit_test(any_resizes_and_back_give_the_same_text),
        cmocka_unit_test(the_scrollback_keeps_its_newest_lines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
