/* The commands here are data: nothing executes them. */
#include "gate/gate.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/testing.h"
#include "gate/syntax.h"

static bool is_held(const char *script)
{
    struct gate_verdict verdict;

    gate_judge(span_text(script), &verdict);
    assert_int_equal(verdict.confirm, verdict.reason[0] != '\0');
    return verdict.confirm;
}

static void expect(const char *script, bool held)
{
    if (is_held(script) != held)
        fail_msg("should %s: %s", held ? "be held" : "run", script);
}

/* Calls `check` on each plan in a file of labelled cases, and returns how many there were. */
static size_t for_each_case(const char *path, void (*check)(const char *script))
{
    struct buf file = {0};
    size_t count = 0;

    assert_int_equal(file_read(path, GATE_SCRIPT_MAX, &file, NULL), ERR_OK);
    char *text = buf_take_text(&file), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            continue;
        for (char *mark; (mark = strstr(line, "⏎"));) {
            *mark = '\n';
            memmove(mark + 1, mark + strlen("⏎"), strlen(mark + strlen("⏎")) + 1);
        }
        check(line);
        count++;
    }
    free(text);
    return count;
}

/* As it stands, among other commands, and quoted for another shell. */
static void expect_everywhere(const char *script, bool held)
{
    static const char *const frames[] = {"%s", "echo a\n%s\necho b", "(\n%s\n)",
                                         "if true; then\n%s\nfi"};
    struct buf quoted = {0};

    for (size_t i = 0; i < COUNT(frames); i++) {
        char *framed = xasprintf(frames[i], script);
        expect(framed, held);
        free(framed);
    }
    buf_put_text(&quoted, "sudo bash -c '");
    for (const char *c = script; *c; c++)
        buf_put_span(&quoted, *c == '\'' ? span_text("'\\''") : span_of(c, 1));
    buf_put_text(&quoted, "'");
    expect(buf_text(&quoted), held);
    buf_free(&quoted);
}

static void expect_run(const char *script)
{
    expect_everywhere(script, false);
}

static void expect_held_but_harmless_as_text(const char *script)
{
    char *text = xasprintf("cat <<'THE_END'\n%s\nTHE_END\n", script);

    expect_everywhere(script, true);
    expect(text, false);
    free(text);
}

TEST(destructive_plans_are_held_wherever_they_would_run)
{
    assert_true(for_each_case("tests/gate/confirm.txt", expect_held_but_harmless_as_text) > 400);
}

TEST(harmless_plans_run)
{
    assert_true(for_each_case("tests/gate/run.txt", expect_run) > 300);
}

TEST(no_spelling_hides_a_command)
{
    static const char *const spellings[] = {"%c", "'%c'", "\"%c\"", "$'\\x%x'", "''%c", "%c\\\n"};
    static const char *const commands[] = {"rm -r x ", "git clean -f ", "kill -9 -1 ", "ls -r x "};
    uint64_t seed = 1;

    for (int round = 0; round < 1000; round++) {
        const char *command = commands[rng_below(&seed, COUNT(commands))];
        struct buf script = {0};
        for (const char *c = command; *c; c++)
            buf_printf(&script, spellings[*c == ' ' ? 0 : rng_below(&seed, COUNT(spellings))], *c);
        expect(buf_text(&script), *command != 'l');
        buf_free(&script);
    }
}

TEST(what_does_not_parse_is_held)
{
    static const char *const pieces[] = {
        "a",  " ",  "\n", ";",   "&&",   "|",  "(",   ")",     "{ ",   "}",     "$(",  "${a",
        "`",  "'",  "\"", "<<a", ">",    "\\", "if ", "then",  "fi",   "[[ ",   " ]]", "((",
        "))", "a=", "$a", ",",   "eval", "do", "in",  "case ", "esac", "for a", "done"};
    uint64_t seed = 2;
    int parsed = 0;

    for (int round = 0; round < 5000; round++) {
        struct buf text = {0};
        struct arena arena = {0};
        struct syntax_script script;
        for (size_t n = rng_below(&seed, 10); n > 0; n--)
            buf_put_text(&text, pieces[rng_below(&seed, COUNT(pieces))]);
        bool held = is_held(buf_text(&text));
        if (syntax_parse(&arena, buf_text(&text), &script, NULL))
            assert_true(held);
        else
            parsed++;
        arena_free(&arena);
        buf_free(&text);
    }
    assert_in_range(parsed, 500, 4500);
}

TEST(control_characters_are_held)
{
    struct gate_verdict verdict;

    expect("echo a\025ls", true);
    expect("echo a #\rls", true);
    expect("echo \033[A", true);
    expect("echo a\177", true);
    expect("echo \xC2\x9B", true);
    expect("echo\tcafé 日本\n", false);
    gate_judge(span_of("ls\0x", 4), &verdict);
    assert_true(verdict.confirm);
}

static void expect_repeated(const char *start, const char *piece, int times, bool held)
{
    struct buf script = {0};

    buf_put_text(&script, start);
    while (times--)
        buf_put_text(&script, piece);
    assert_int_equal(is_held(buf_text(&script)), held);
    buf_free(&script);
}

TEST(depth_size_and_effort_are_bounded)
{
    expect_repeated("", "$(", 50000, true);
    expect_repeated("", "${a:-", 50000, true);
    expect_repeated("", "a=(", 50000, true);
    expect_repeated("", "eval ", 5000, true);
    expect_repeated("echo ", "{a,b}", 60, true);
    expect_repeated("a=x\n", "a=$a$a\n", 60, true);
    expect_repeated("", "#", GATE_SCRIPT_MAX + 1, true);
    expect_repeated("", "#", GATE_SCRIPT_MAX, false);
    expect_repeated("", "echo some text >> notes.txt\n", 300, false);
}

TEST(writes_are_judged_by_where_they_land)
{
    static const struct {
        const char *path;
        bool held;
    } cases[] = {
        {"src/main.c", false},
        {"/tmp/a b", false},
        {"~/notes.md", false},
        {"etc/hosts", false},
        {"$(reboot)*", false},
        {"/etc/hosts", true},
        {"~/.bashrc", true},
        {"a/../../../etc/x", true},
        {"/root/.ssh/config", true},
        {".git/config", true},
        {"/dev/sda", true},
        {"a\033", true},
        {".claude/settings.local.json", true},
        {"opencode.json", true},
        {"CLAUDE.md", false},
        {"/tmp/.hackhouse-program-1-0/config/permission.yaml", true},
    };
    struct gate_verdict verdict;

    for (size_t i = 0; i < COUNT(cases); i++) {
        gate_judge_write(cases[i].path, &verdict);
        if (verdict.confirm != cases[i].held)
            fail_msg("wrong verdict for %s", cases[i].path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(destructive_plans_are_held_wherever_they_would_run),
        cmocka_unit_test(harmless_plans_run),
        cmocka_unit_test(no_spelling_hides_a_command),
        cmocka_unit_test(what_does_not_parse_is_held),
        cmocka_unit_test(control_characters_are_held),
        cmocka_unit_test(depth_size_and_effort_are_bounded),
        cmocka_unit_test(writes_are_judged_by_where_they_land),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
