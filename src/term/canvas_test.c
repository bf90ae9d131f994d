#include "term/canvas.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "base/testing.h"
#include "term/painter.h"
#include "term/testbed.h"
#include "term/width.h"

#define CODER "👩\u200d💻"

static void assert_row(const struct canvas *canvas, int row, const char *wanted)
{
    struct buf text = {0};

    canvas_row_text(canvas, row, &text);
    assert_string_equal(buf_text(&text), wanted);
    buf_free(&text);
}

static int write_at(struct canvas *canvas, int row, int col, int max_cols, const char *text)
{
    return canvas_text(canvas, row, col, max_cols, span_text(text), STYLE_PLAIN);
}

TEST(text_is_measured_in_graphemes)
{
    static const struct {
        const char *text;
        int width;
    } cases[] = {{"abc", 3},      {"日本", 4},    {"e\u0301", 1}, {CODER, 2},     {"🇩🇪🇫🇷", 4},
                 {"👍🏽", 2}, {"❤\ufe0f", 2}, {"\u200b", 0},  {"\033\xff", 2}};

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(width_of_text(span_text(cases[i].text)), cases[i].width);
    assert_true(span_equal(width_prefix(span_text("a" CODER "日"), 4), span_text("a" CODER)));
    assert_int_equal(grapheme_before(span_text("ab" CODER), 2 + strlen(CODER)), 2);
}

/* The C library may know an older or a newer Unicode, which changed a few widths. */
TEST(code_points_are_as_wide_as_programs_think)
{
    int known = 0;
    int different = 0;

    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (uint32_t c = ' '; c < 0x32000; c++) {
        if (wcwidth((wchar_t)c) >= 0 && width_of_codepoint(c) >= 0) {
            known++;
            different += wcwidth((wchar_t)c) != width_of_codepoint(c);
            if (width_is_certain(c))
                assert_int_equal(wcwidth((wchar_t)c), width_of_codepoint(c));
        }
    }
    assert_in_range(different, 0, known / 300);
}

TEST(drawing_is_clipped_and_halves_become_blanks)
{
    struct canvas *canvas = canvas_new(6, 4);

    assert_int_equal(write_at(canvas, 0, 1, 99, "ab日本"), 5);
    assert_row(canvas, 0, " ab日");
    write_at(canvas, 0, 4, 1, "xyz");
    assert_row(canvas, 0, " ab x");
    write_at(canvas, 1, -1, INT_MAX, "日a");
    assert_row(canvas, 1, " a");
    assert_int_equal(write_at(canvas, 4, 0, 6, "below"), 0);
    canvas_fill(canvas, (struct rect){2, -3, INT_MAX, 8}, "日", STYLE_PLAIN);
    assert_row(canvas, 3, "日日");
    canvas_set_cursor(canvas, (struct cursor){0, 6, true});
    assert_false(canvas_cursor(canvas).visible);
    canvas_free(canvas);
}

TEST(controls_in_text_are_shown_and_not_obeyed)
{
    struct canvas *canvas = canvas_new(12, 1);

    write_at(canvas, 0, 0, 12, "\033[2J\t\r\xff\xe2\x80\xae.");
    assert_row(canvas, 0, "\ufffd[2J \ufffd\ufffd\ufffd.");
    canvas_free(canvas);
}

TEST(a_term_is_copied_with_its_scrollback_over_a_theme)
{
    struct canvas *canvas = canvas_new(6, 2);
    struct term *term = term_new(6, 1, 10);
    struct style base = {COLOR_INDEX(7), COLOR_INDEX(4)};

    term_feed(term, span_text("日本語\033[31mabe\u0301"));
    canvas_blit(canvas, (struct rect){0, 1, 2, 4}, term, -1, 1, base);
    assert_row(canvas, 0, "  本");
    assert_row(canvas, 1, " be\u0301");
    assert_true(style_equal(canvas_cell(canvas, 1, 1).style,
                            (struct style){COLOR_INDEX(1), COLOR_INDEX(4)}));
    canvas_restyle(canvas, (struct rect){0, 3, 1, 1}, (struct style){.attrs = ATTR_REVERSE});
    assert_int_equal(canvas_cell(canvas, 0, 2).style.attrs, ATTR_REVERSE);
    term_free(term);
    canvas_free(canvas);
}

TEST(a_row_is_copied_again_when_either_side_has_changed)
{
    struct canvas *canvas = canvas_new(6, 1);
    struct term *one = term_new(6, 1, 10), *other = term_new(6, 1, 10);
    struct rect all = {0, 0, 1, 6};

    term_feed(one, span_text("one"));
    term_feed(other, span_text("two"));
    canvas_blit(canvas, all, one, 0, 0, STYLE_PLAIN);
    canvas_blit(canvas, all, other, 0, 0, STYLE_PLAIN);
    assert_row(canvas, 0, "two");
    write_at(canvas, 0, 0, 6, "x");
    canvas_blit(canvas, all, other, 0, 0, STYLE_PLAIN);
    assert_row(canvas, 0, "two");
    canvas_blit(canvas, all, other, 0, 1, STYLE_PLAIN);
    assert_row(canvas, 0, "wo");
    term_feed(other, span_text("s\r\nsix\r\n"));
    canvas_blit(canvas, all, other, -2, 1, STYLE_PLAIN);
    assert_row(canvas, 0, "wos");
    canvas_blit(canvas, all, other, -1, 1, STYLE_PLAIN);
    assert_row(canvas, 0, "ix");
    canvas_blit(canvas, all, other, 1, 1, STYLE_PLAIN);
    assert_row(canvas, 0, "");
    term_free(one);
    term_free(other);
    canvas_free(canvas);
}

/* The emulator stands for such a terminal: it gives the joined emoji 4 columns, the heart 1. */
TEST(borders_stay_put_on_a_terminal_that_measures_emoji_otherwise)
{
    struct canvas *canvas = canvas_new(8, 1);
    struct painter *painter = painter_new();
    struct term *real = term_new(8, 1, 0);
    static const char *const rows[] = {CODER "│abc" CODER, "❤\ufe0f│abc❤\ufe0f", "xy│abc" CODER};
    struct buf out = {0};

    for (size_t i = 0; i < COUNT(rows); i++) {
        write_at(canvas, 0, 0, 8, rows[i]);
        out.len = 0;
        assert_true(painter_draw(painter, canvas, COLOR_DEPTH_TRUE, &out));
        term_feed(real, buf_span(&out));
        assert_string_equal(term_cell(real, 0, 2).text, "│");
        assert_string_equal(term_cell(real, 0, 5).text, "c");
    }
    assert_int_equal(term_scrolled(real), 0);
    assert_false(painter_draw(painter, canvas, COLOR_DEPTH_TRUE, &out));
    painter_forget(painter);
    assert_true(painter_draw(painter, canvas, COLOR_DEPTH_TRUE, &out));
    buf_free(&out);
    term_free(real);
    painter_free(painter);
    canvas_free(canvas);
}

TEST(rows_that_wrap_are_one_line_on_the_terminal_until_cleared)
{
    struct canvas *canvas = canvas_new(4, 3);
    struct painter *painter = painter_new();
    struct term *real = term_new(4, 3, 0);
    struct buf out = {0};

    for (int wraps = 1; wraps >= 0; wraps--) {
        canvas_clear(canvas, STYLE_PLAIN);
        write_at(canvas, 0, 0, 4, "hh1:");
        write_at(canvas, 1, 0, 4, "ab");
        if (wraps)
            canvas_set_wraps(canvas, 0);
        out.len = 0;
        painter_draw(painter, canvas, COLOR_DEPTH_TRUE, &out);
        term_feed(real, buf_span(&out));
        assert_int_equal(term_row_wraps(real, 0), wraps);
        assert_string_equal(term_cell(real, 0, 3).text, ":");
        assert_false(painter_draw(painter, canvas, COLOR_DEPTH_TRUE, &out));
    }
    buf_free(&out);
    term_free(real);
    painter_free(painter);
    canvas_free(canvas);
}

TEST(poorer_terminals_get_near_colours_that_stay_readable)
{
    struct style close = {COLOR_RGB(0x101010), COLOR_RGB(0x202020), ATTR_BOLD};

    for (int index = 16; index < 256; index++) {
        struct style exact = {COLOR_RGB(color_palette((uint8_t)index))};
        assert_int_equal(color_reduce(exact, COLOR_DEPTH_256).fg, COLOR_INDEX(index));
    }
    assert_int_equal(color_reduce((struct style){COLOR_RGB(0xC01010)}, COLOR_DEPTH_16).fg,
                     COLOR_INDEX(1));
    assert_true(style_equal(color_reduce(close, COLOR_DEPTH_16),
                            (struct style){COLOR_INDEX(15), COLOR_INDEX(0), ATTR_BOLD}));
    assert_true(
        style_equal(color_reduce(close, COLOR_DEPTH_NONE), (struct style){.attrs = ATTR_BOLD}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_measured_in_graphemes),
        cmocka_unit_test(code_points_are_as_wide_as_programs_think),
        cmocka_unit_test(drawing_is_clipped_and_halves_become_blanks),
        cmocka_unit_test(controls_in_text_are_shown_and_not_obeyed),
        cmocka_unit_test(a_term_is_copied_with_its_scrollback_over_a_theme),
        cmocka_unit_test(a_row_is_copied_again_when_either_side_has_changed),
        cmocka_unit_test(borders_stay_put_on_a_terminal_that_measures_emoji_otherwise),
        cmocka_unit_test(rows_that_wrap_are_one_line_on_the_terminal_until_cleared),
        cmocka_unit_test(poorer_terminals_get_near_colours_that_stay_readable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
