"""What a task changed, and taking it back."""

import os
import time

import pytest

from agent.kit import ENDED, Room, finish, is_alive, pids_in
from project.kit import Checkout, cd, outcome, shell, undo
from standins.model_server import Call, Hold, Reply
from support.processes import has


class Bench(Room):
    """An agent that runs what the test says, in a local sandbox."""

    def start(self):
        self.granted("--harness", "native")
        self.here = Checkout(self.work)
        return self

    def task(self, script, *then):
        """The gate has no quarrel with a script that is run by name."""
        (self.house.home / "task.sh").write_text(script)
        self.server.script(Call("run", {"command": "sh -e ~/task.sh"}), *(then or ["Done."]))
        if then:
            return self.alice.say("/ai !work")
        return finish(self.alice, "work")


@pytest.fixture
def bench(house, server):
    return Bench(house, server).start()


def state(folder):
    return folder.sh(r"find . ! -type d -printf '%p %y %m %l\n' | sort"), folder.files()


def test_every_kind_of_change_is_listed_shown_and_undone(bench):
    alice, here = bench.alice, bench.here
    here.sh(
        r"printf 'a\r\nb\r\n' >crlf; echo '* text=auto -diff' >.gitattributes;"
        r"echo x >gone; echo x >run;"
        r"echo k >key; chmod 600 key; mkdir dir; echo x >dir/x; echo x >file; ln -s run link;"
        r"""printf '\0' >binary; echo x >"$(printf 'caf\351')"; echo same >same"""
    )
    before = state(here)
    bob = bench.join("bob")
    ended = bench.task(
        r"printf 'a\r\nc\r\nd\r\n' >crlf; rm gone; chmod +x run; echo 2 >>key;"
        r"rm -r dir; echo x >dir;"
        r"rm file; mkdir file; echo x >file/x; ln -sfn same link;"
        r"printf '\0\0' >binary; touch same;"
        r"""echo y >"$(printf 'caf\351')"; mkdir -p n/e; echo x >"$(printf 'n/e/a\nb')" """
    )
    assert ended["changed"] == [
        *("binary", "caf�", "crlf", "dir", "dir/x", "file", "file/x", "gone", "key", "link"),
        *("n/e/a␁b", "run"),
    ]
    assert bob.wait("task", state="done") == ended
    assert " a\n-b\n+c\n+d\n" in outcome(bob, "/ai diff", "diff")["text"]
    assert "needs drive" in bob.refused("/ai undo")
    assert "12 files are back as they were" in undo(alice)
    assert state(here) == before and not (here.path / "n").exists()
    assert "nothing to put back" in undo(alice)


def test_undo_names_what_has_changed_since_and_leaves_the_rest_of_the_sandbox(bench):
    alice, here = bench.alice, bench.here
    bob = bench.join("bob")
    alice.grant(bob)
    here.sh("for name in a b c d; do echo old >$name; done")
    bench.task("for name in a b c e; do echo task >$name; done; rm d; sleep 600 & echo $! >~/pid")
    here.sh("echo mine >b; echo old >c; mkdir d; echo mine >d/x; echo mine >f")
    alice.say(r"/type kept=yes\n")
    assert undo(bob, "/ai oracle undo").endswith(
        "bob undid the task: 2 files are back as they were. Changed since, and so left alone: b, d"
    )
    assert here.sh("cat a b c d/x f; ls").split() == [*"old mine old mine mine".split(), *"abcdf"]
    assert is_alive(pids_in(bench.house.home / "pid", 1)[0])
    assert shell(bob, "echo $kept") == "yes"
    assert alice.roster()["oracle"]["driver"]


def test_a_checkout_is_covered_from_any_folder_in_it_and_its_git_state_is_untouched(bench):
    project = Checkout(bench.work / "proj").start()
    project.sh("mkdir build; echo mine >>.git/info/exclude; echo 1 >>b.txt; git add b.txt")
    cd(bench.alice, "proj/src")
    before = project.files(".git")
    ended = bench.task("echo 2 | tee -a a.txt ../b.txt ../build/out ../mine")
    assert ended["changed"] == ["../b.txt", "a.txt"]
    undo(bench.alice)
    assert project.files(".git") == before
    assert project.sh("git status --short; cat build/out") == "M  b.txt\n2"


def test_repositories_within_the_folder_are_covered_even_if_they_are_deleted(bench):
    Checkout(bench.work / "proj").start()
    Checkout(bench.work / "proj/src/inner").start().sh("git init -q empty")
    assert "proj/src/inner/b.txt" in bench.task("rm -rf proj")["changed"]
    assert "6 files are back" in undo(bench.alice)
    assert (bench.work / "proj/src/inner/src/a.txt").read_text() == "one\n"


def test_a_file_that_was_ignored_is_never_shown_or_deleted(bench):
    alice, here = bench.alice, bench.here
    here.sh(
        "printf '.env\\nbuild/\\n' >.gitignore; echo SECRET >.env; mkdir build; echo o >build/o"
    )
    assert bench.task("rm .gitignore; echo x >new")["changed"] == [".gitignore", "new"]
    assert "SECRET" not in outcome(alice, "/ai diff", "diff")["text"]
    undo(alice)
    assert sorted(here.files()) == [".env", ".gitignore", "build/o"]
    assert bench.task("echo MORE >>.env")["changed"] == []

    here.sh("echo x >log")
    assert bench.task("echo log >>.gitignore")["changed"] == [".gitignore"]
    assert bench.task("echo y >>log")["changed"] == []


def test_a_file_that_was_there_unrecorded_is_never_shown_or_deleted(bench):
    alice, here = bench.alice, bench.here
    here.sh(
        "mkdir keys data src; echo '*' >keys/.gitignore; echo data/ >.gitignore; echo x >src/x;"
        "echo SECRET | tee keys/key data/rows"
    )
    made = (here.path / "data/rows").stat().st_ctime
    time.sleep(max(0, int(made) + 1.05 - time.time()))  # these times are compared in whole seconds
    ended = bench.task("rm keys/.gitignore; mv data input; mv src lib; echo y >keys/new")
    assert ended["changed"] == ["keys/new", "lib/x", "src/x"]
    assert "SECRET" not in outcome(alice, "/ai diff", "diff")["text"]
    undo(alice)
    assert sorted(here.files()) == [".gitignore", "input/rows", "keys/key", "src/x"]


def test_a_file_that_a_task_makes_readable_is_not_new(house, server, engine_for):
    site = engine_for("local")
    here = Checkout(site.home / "work", **site.yard.identity)
    here.sh("mkdir dir; echo mine | tee file dir/file; chmod 0 file dir")
    bench = Bench(house, server)
    bench.alice = site.host(house)
    bench.start()
    cd(bench.alice, here)
    (site.home / "task.sh").write_text("chmod -R u+rwX .; echo x >new")
    assert bench.task("")["changed"] == ["new"]
    undo(bench.alice)
    assert sorted(here.files()) == ["dir/file", "file"]


def test_a_tracked_file_is_covered_though_a_rule_would_ignore_it(bench):
    project = Checkout(bench.work / "proj").start()
    project.sh("mkdir build; echo old | tee build/script build/later; git add -f build/script")
    cd(bench.alice, "proj")
    assert bench.task("echo new | tee build/*")["changed"] == ["build/script"]
    undo(bench.alice)
    assert project.sh("cat build/script build/later; git add -f build/later") == "old\nnew"
    assert bench.task("rm -r build")["changed"] == ["build/later", "build/script"]


def test_a_cancelled_task_can_be_undone_but_not_one_that_runs(bench):
    alice = bench.alice
    assert "no task has ended" in alice.refused("/ai diff")
    bench.task("true")
    hold = Hold()
    bench.task("echo x >half", Reply(hold))
    hold.wait_reached()
    assert "a task is under way" in alice.refused("/ai undo")
    assert alice.ask("/ai cancel", "task", state="stopped")["changed"] == ["half"]
    undo(alice)
    assert not bench.here.files()


def test_queued_tasks_each_have_their_own_changes(bench):
    alice = bench.alice
    write = lambda name: Call("write", {"path": name, "content": "x"})  # noqa: E731
    bench.server.script(write("one"), "Done.", write("two"), "Done.")
    alice.say("/ai !one\n/ai !two")
    alice.wait("task", changed=["two"])
    states = [(e["state"], e.get("changed")) for e in alice.seen("task")]
    assert states == [("started", None), ("done", ["one"]), ("started", None), ("done", ["two"])]
    undo(alice)
    assert list(bench.here.files()) == ["one"]


def test_a_longer_line_is_still_a_question(bench):
    bench.server.script("With git revert.")
    bench.alice.ask("/ai undo a commit, how?", "chat", text="With git revert.")


def test_a_failed_step_shows_the_end_of_its_output(bench):
    ended = bench.task("seq 100; echo 'Permission denied' >&2; exit 2")
    assert bench.notices()[-2:] == [
        "oracle got exit status 2",
        "\n".join([*map(str, range(94, 101)), "Permission denied"]),
    ]
    assert (ended["text"], ended["changed"]) == ("its last step failed", [])


def test_past_a_thousand_files_the_rest_are_counted_and_still_undone(bench):
    assert "changed_more" not in bench.task("touch $(seq 1000)")
    ended = bench.task("touch $(seq 1001 2001)")
    assert (len(ended["changed"]), ended["changed_more"]) == (1000, 1)
    assert "1001 files" in undo(bench.alice)


def told_before_the_start(alice, cause):
    warning = alice.wait("notice", text=has("has no checkpoint"))
    started = alice.seen("task", state="started")[-1]
    return cause in warning["text"] and alice.events.index(warning) < alice.events.index(started)


@pytest.mark.parametrize("over", [pytest.param(0, marks=pytest.mark.real), 1])
def test_a_folder_past_a_gibibyte_has_no_checkpoint(bench, over):
    bench.here.sh(f"truncate -s {(1 << 30) + over} big")
    bench.server.script("Done.")
    ended = finish(bench.alice, "work", patience=150)
    assert ("changed" in ended) != over
    if over:
        assert told_before_the_start(bench.alice, "more than 1024 MiB")
        assert "has no checkpoint" in bench.alice.refused("/ai undo")


@pytest.mark.real
@pytest.mark.parametrize("over", [0, 1])
def test_a_folder_past_200_000_files_has_no_checkpoint(bench, over):
    bench.here.sh(f"seq {200_000 + over} | xargs touch")
    bench.server.script("Done.")
    assert ("changed" in finish(bench.alice, "work", patience=150)) != over


def test_without_git_the_room_is_told_and_the_task_runs(house, server):
    tools = house.home / "tools"
    tools.mkdir()
    for name in ("sh", "bash", "touch"):
        os.symlink(f"/usr/bin/{name}", tools / name)
    bench = Bench(house, server)
    bench.alice = house.host(env={"PATH": str(tools)})
    assert bench.start().task("touch made")["state"] == "done"
    assert told_before_the_start(bench.alice, "no git") and (house.work / "made").exists()


def test_on_local_no_copy_of_the_files_outlives_the_sandbox(house, server):
    scratch = house.home / "tmp"
    scratch.mkdir()
    bench = Bench(house, server)
    bench.alice = house.host(env={"TMPDIR": str(scratch)})
    bench.start().task("echo x >new")
    assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
    hold = Hold()
    bench.task("true", Reply(hold))
    hold.wait_reached()
    mark = bench.alice.mark()
    bench.alice.ask("/sbx stop", "sandbox", state="stopped")
    assert "changed" not in bench.alice.wait("task", after=mark, state=ENDED)
    assert not list(scratch.iterdir())
    bench.alice.summon()
    assert "no task has ended" in bench.alice.refused("/ai undo")
