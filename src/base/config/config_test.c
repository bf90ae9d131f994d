#include <stdlib.h>
#include <unistd.h>

#include "base/config/config.h"
#include "base/config/toml.h"
#include "base/file.h"
#include "base/testing.h"

static struct toml *parse(struct span bytes)
{
    struct toml *root;
    struct why why;

    if (toml_parse(bytes, "f", &root, &why))
        fail_msg("%s", why.text);
    return root;
}

TEST(strings_come_in_four_forms)
{
    static const char *const cases[][2] = {
        {"v = \"a\\tb\\\"\\\\\\u00e9\\U0001F642 # x\" # y", "a\tb\"\\é🙂 # x"},
        {"v = 'C:\\Users\\x'", "C:\\Users\\x"},
        {"v = \"\"\"\none \\\n   two\n\"three\"\"\"\"", "one two\n\"three\""},
        {"v = '''\na\\n''b'''''", "a\\n''b''"},
        {"v = \"\"", ""},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct toml *root = parse(span_text(cases[i][0]));
        assert_string_equal(toml_get(root, "v")->text, cases[i][1]);
        toml_free(root);
    }
}

TEST(values_keep_their_type_place_and_line)
{
    struct toml *root = parse(span_text("n = [-1_000, 0xfF, 0o17, 0b11, 1.5e2, True,\n"
                                        "  {a.b = false}, # note\n"
                                        "]\n"
                                        "[x.\"y z\"]\n"
                                        "k.l = 0.25\n"
                                        "[[list]]\n[[list]]\nm = 1\n"));
    struct toml **n = toml_get(root, "n")->items;

    assert_int_equal(n[0]->integer, -1000);
    assert_int_equal(n[1]->integer, 255);
    assert_int_equal(n[2]->integer, 15);
    assert_int_equal(n[3]->integer, 3);
    assert_true(n[4]->real == 150.0 && n[5]->on);
    assert_int_equal(toml_get(toml_get(n[6], "a"), "b")->line, 2);

    const struct toml *l = toml_get(toml_get(toml_get(toml_get(root, "X"), "y z"), "k"), "l");
    assert_true(l->real == 0.25 && l->line == 5);
    assert_int_equal(toml_get(toml_get(root, "list")->items[1], "m")->line, 8);
    assert_null(toml_get(toml_get(root, "absent"), "k"));
    toml_free(root);
}

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }

TEST(files_read_the_same_however_they_were_saved)
{
    static const struct span saved[] = {
        BYTES("\nv='🙂'"),
        BYTES("\xEF\xBB\xBF\r\nv='🙂'\r\n"),
        BYTES("\rv='🙂'\r"),
        BYTES("n=1\u00a0\n\u00a0v\u00a0=\u00a0'🙂'"),
        BYTES("\xFF\xFE\r\0\n\0v\0=\0'\0\x3D\xD8\x42\xDE'\0"),
        BYTES("\xFE\xFF\0\n\0v\0=\0'\xD8\x3D\xDE\x42\0'"),
        BYTES("\n\0v\0=\0'\0\x3D\xD8\x42\xDE'\0"),
    };

    for (size_t i = 0; i < COUNT(saved); i++) {
        struct toml *root = parse(saved[i]);
        assert_string_equal(toml_get(root, "v")->text, "🙂");
        assert_int_equal(toml_get(root, "v")->line, 2);
        toml_free(root);
    }
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

TEST(syntax_errors_name_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"a = 1\na = 2", "f:2: a is already set on line 1"},
        {"[t]\n[t]", "f:2: t is already set on line 1"},
        {"t = {}\n[t.u]", "f:2: t is already set"},
        {"t = []\n[[t]]", "f:2: t is already set"},
        {"t.u = 1\n[t]", "f:2: t is already set"},
        {"\nv = \"open\nw = 1", "f:2: the text that starts here is not closed"},
        {"v = [1,\n2", "f:1: the list that starts here is not closed"},
        {"v = [1\n2]", "f:2: expected a comma"},
        {"v = llama3", "f:1: this is not a number"},
        {"v = 01", "f:1: this is not a number"},
        {"v = #ff0000", "f:1: a value is missing"},
        {"v = “x”", "f:1: these are curly quotes"},
        {"v = \"C:\\Users\"", "single quotes"},
        {"v = \"\\u0000\"", "not a character"},
        {"v = 9223372036854775808", "f:1: the number is too large"},
        {"v: 1", "f:1: expected ="},
        {"[a b]", "f:1: expected ]"},
        {"v = 1 2", "f:1: unexpected text"},
        {"\n\nv = '\xE9'", "f:3: this is not UTF-8"},
        {"v = '\x1B'", "f:1: a control character"},
        {"v = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested more than 32 deep"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct toml *root;
        struct why why;
        assert_int_equal(toml_parse(span_text(cases[i][0]), "f", &root, &why), ERR_MALFORMED);
        assert_null(root);
        assert_holds(why.text, cases[i][1]);
    }
}

static const struct config_section top = {
    "",
    (const struct config_key[]){{"name", CONFIG_TEXT}, {0}},
};
static const struct config_section bell = {
    "bell",
    (const struct config_key[]){
        {"on", CONFIG_BOOL, .fallback.on = true},
        {"least_gap", CONFIG_NUMBER, .fallback.number = 5, .min = 0, .max = 60},
        {"tone", CONFIG_TEXT, .fallback.text = "low", .choices = CONFIG_CHOICES("low", "high")},
        {0},
    },
};
static const struct config_section *const sections[] = {&top, &bell, NULL};

static enum err load(const char *text, struct config **out, struct why *why)
{
    char path[] = "/tmp/config_test.XXXXXX";
    int fd = mkstemp(path);

    assert_true(file_write_all(fd, span_text(text)));
    close(fd);
    enum err err = config_load(path, sections, out, why);
    unlink(path);
    return err;
}

TEST(settings_ignore_case_and_fall_back)
{
    struct config *config;
    struct why why;

    assert_int_equal(load("Name = 'Ann'\n[BELL]\nLeast-Gap = 0\ntone = 'HIGH'", &config, &why), 0);
    assert_string_equal(config_text(config, &top, "name"), "Ann");
    assert_int_equal(config_number(config, &bell, "least_gap"), 0);
    assert_string_equal(config_text(config, &bell, "tone"), "high");
    assert_true(config_bool(config, &bell, "on"));
    assert_false(config_has(config, &bell, "on"));
    assert_int_equal(config_number(NULL, &bell, "least_gap"), 5);

    assert_int_equal(config_complain(config, &bell, "tone", &why, "too %s", "shrill"),
                     ERR_MALFORMED);
    assert_holds(why.text, ":4: tone: too shrill");
    config_free(config);
}

TEST(wrong_settings_name_the_line_and_the_fix)
{
    static const char *const cases[][2] = {
        {"\n[bel]", ":2: unknown section \"bel\"; did you mean bell?"},
        {"[whistle]", ":1: unknown section \"whistle\"; use one of: bell"},
        {"[bell]\nTnoe = 1", ":2: unknown key \"Tnoe\"; did you mean tone?"},
        {"[bell]\nvolume = 1", "use one of: on, least_gap, tone"},
        {"tone = 'low'", ":1: tone belongs under [bell]"},
        {"[bell]\nname = 'x'", ":2: name belongs above the first [section]"},
        {"[bell]\non = 'yes'", ":2: on must be true or false, not text in quotes"},
        {"[bell]\nleast_gap = 61", ":2: least_gap must be from 0 to 60, not 61"},
        {"[bell]\ntone = 'hihg'", ":2: unknown tone \"hihg\"; did you mean high?"},
        {"[bell]\non = true\n[Bell]\nON = false", ":4: on is already set on line 2"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct config *config;
        struct why why;
        assert_int_equal(load(cases[i][0], &config, &why), ERR_MALFORMED);
        assert_null(config);
        assert_holds(why.text, cases[i][1]);
    }
}

TEST(only_the_default_file_may_be_missing)
{
    struct config *config;
    struct why why;

    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    assert_int_equal(config_load(NULL, sections, &config, &why), ERR_OK);
    assert_null(config_text(config, &top, "name"));
    config_free(config);
    assert_int_equal(config_load("/nonexistent/c.toml", sections, &config, &why), ERR_MISSING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_come_in_four_forms),
        cmocka_unit_test(values_keep_their_type_place_and_line),
        cmocka_unit_test(files_read_the_same_however_they_were_saved),
        cmocka_unit_test(syntax_errors_name_the_line_and_the_cause),
        cmocka_unit_test(settings_ignore_case_and_fall_back),
        cmocka_unit_test(wrong_settings_name_the_line_and_the_fix),
        cmocka_unit_test(only_the_default_file_may_be_missing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
