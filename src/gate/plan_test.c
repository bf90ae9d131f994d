#include "gate/plan.h"

#include "base/buf.h"
#include "base/testing.h"

static void expect_plan(const char *reply, const char *script, size_t commands)
{
    struct plan plan;
    struct why why;

    if (plan_from_reply(span_text(reply), &plan, &why))
        fail_msg("%s: %s", why.text, reply);
    assert_string_equal(plan.script, script);
    assert_int_equal(plan.commands, commands);
    plan_free(&plan);
}

static void expect_refusal(const char *reply, enum err err, const char *mention)
{
    struct plan plan;
    struct why why;

    assert_int_equal(plan_from_reply(span_text(reply), &plan, &why), err);
    assert_null(plan.script);
    assert_non_null(plan.prose);
    assert_non_null(strstr(why.text, mention));
    plan_free(&plan);
}

TEST(fences_come_in_many_forms)
{
    static const char *const replies[] = {
        "```sh\nls\n```",
        "\xEF\xBB\xBF```BASH\r\nls\r\n```\r\n",
        "~~~shell\nls\n~~~",
        "Try:\n````\nls\n`````  \nDone.",
        "``` zsh title=\"a\"\nls\n```",
        "1. List:\n   ```sh\n   ls\n   ```",
        "- ```sh\n  ls\n  ```",
        "Run this: ```bash\nls\n```",
        "```bash\nls```",
        "```console\n$ ls\na b\n```",
        "```bash\n$ ls\nit's here\n```",
        "Use ```ls``` as below.\n```sh\nls\n```",
    };

    for (size_t i = 0; i < COUNT(replies); i++)
        expect_plan(replies[i], "ls\n", 1);
}

TEST(a_heredoc_stays_whole_and_counts_once)
{
#define SCRIPT "cat > a.md <<'E'\n\n\tone\n    two  \n```sh\n$ ls\n```\nE\ncat a.md\n"
    expect_plan("```sh\n" SCRIPT "```\nThat's all.", SCRIPT, 2);
    expect_plan("```\n" SCRIPT "```", SCRIPT, 2);
    expect_plan("  ```sh\n  cat <<E\n    a\n\n  E\n  ```", "cat <<E\n  a\n\nE\n", 1);
    expect_plan("```console\n$ cat <<E\n> a\n> E\na\n$ ls \\\n  -l\nb\n```",
                "cat <<E\na\nE\nls \\\n  -l\n", 2);
}

TEST(only_shell_blocks_are_taken)
{
    expect_plan("```sh\nls\n```\nIt prints:\n```\na b\n```", "ls\n", 1);
    expect_plan("```\nls\n```\nIt prints:\n```\na b\n```", "ls\n", 1);
    expect_plan("```python\nprint(1)\n```\n```sh\nls\n```", "ls\n", 1);
    expect_plan("```sh\nls\n```\nthen\n```bash\npwd\n```", "ls\npwd\n", 2);
    expect_plan("```sh\nls\n```\nIn all:\n```sh\nls\n```", "ls\n", 1);
    expect_plan("```sh\nls\n```\n```console\n$ ls\na\n```", "ls\n", 1);
    expect_refusal("", ERR_MISSING, "no shell");
    expect_refusal("Just run `ls`.\nls", ERR_MISSING, "no shell");
    expect_refusal("```python\nprint(1)\n```\n```\n1\n```", ERR_MISSING, "no shell");
    expect_refusal("````markdown\n```sh\nls\n```\n````", ERR_MISSING, "no shell");
    expect_refusal("```sh\n# nothing\n```", ERR_MISSING, "no shell");
}

TEST(prose_is_what_is_left)
{
    struct plan plan;

    assert_int_equal(plan_from_reply(span_text("First.\n```sh\nls\n```\nThen.\n"), &plan, NULL), 0);
    assert_string_equal(plan.prose, "First.\nThen.");
    plan_free(&plan);
    assert_int_equal(plan_from_reply(span_text("So: ```sh\nls\n```"), &plan, NULL), 0);
    assert_string_equal(plan.prose, "So:");
    plan_free(&plan);
}

TEST(what_would_wedge_the_shell_is_refused)
{
    expect_refusal("```sh\nls\n", ERR_MALFORMED, "cut off");
    expect_refusal("```sh\necho 'a\n```", ERR_MALFORMED, "quote");
    expect_refusal("```sh\ncat <<E\na\n```\nmore", ERR_MALFORMED, "here-document");
    expect_refusal("```sh\nls |\n```", ERR_MALFORMED, "command");
    expect_refusal("```sh\nls \\\n```", ERR_MALFORMED, "backslash");
    expect_refusal("```sh\nfor a in b; do ls\n```", ERR_MALFORMED, "done");
    expect_refusal("```sh\nls\003\n```", ERR_MALFORMED, "control");
}

static enum err plan_of_repeats(const char *start, const char *piece, size_t times, struct why *why)
{
    struct buf reply = {0};
    struct plan plan;

    buf_printf(&reply, "```sh\n%s", start);
    while (times--)
        buf_put_text(&reply, piece);
    buf_put_text(&reply, "\n```");
    enum err err = plan_from_reply(buf_span(&reply), &plan, why);
    plan_free(&plan);
    buf_free(&reply);
    return err;
}

TEST(limits_are_exact_and_named)
{
    struct why why;

    assert_int_equal(plan_of_repeats("", "ls\n# note\n", PLAN_COMMANDS_MAX, &why), ERR_OK);
    assert_int_equal(plan_of_repeats("ls", " && ls", PLAN_COMMANDS_MAX, &why), ERR_LIMIT);
    assert_non_null(strstr(why.text, "20"));
    assert_int_equal(plan_of_repeats(": ", "a", PLAN_BYTES_MAX - 2, &why), ERR_OK);
    assert_int_equal(plan_of_repeats(": ", "a", PLAN_BYTES_MAX - 1, &why), ERR_LIMIT);
    assert_non_null(strstr(why.text, "8192"));
}

TEST(a_reply_cut_anywhere_gives_the_whole_plan_or_none)
{
    static const char reply[] = "Here:\n```sh\n" SCRIPT "```\nDone.";

    for (size_t len = 0; len < sizeof reply; len++) {
        struct plan plan;
        if (!plan_from_reply(span_of(reply, len), &plan, NULL))
            assert_string_equal(plan.script, SCRIPT);
        plan_free(&plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fences_come_in_many_forms),
        cmocka_unit_test(a_heredoc_stays_whole_and_counts_once),
        cmocka_unit_test(only_shell_blocks_are_taken),
        cmocka_unit_test(prose_is_what_is_left),
        cmocka_unit_test(what_would_wedge_the_shell_is_refused),
        cmocka_unit_test(limits_are_exact_and_named),
        cmocka_unit_test(a_reply_cut_anywhere_gives_the_whole_plan_or_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
