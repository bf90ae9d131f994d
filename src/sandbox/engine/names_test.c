#include "sandbox/engine/names.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/testing.h"
#include "sandbox/engine/machine.h"

TEST(names_cannot_be_flags_or_shell)
{
    const char *bad[] = {"", "-v", "--privileged", "a b", "a;b", "$(id)", "a\nb", "/etc", ".", "é"};

    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_int_equal(image_name_check(bad[i], NULL), ERR_USAGE);
        assert_int_equal(snapshot_label_check(bad[i], NULL), ERR_USAGE);
    }
    assert_int_equal(image_name_check("host:5000/a_b/c-d@sha256:0f", NULL), ERR_OK);
    assert_int_equal(snapshot_label_check("Before_v1.2-fix", NULL), ERR_OK);
    assert_int_equal(snapshot_label_check("a:b", NULL), ERR_USAGE);
}

TEST(short_image_names_mean_what_they_mean_to_docker)
{
    const char *cases[][2] = {
        {"debian:12", "docker.io/library/debian:12"},
        {"team/tool:1", "docker.io/team/tool:1"},
        {"team/tool.v2", "docker.io/team/tool.v2"},
        {"localhost/tool", "localhost/tool"},
        {"box:5000/tool", "box:5000/tool"},
        {"example.org/team/tool", "example.org/team/tool"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        char *full = image_name_qualify(cases[i][0]);

        assert_string_equal(full, cases[i][1]);
        free(full);
    }
}

TEST(any_member_name_gives_a_safe_account_of_its_own)
{
    const char *cases[][2] = {
        {"Ann", "ann-"},
        {"root", "root-"},
        {"--help", "help-"},
        {"日本", "member-"},
        {"Ｂob2", "bob2-"},
        {"7:0:0\n", "member-"},
        {"ann#1f0c", "ann-"},
        {"\xff", "member-"},
        {"abcdefghijklmnopqrstuvwxyzabcdef", "abcdefghijklmnop-"},
    };
    char one[MACHINE_ACCOUNT_SIZE], other[MACHINE_ACCOUNT_SIZE];

    for (size_t i = 0; i < COUNT(cases); i++) {
        machine_account_name(cases[i][0], span_text("id 1"), one);
        machine_account_name(cases[i][0], span_text("id 2"), other);
        assert_true(span_starts(span_text(one), cases[i][1]));
        assert_int_equal(strspn(one, "abcdefghijklmnopqrstuvwxyz0123456789-"), strlen(one));
        assert_string_not_equal(one, other);
    }
}

TEST(an_engines_complaints_become_one_line)
{
    const char *cases[][2] = {
        {"", "it gave no reason"},
        {"Trying to pull x...\nError: manifest unknown\nlevel=warning cleanup\n",
         "manifest unknown"},
        {"docker: bad thing.\n\nRun 'docker run --help' for more information\n", "bad thing"},
        {"Error: layer 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef: bad",
         "layer 0123456789ab: bad"},
        {"Cannot connect to the Docker daemon at /d.sock. Is the docker daemon running?\n",
         "Cannot connect to the Docker daemon at /d.sock; start it with 'sudo systemctl start "
         "docker', or use /sbx podman"},
        {"one\r\nlast \033[0m", "last ␛[0m"},
        {"Error: write /x: no space left on device\n",
         "write /x: no space left on device; free some disk space"},
    };
    struct why reason;

    for (size_t i = 0; i < COUNT(cases); i++) {
        engine_reason(cases[i][0], &reason);
        assert_string_equal(reason.text, cases[i][1]);
    }
}

TEST(a_long_complaint_keeps_its_start_and_its_cause)
{
    struct buf line = {0};
    struct why reason;

    buf_put_text(&line, "Error: copying: ");
    while (line.len < 900)
        buf_put_text(&line, "é: ");
    buf_put_text(&line, "the cause");
    engine_reason(buf_text(&line), &reason);
    assert_true(span_starts(span_text(reason.text), "copying: "));
    assert_non_null(strstr(reason.text, "é: the cause"));
    assert_null(strstr(reason.text, "\uFFFD"));
    buf_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_cannot_be_flags_or_shell),
        cmocka_unit_test(short_image_names_mean_what_they_mean_to_docker),
        cmocka_unit_test(any_member_name_gives_a_safe_account_of_its_own),
        cmocka_unit_test(an_engines_complaints_become_one_line),
        cmocka_unit_test(a_long_complaint_keeps_its_start_and_its_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
