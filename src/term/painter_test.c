#include "term/painter.h"

#include <stdio.h>

#include "base/testing.h"
#include "term/properties.h"

#define SEEDS 400

static void put_sequence(uint64_t *seed, struct buf *out)
{
    static const char finals[] = "@ABCDEFGHHHIJKKLLMMPSTXZbdgrrsun";
    static const int modes[] = {1, 6, 7, 9, 25, 47, 1000, 1003, 1004, 1006, 1047, 1049, 1049, 2004};
    size_t a = rng_below(seed, rng_below(seed, 3) ? 4 : 26);
    size_t b = rng_below(seed, 26);

    switch (rng_below(seed, 8)) {
    case 0:
        buf_printf(out, "\033[?%d%c", modes[b % COUNT(modes)], a % 2 ? 'h' : 'l');
        break;
    case 1:
        buf_printf(out, "\033[%zu;%zum", a, 30 + b);
        break;
    case 2:
        buf_printf(out, a % 2 ? "\033[38;5;%zu;4:%zum" : "\033[48;2;9;%zu;%zum", b * 9, a);
        break;
    default:
        buf_printf(out, b % 2 ? "\033[%zu;%zu" : "\033[%zu", a, b);
        buf_put_u8(out, finals[rng_below(seed, sizeof finals - 1)]);
    }
}

/* Output that is mostly meaningful, with noise, and actions in the middle of anything. */
static void generate(uint64_t seed, struct buf *out)
{
    static const char *const pieces[] = {
        "\r\n",
        "\r\n",
        "\n",
        "\r",
        "\b",
        "\t",
        "a",
        "word ",
        "   ",
        "a line that is longer than the screen is wide",
        "日",
        "本語の文字",
        "é",
        "e\u0301",
        "\u0301",
        "👩\u200d💻",
        "🇩🇪",
        "👍🏽",
        "❤\ufe0f",
        "\u200d",
        "कि",
        "🚀",
        "─",
        "\033[m",
        "\033[m",
        "\033M",
        "\033D",
        "\0337",
        "\0338",
        "\033(0",
        "\033(B",
        "\033[4h",
        "\033[4l",
        "\033[20h",
        "\033[20l",
        "\033=",
        "\033[r",
        "\033[3 q",
        "\033]0;title\a",
        "\033]11;?\a",
        "\033]8;;https://example.org/a\033\\",
        "\033]8;id=1;mailto:b@example.org\a",
        "\033]8;;file:///etc\a",
        "\033]8;;\a",
        "\033]8;;http://x/",
        "\033[4;58;5;9m",
        "\033[58:2::1:2:3m",
        "\033[59m",
        "\033]2; \xc2\x9b",
        "\033[22t",
        "\033[23t",
        "\033]9;done\a",
        "\033]99;d=0:e=1;eA==\a",
        "\033]99;p=body;",
        "\033]52;c;eA==\a",
        "\033[99;56;59K",
        "\033[98;50;59;27K",
        "\033[>5u",
        "\033[<u",
        "\033[=1;3u",
        "\033[>4;2m",
        "\033[?2026h",
        "\033[?2026l",
        "\033P$qm",
        "\033P",
        "\033\\",
        "\033c",
        "\033[!p",
        "\a",
    };

    for (int i = 0; i < 250; i++) {
        size_t kind = rng_below(&seed, 20);
        if (kind < 10) {
            buf_put_text(out, pieces[rng_below(&seed, COUNT(pieces))]);
        } else if (kind < 16) {
            put_sequence(&seed, out);
        } else if (kind < 17) {
            buf_put_u8(out, (uint8_t)rng_next(&seed));
        } else {
            out->len -= out->len && rng_below(&seed, 8) == 0;
            buf_put_u32(out, (uint32_t)PROPERTY_ACTION << 24 | (uint32_t)rng_next(&seed));
        }
    }
}

static void assert_holds(bool (*property)(struct span))
{
    struct buf input = {0};

    for (int seed = 0; seed < SEEDS; seed++) {
        input.len = 0;
        generate((uint64_t)seed, &input);
        if (!property(buf_span(&input)))
            fail_msg("seed %d", seed);
    }
    buf_free(&input);
}

TEST(output_may_be_split_anywhere)
{
    assert_holds(property_splits_agree);
}

TEST(viewers_show_what_the_owner_shows)
{
    assert_holds(property_viewers_agree);
}

TEST(hostile_paint_and_text_reach_a_terminal_only_as_cells)
{
    assert_holds(property_draws_cells);
}

TEST(the_safety_check_refuses_what_could_steer_a_terminal)
{
    assert_false(property_is_safe(span_text("\033]52;c;eA==\a"), false));
    assert_false(property_is_safe(span_text("\033]8;id=1;file:///etc\033\\"), true));
    assert_false(property_is_safe(span_text("\033]8;id=1;http://x\033\\"), false));
    assert_false(property_is_safe(span_text("\033]2;title\033\\"), true));
    assert_false(property_is_safe(span_text("\033[6n"), false));
    assert_false(property_is_safe(span_text("\xc2\x9b"), false));
    assert_false(property_is_safe(span_text("\033[?1000h"), true));
}

struct pair {
    struct term *owner;
    struct term *viewer;
    struct painter *painter;
    struct buf paint;
};

static struct pair pair_new(int cols, int rows)
{
    return (struct pair){term_new(cols, rows, 5000), term_new(cols, rows, 5000), painter_new()};
}

static void pair_free(struct pair *pair)
{
    term_free(pair->owner);
    term_free(pair->viewer);
    painter_free(pair->painter);
    buf_free(&pair->paint);
}

/* Returns the paint's length. */
static size_t show(struct pair *pair, const char *output)
{
    term_feed(pair->owner, span_text(output));
    pair->paint.len = 0;
    painter_update(pair->painter, pair->owner, &pair->paint);
    term_resize(pair->viewer, painter_size(pair->painter).cols, painter_size(pair->painter).rows);
    term_feed(pair->viewer, buf_span(&pair->paint));
    assert_true(pair->paint.len <= PAINT_BYTES_MAX);
    assert_true(painter_is_behind(pair->painter) ||
                property_same_screen(pair->owner, pair->viewer));
    return pair->paint.len;
}

static void join(struct pair *pair)
{
    struct term_size size = term_size(pair->owner);

    term_free(pair->viewer);
    pair->viewer = term_new(size.cols, size.rows, 5000);
    pair->paint.len = 0;
    painter_snapshot(pair->painter, pair->owner, &pair->paint);
    assert_true(pair->paint.len <= PAINT_BYTES_MAX);
    term_feed(pair->viewer, buf_span(&pair->paint));
}

static void count_to(struct pair *pair, int last)
{
    for (int i = 1; i <= last; i++) {
        char line[32];
        snprintf(line, sizeof line, "this is line %d\r\n", i);
        term_feed(pair->owner, span_text(line));
    }
}

static void assert_row(const struct term *term, int row, const char *wanted)
{
    struct buf text = {0};

    term_row_text(term, row, &text);
    assert_string_equal(buf_text(&text), wanted);
    buf_free(&text);
}

TEST(a_key_or_a_scroll_costs_a_few_bytes)
{
    struct pair pair = pair_new(80, 50);

    count_to(&pair, 60);
    show(&pair, "$ ");
    assert_int_equal(show(&pair, ""), 0);
    assert_in_range(show(&pair, "x"), 1, 10);
    assert_in_range(show(&pair, "\r\n$ "), 1, 20);
    assert_in_range(show(&pair, "\033[2;49r\033[2H\033Mabove"), 1, 40);
    assert_in_range(show(&pair, "\033[49H\nbelow"), 1, 40);
    pair_free(&pair);
}

TEST(a_flood_sends_only_its_newest_lines_and_a_newcomer_gets_more)
{
    struct pair pair = pair_new(40, 5);

    count_to(&pair, 3000);
    assert_in_range(show(&pair, ""), 1, 25 * PAINT_SCROLLED_MAX);
    assert_int_equal(term_scrollback(pair.viewer), PAINT_SCROLLED_MAX);
    assert_row(pair.viewer, -1, "this is line 2996");
    assert_row(pair.viewer, -PAINT_SCROLLED_MAX, "this is line 2797");
    join(&pair);
    assert_int_equal(term_scrollback(pair.viewer), PAINT_HISTORY_MAX);
    assert_row(pair.viewer, -PAINT_HISTORY_MAX, "this is line 1997");
    show(&pair, "\033[3J");
    assert_int_equal(term_scrollback(pair.viewer), 0);
    pair_free(&pair);
}

TEST(colours_reach_a_newcomer_and_the_next_line_is_plain)
{
    struct pair pair = pair_new(20, 4);

    show(&pair, "\033[1;38;5;33;48;5;226mhi\033[0m\r\n\033[1;38;2;1;2;3;48;2;4;5;6mhi\033[0m\r\nx");
    join(&pair);
    assert_true(style_equal(term_cell(pair.viewer, 0, 1).style,
                            (struct style){COLOR_INDEX(33), COLOR_INDEX(226), ATTR_BOLD}));
    assert_true(style_equal(term_cell(pair.viewer, 1, 1).style,
                            (struct style){COLOR_RGB(0x010203), COLOR_RGB(0x040506), ATTR_BOLD}));
    assert_true(style_equal(term_cell(pair.viewer, 2, 0).style, STYLE_PLAIN));
    pair_free(&pair);
}

TEST(a_viewer_rewraps_lines_that_scrolled_off)
{
    struct pair pair = pair_new(10, 3);

    show(&pair, "0123456789abcde\r\n012345678日本\r\n\r\n\r\n");
    term_resize(pair.owner, 20, 3);
    show(&pair, "");
    assert_row(pair.viewer, -2, "0123456789abcde");
    assert_row(pair.viewer, -1, "012345678日本");
    pair_free(&pair);
}

TEST(a_line_that_wraps_at_a_glyph_of_doubtful_width_stays_one_line)
{
    static const char *const lines[] = {"0123456789😀b", "012345678😀b", "01234567😀b",
                                        "012345678น้ำใจ"};

    for (size_t i = 0; i < COUNT(lines); i++) {
        struct pair pair = pair_new(10, 3);

        show(&pair, lines[i]);
        assert_true(term_row_wraps(pair.viewer, 0));
        show(&pair, "\r\n\r\n\r\n");
        term_resize(pair.owner, 20, 3);
        show(&pair, "");
        assert_row(pair.viewer, -1, lines[i]);
        pair_free(&pair);
    }
}

TEST(the_main_screen_returns_after_a_pager_was_resized)
{
    struct pair pair = pair_new(40, 10);

    count_to(&pair, 99);
    show(&pair, "\033[?1049h\033[Hpager");
    join(&pair);
    term_resize(pair.owner, 10, 4);
    show(&pair, "");
    term_resize(pair.owner, 50, 12);
    show(&pair, "\033[?1049l$ ");
    assert_row(pair.viewer, 0, "this is line 89");
    assert_row(pair.viewer, 10, "this is line 99");
    assert_row(pair.viewer, 11, "$");
    assert_row(pair.viewer, -1, "this is line 88");
    pair_free(&pair);
}

TEST(a_screen_too_big_for_one_paint_arrives_in_several)
{
    struct pair pair = pair_new(400, 100);
    struct buf noise = {0};

    for (int i = 0; i < 400 * 130; i++)
        buf_printf(&noise, "\033[38;2;200;200;%d;48;2;100;100;%dmx", i % 251, i % 241);
    show(&pair, buf_text(&noise));
    for (int joins = 0; joins < 2; joins++) {
        assert_true(painter_is_behind(pair.painter));
        for (int paints = 0; painter_is_behind(pair.painter); paints++) {
            assert_true(paints < 5);
            show(&pair, "");
        }
        join(&pair);
    }
    buf_free(&noise);
    pair_free(&pair);
}

TEST(many_bells_ring_once_and_clipboards_stay_behind)
{
    struct pair pair = pair_new(20, 4);

    show(&pair, "");
    show(&pair, "\a\a\a\033]52;c;eA==\a\033P+q544e\033\\\033[6n");
    assert_string_equal(buf_text(&pair.paint), "\a");
    pair_free(&pair);
}

TEST(a_notification_is_sent_once_and_a_title_to_newcomers_too)
{
    struct pair pair = pair_new(20, 4);

    show(&pair, "\033]0;make\a\033]9;first\a\033]777;notify;make;it; is done\a");
    show(&pair, "x");
    assert_int_equal(term_notices(pair.viewer), 1);
    assert_string_equal(term_notice(pair.viewer), "make: it; is done");
    join(&pair);
    assert_int_equal(term_notices(pair.viewer), 0);
    assert_string_equal(term_title(pair.viewer), "make");
    pair_free(&pair);
}

TEST(a_screen_of_long_links_stays_within_a_paint)
{
    struct pair pair = pair_new(TERM_COLS_MAX, 3);
    struct buf links = {0};

    for (int i = 0; i < 3 * TERM_COLS_MAX; i++)
        buf_printf(&links, "\033]8;;http://x/%02000d\ax", i);
    term_feed(pair.owner, buf_span(&links));
    painter_update(pair.painter, pair.owner, &pair.paint);
    assert_true(pair.paint.len <= PAINT_BYTES_MAX);
    join(&pair);
    assert_string_equal(term_cell(pair.viewer, 1, 3).link, term_cell(pair.owner, 1, 3).link);
    assert_null(term_cell(pair.viewer, 1, 500).link);
    assert_string_equal(term_cell(pair.viewer, 1, 500).text, "x");
    buf_free(&links);
    pair_free(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_may_be_split_anywhere),
        cmocka_unit_test(viewers_show_what_the_owner_shows),
        cmocka_unit_test(hostile_paint_and_text_reach_a_terminal_only_as_cells),
        cmocka_unit_test(the_safety_check_refuses_what_could_steer_a_terminal),
        cmocka_unit_test(a_key_or_a_scroll_costs_a_few_bytes),
        cmocka_unit_test(a_flood_sends_only_its_newest_lines_and_a_newcomer_gets_more),
        cmocka_unit_test(colours_reach_a_newcomer_and_the_next_line_is_plain),
        cmocka_unit_test(a_viewer_rewraps_lines_that_scrolled_off),
        cmocka_unit_test(a_line_that_wraps_at_a_glyph_of_doubtful_width_stays_one_line),
        cmocka_unit_test(the_main_screen_returns_after_a_pager_was_resized),
        cmocka_unit_test(a_screen_too_big_for_one_paint_arrives_in_several),
        cmocka_unit_test(many_bells_ring_once_and_clipboards_stay_behind),
        cmocka_unit_test(a_notification_is_sent_once_and_a_title_to_newcomers_too),
        cmocka_unit_test(a_screen_of_long_links_stays_within_a_paint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
