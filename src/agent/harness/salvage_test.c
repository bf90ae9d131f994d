#include "agent/harness/salvage.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/testing.h"

#define LS "[{\"name\":\"run\",\"arguments\":{\"command\":\"ls\"}}]"

static void check(json_t *found, const char *expected)
{
    char *text = found ? json_dumps(found, JSON_COMPACT) : xstrdup("none");

    assert_string_equal(text, expected);
    free(text);
    json_decref(found);
}

TEST(broken_arguments_are_mended_but_a_cut_string_is_not)
{
    static const char *const cases[][2] = {
        {"", "{}"},
        {"{'a': 'it\\'s \"x\"', b: True, c: None,}",
         "{\"a\":\"it's \\\"x\\\"\",\"b\":true,\"c\":null}"},
        {"{\"a\": \"one\ntwo\", \"n\": [1e3, -2,", "{\"a\":\"one\\ntwo\",\"n\":[1000.0,-2]}"},
        {"{\"a\": \"grep 'x\\.y' \\usr\"}", "{\"a\":\"grep 'x\\\\.y' \\\\usr\"}"},
        {"\"{\\\"a\\\": 1}\"", "{\"a\":1}"},
        {"```json\n{\"a\": 1\n```", "{\"a\":1}"},
        {"{\"command\": \"rm -r /tmp/bui", "none"},
        {"ls -l", "none"},
        {"[1]", "none"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        check(salvage_arguments(cases[i][0]), cases[i][1]);
}

TEST(calls_are_found_in_the_forms_that_models_write)
{
    static const char *const forms[] = {
        "<tool_call>\n{\"name\": \"run\", \"arguments\": {\"command\": \"ls\"}\n</tool_call>",
        "I'll look {first}.\n```json\n{\"name\":\"Bash\",\"parameters\":{\"command\":\"ls\"}}\n```",
        "[TOOL_CALLS][{\"name\": \"run\", \"arguments\": \"{\\\"command\\\": \\\"ls\\\"}\"}]",
        "{\"function\": {\"name\": \"run\", \"arguments\": {\"command\": \"ls\"}}}",
        "<function=run>\n<parameter=command>\nls\n</parameter>\n</function>",
        "<function=run>{\"command\": \"ls\"}</function>",
    };

    for (size_t i = 0; i < COUNT(forms); i++)
        check(salvage_calls(forms[i]), LS);
}

TEST(other_json_is_no_call)
{
    check(salvage_calls("package.json has {\"name\": \"run\", \"version\": \"1\"}"), "[]");
    check(salvage_calls("{\"name\": \"launch\", \"arguments\": {}}"), "[]");
    check(salvage_calls("<function=run><parameter=command>rm -r /tmp/bui"), "[]");
}

TEST(any_command_in_good_json_comes_through_unchanged)
{
    static const char *const pieces[] = {"a", "'", "\"", "\\", "\n", "{",
                                         "}", "<", "`",  "é",  ",",  " "};

    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        struct buf command = {0};
        for (size_t left = rng_below(&seed, 20); left; left--)
            buf_put_text(&command, pieces[rng_below(&seed, COUNT(pieces))]);
        json_t *calls =
            json_pack("[{ss s{ss}}]", "name", "run", "arguments", "command", buf_text(&command));
        char *text = json_dumps(calls, round % 2 ? JSON_ENSURE_ASCII : JSON_INDENT(2));
        json_t *found = salvage_calls(text);
        assert_true(json_equal(found, calls));
        json_decref(found);
        json_decref(calls);
        free(text);
        buf_free(&command);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_arguments_are_mended_but_a_cut_string_is_not),
        cmocka_unit_test(calls_are_found_in_the_forms_that_models_write),
        cmocka_unit_test(other_json_is_no_call),
        cmocka_unit_test(any_command_in_good_json_comes_through_unchanged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
