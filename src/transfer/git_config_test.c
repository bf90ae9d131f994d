#include "transfer/git_config.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process/spawn.h"
#include "base/testing.h"

#define OFF GIT_OFF_MARK

static void assert_filtered(const char *text, const char *wanted, const char *wanted_names)
{
    struct buf out = {0}, names = {0};

    git_config_filter(span_text(text), 3, &out, &names);
    assert_string_equal(buf_text(&out), wanted ? wanted : text);
    assert_string_equal(buf_text(&names), wanted_names);
    buf_free(&out);
    buf_free(&names);
}

TEST(what_a_clone_writes_stays_as_it_is)
{
    assert_filtered("[core]\r\n\tfileMode = true\r\n\tworktree = ../../../sub\n\n; a note\n"
                    "[remote \"origin\"] # here\n\turl = ssh://[::1]/x.git\n"
                    "\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
                    "[submodule \"a/b\"]\n\tactive\n\tupdate = rebase",
                    NULL, "");
}

TEST(settings_that_run_programs_and_unknown_ones_become_comments)
{
    assert_filtered("[CORE]\nFsMonitor=x\nbare=false\n[new \"a\"]\nthing\n",
                    "[CORE]\n" OFF "FsMonitor=x\nbare=false\n[new \"a\"]\n" OFF "thing\n",
                    "core.FsMonitor, new.a.thing");
    assert_filtered("[remote \"a\"]\nurl = ext::sh\nurl = e\"xt:\":sh\n",
                    "[remote \"a\"]\n" OFF "url = ext::sh\n" OFF "url = e\"xt:\":sh\n",
                    "remote.a.url, remote.a.url");
    assert_filtered("[core]\nworktree = ../../../..\n", "[core]\n" OFF "worktree = ../../../..\n",
                    "core.worktree");
    assert_filtered("[core] pager = x\nbare\n", OFF "[core] pager = x\n" OFF "bare\n",
                    "[core] pager = x, bare");
    assert_filtered("[core]\nbare = \\\n[color]\npager = x\n",
                    "[core]\n" OFF "bare = \\\n" OFF "[color]\n" OFF "pager = x\n",
                    "core.bare, core.pager");
}

TEST(a_rebase_loses_only_its_commands)
{
    struct buf out = {0}, names = {0};

    git_todo_filter(span_text("pick 1 exec\n exec a\nx\tb\n"), 0, &out, &names);
    assert_string_equal(buf_text(&out), "pick 1 exec\n" OFF " exec a\n" OFF "x\tb\n");
    assert_true(names.len);
    buf_free(&out);
    buf_free(&names);
}

/* Whether git itself finds a core.pager in it. */
static bool git_finds_pager(struct span text)
{
    const struct spawn spec = {
        .argv = (const char *const[]){"git", "config", "--file=-", "--list", NULL},
        .env = (const char *const[]){"PATH=/usr/bin:/bin:/usr/local/bin", NULL},
    };
    struct spawn_ends ours, theirs;
    char listed[8192] = "\n";
    int status;

    assert_true(spawn_open(&spec, false, &ours, &theirs));
    assert_true(file_write_all(ours.input, text));
    close(ours.input);
    ours.input = -1;
    pid_t pid = spawn_start(&spec, &theirs);
    assert_true(pid > 0 && waitpid(pid, &status, 0) == pid);
    spawn_close(&theirs);
    assert_true(read(ours.output, listed + 1, sizeof listed - 2) >= 0);
    spawn_close(&ours);
    return strstr(listed, "\ncore.pager");
}

TEST(git_finds_no_pager_however_it_was_hidden)
{
    static const char *const pieces[] = {
        "[core]\n",  "[color]\n",
        "[core]",    "[color \"]\"]",
        "pager=x\n", "pager=x\n",
        "bare=",     "\\\n",
        "\\\r\n",    "\n",
        "\r",        "#",
        "\"",        " ",
        "\\\\\n",    "\f",
        "[core] ",   "\xef\xbb\xbf",
    };
    uint64_t seed = 12;
    size_t dangerous = 0;

    for (int round = 0; round < 300; round++) {
        struct buf text = {0}, out = {0}, names = {0};

        buf_put_text(&text, pieces[rng_below(&seed, 2)]);
        for (int i = 0; i < 5; i++)
            buf_put_text(&text, pieces[rng_below(&seed, COUNT(pieces))]);
        buf_put_text(&text, "pager=x\n");
        git_config_filter(buf_span(&text), 0, &out, &names);
        dangerous += git_finds_pager(buf_span(&text));
        assert_false(git_finds_pager(buf_span(names.len ? &out : &text)));
        buf_free(&text);
        buf_free(&out);
        buf_free(&names);
    }
    assert_true(dangerous > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_clone_writes_stays_as_it_is),
        cmocka_unit_test(settings_that_run_programs_and_unknown_ones_become_comments),
        cmocka_unit_test(a_rebase_loses_only_its_commands),
        cmocka_unit_test(git_finds_no_pager_however_it_was_hidden),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
