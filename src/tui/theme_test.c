#include "tui/theme.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/testing.h"
#include "term/color.h"

static double luminance(uint32_t color)
{
    static const double weights[] = {0.0722, 0.7152, 0.2126};
    uint32_t rgb = COLOR_IS_RGB(color) ? color : color_palette((uint8_t)color);
    double sum = 0;

    for (int i = 0; i < 3; i++) {
        double level = (rgb >> 8 * i & 0xFF) / 255.0;
        sum += weights[i] * (level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4));
    }
    return sum;
}

/* As WCAG 2 defines it. */
static double contrast(struct style style)
{
    double fg = luminance(style.fg) + 0.05, bg = luminance(style.bg) + 0.05;

    return MAX(fg, bg) / MIN(fg, bg);
}

static void assert_readable(const char *name, struct style style)
{
    double wanted = strstr(name, "high-contrast") ? 7 : 4.5;

    if (contrast(style) < wanted || contrast(color_reduce(style, COLOR_DEPTH_256)) < wanted * 0.8)
        fail_msg("%s: %06x on %06x", name, COLOR_VALUE(style.fg), COLOR_VALUE(style.bg));
}

static void check_built_in(void *count, const char *name)
{
    struct theme theme;

    ++*(int *)count;
    assert_int_equal(theme_load(name, &theme, NULL), ERR_OK);
    if (theme.text.bg == COLOR_DEFAULT)
        return;

    const struct style styles[] = {theme.text,    theme.muted, theme.accent, theme.good,
                                   theme.warning, theme.error, theme.code,   theme.bar};
    for (size_t i = 0; i < COUNT(styles); i++)
        assert_readable(name, styles[i]);
    for (size_t i = 0; i < theme.name_count; i++)
        assert_readable(name, (struct style){theme.names[i], theme.text.bg});
}

TEST(every_built_in_theme_loads_and_has_enough_contrast)
{
    int count = 0;

    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    theme_list(check_built_in, &count);
    assert_true(count >= 7);
}

static enum err load_text(const char *text, struct theme *out, struct why *why)
{
    char path[] = "/tmp/theme-XXXXXX";
    int fd = mkstemp(path);

    assert_true(file_write_all(fd, span_text(text)));
    close(fd);
    enum err err = theme_load(path, out, why);
    unlink(path);
    return err;
}

TEST(a_file_changes_its_base_with_colours_in_any_form)
{
    struct theme theme, base;
    struct why why;

    assert_int_equal(theme_load("Light", &base, &why), ERR_OK);
    assert_int_equal(load_text("\ufeffbase = 'light'\r\nText = '#A0b0C0'\r\ngood = '28'\r\n"
                               "error = 'Bright-Red'\r\ncode = 'default'\r\nwarning = '#f80'\r\n"
                               "names = 'red,\u00a04'\r\n",
                               &theme, &why),
                     ERR_OK);
    assert_int_equal(theme.text.fg, COLOR_RGB(0xA0B0C0));
    assert_int_equal(theme.warning.fg, COLOR_RGB(0xFF8800));
    assert_int_equal(theme.good.fg, COLOR_INDEX(28));
    assert_int_equal(theme.error.fg, COLOR_INDEX(9));
    assert_int_equal(theme.code.fg, COLOR_DEFAULT);
    assert_int_equal(theme.name_count, 2);
    assert_int_equal(theme.names[1], COLOR_INDEX(4));
    assert_true(style_equal(theme.accent, base.accent));
}

TEST(a_mistake_names_its_line_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"\ntext = '#12345'", ":2: text: '#12345' is not a colour"},
        {"text = '256'", ":1: text: '256' is not a colour"},
        {"text = 'red blue'", ":1: text: 'red blue' is not a colour"},
        {"names = ''", ":1: names: '' is not 1 to 12 colours"},
        {"names = '1 2 3 4 5 6 7 8 9 10 11 12 13'", "is not 1 to 12 colours"},
        {"base = 'lite'", ":1: base: 'lite' is not a built-in theme"},
        {"\n\nacent = 'red'", ":3: "},
        {"text = #ffffff", ":1: "},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct theme theme = {.name_count = 99};
        struct why why;
        assert_int_equal(load_text(cases[i][0], &theme, &why), ERR_MALFORMED);
        if (!strstr(why.text, cases[i][1]))
            fail_msg("%s", why.text);
        assert_int_equal(theme.name_count, 99);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_theme_loads_and_has_enough_contrast),
        cmocka_unit_test(a_file_changes_its_base_with_colours_in_any_form),
        cmocka_unit_test(a_mistake_names_its_line_and_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
