"""The way home."""

import os
import signal

import pytest

from project.kit import Checkout, bring, cd, outcome, pull, shell
from support.processes import has, wait_until


@pytest.fixture
def copy(pair, checkout):
    return Checkout(bring(pair.alice, checkout))


def test_only_a_branch_is_added_and_nothing_runs(pair, checkout, copy):
    checkout.sh(
        "echo mine >b.txt; printf '#!/bin/sh\\ntouch ../ran' >.git/hooks/reference-transaction;"
        "chmod +x .git/hooks/*"
    )
    before = checkout.files()
    copy.sh(
        "echo 1 >src/a.txt; git commit -qam guest; echo 2 >new.txt; echo SECRET >.env;"
        "echo 'touch ran' >.git/hooks/post-checkout; git config core.fsmonitor 'false'"
    )
    status = copy.sh("git status --short --branch")
    branch = pull(pair.alice)
    after = checkout.files()
    added = {name for name in after.keys() - before if not name.startswith(".git/objects/pack/")}
    assert added == {f".git/refs/heads/{branch}", f".git/logs/refs/heads/{branch}"}
    assert before.items() <= after.items()
    assert not (checkout.path.parent / "ran").exists()
    assert checkout.sh(f"git log --format=%s --name-only ..{branch}").split("\n") == [
        *("Work left uncommitted in the sandbox", "", "new.txt", "guest", "", "src/a.txt")
    ]
    assert f"git diff ...{branch}" in pair.notices() and f"git merge {branch}" in pair.notices()
    assert copy.sh("git status --short --branch") == status
    checkout.sh(f"git fsck --strict; git merge -q {branch}; git gc -q; git fsck --strict")


def test_later_pulls_move_the_branch_and_never_lose_a_commit(pair, checkout, copy):
    branch, tips = pull(pair.alice), []
    for work in (
        "echo 1 >b.txt",
        "echo 2 >b.txt",
        "git commit -qam two",
        "true",
        "echo 3 >b.txt; git commit -qam three --amend",
        "git reset -q --hard HEAD^",
        "git switch -q --orphan other; echo 4 >only",
    ):
        tree = copy.sh(
            f"{work}; cp .git/index .git/i;export GIT_INDEX_FILE=.git/i; git add -A; git write-tree"
        )
        assert pull(pair.alice) == branch
        tips += [
            checkout.sh(f"git rev-parse {branch}"),
            *copy.sh("git rev-list --branches").split(),
        ]
        assert checkout.sh(f"git rev-parse {branch}^{{tree}}") == tree
        assert set(tips) <= set(checkout.sh(f"git rev-list {branch}").split())
    assert pair.notices().count("nothing new") == 1


@pytest.mark.parametrize("use", ["", "; git commit -qm mine --allow-empty; git switch -q main"])
def test_a_branch_that_is_in_use_is_left_as_it_is(pair, checkout, copy, use):
    branch = pull(pair.alice)
    tip = checkout.sh(f"git switch -q {branch}{use}; git rev-parse {branch}")
    for content in "12":
        copy.sh(f"echo {content} >b.txt")
        assert pull(pair.alice) == f"{branch}-2"
        assert checkout.sh(f"git show {branch}-2:b.txt") == content
    assert checkout.sh(f"git status --short; git rev-parse {branch}") == tip


def test_what_stays_behind_is_named(pair, copy):
    copy.sh("git switch -qc idea; git commit -qm x --allow-empty; git switch -q main")
    copy.sh("echo 1 >b.txt; git stash -q")
    pull(pair.alice)
    assert "Still only in the sandbox: the branch idea; the stash" in pair.notices()


def test_a_driver_pulls_into_a_clone_or_a_new_folder(pair, house, checkout, copy):
    alice, bob = pair.alice, pair.bob
    checkout.sh("git clone -q . ../bobs")
    copy.sh("head -c 6000000 /dev/urandom >big; echo 1 >b.txt")
    assert "needs drive" in bob.refused("/project pull bobs")
    assert "alice" in bob.refused("/project proj")
    alice.grant(bob)
    assert "say where" in bob.refused("/project pull")
    assert Checkout(house.work / "bobs").sh(f"git show {pull(bob, 'bobs')}:b.txt") == "1"
    alice.wait("notice", text=has("bob is pulling"))
    branch = pull(bob, "a/new folder")
    fresh = Checkout(house.work / "a/new folder")
    assert fresh.files()["big"] == copy.files()["big"]
    copy.sh("echo 2 >b.txt")
    assert pull(bob, "a/new folder") == branch
    assert fresh.sh(f"git status --short; git merge -q {branch}; cat b.txt") == "2"
    for path in ("a", "bobs/src"):
        assert "neither the top of a git checkout nor an empty folder" in bob.refused(
            f"/project pull {path}"
        )
    assert checkout.sh("git branch --list 'hackhouse*'") == ""


@pytest.mark.parametrize("target", ["proj", "fresh"])
def test_objects_that_git_distrusts_are_refused_and_nothing_is_left(pair, checkout, copy, target):
    copy.sh(
        "inner=$(git rev-parse HEAD:src);"
        "evil=$(printf '040000 tree %s\\t.GIT\\n' $inner | git mktree);"
        "git update-ref HEAD $(git commit-tree -p HEAD -m evil $evil)"
    )
    before = checkout.files()
    assert "hasDotgit" in pair.alice.refused(f"/project pull {target}")
    assert checkout.files() == before
    assert [path.name for path in checkout.path.parent.iterdir()] == ["proj"]


def hold_packing(copy):
    """Makes git stop in the sandbox after the header: one old object is a pipe."""
    copy.sh(
        "echo 1 >held; git add held; git commit -qm held;"
        "blob=.git/objects/$(git rev-parse HEAD:held | sed 's|..|&/|'); git rm -q held;"
        "git commit -qm gone; rm $blob; mkfifo $blob"
    )


@pytest.mark.parametrize("line", ["/revoke bob", "/kick bob"])
def test_a_pull_ends_with_the_drive_and_leaves_nothing(pair, house, copy, line):
    hold_packing(copy)
    pair.alice.grant(pair.bob)
    pair.bob.say("/project pull fresh")
    wait_until(lambda: list(house.work.glob("fresh/.git/objects/pack/*.pack")), "a pack to begin")
    pair.alice.say(line)
    pair.bob.wait("error", text=has("cannot pull"))
    assert not (house.work / "fresh").exists()


@pytest.mark.parametrize("line", ["/cancel", "/quit now"])
def test_a_script_can_give_up_on_a_pull(pair, house, copy, line):
    hold_packing(copy)
    pair.alice.grant(pair.bob)
    pair.bob.say("/project pull fresh")
    wait_until(lambda: list(house.work.glob("fresh/.git/objects/pack/*.pack")), "a pack to begin")
    pair.bob.say(line)
    pair.bob.wait("error", text=has("cannot pull"))
    assert not (house.work / "fresh").exists()


def test_a_signal_waits_for_a_pull_that_git_is_still_checking(house, checkout):
    tools = Checkout(house.home / "tools")
    tools.sh("mkfifo gate; touch git; chmod +x git")
    (tools.path / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *"rev-list --quiet"*) read _ <{tools}/gate ;; esac\n'
        'exec /usr/bin/git "$@"\n'
    )
    alice = house.host(env={"PATH": f"{tools}:{os.defpath}"})
    alice.summon()
    Checkout(bring(alice, checkout)).sh("echo work >b.txt")
    alice.say("/project pull")
    with open(tools.path / "gate", "w"):
        os.kill(alice.pid, signal.SIGTERM)
        alice.wait("notice", text=has("waiting for the copy of the project"))
    branch = alice.wait("project", state="pulled")["branch"]
    assert checkout.sh(f"git show {branch}:b.txt") == "work"


def test_an_ignored_file_that_a_merge_would_overwrite_is_named(pair, checkout):
    checkout.sh("echo keys >>.git/info/exclude; echo mine | tee keys .env")
    copy = Checkout(bring(pair.alice, checkout))
    copy.sh("echo new >new")
    pull(pair.alice)
    assert "overwrite" not in pair.notices()
    copy.sh("echo theirs >keys")
    pull(pair.alice)
    assert pair.notices().endswith("Move these away first:\nkeys")


def test_a_checkout_that_the_room_did_not_bring_needs_a_path(pair, house):
    assert "has no project" in pair.alice.refused("/project pull")
    assert "has no project" in pair.bob.refused("/project diff")
    Checkout(house.work / "made").start()
    cd(pair.alice, "made")
    assert "did not come in with /project" in pair.bob.refused("/project diff")
    assert "say where it goes" in pair.alice.refused("/project pull")
    pull(pair.alice, "fresh")
    assert (house.work / "fresh/b.txt").exists()


def test_anyone_sees_what_has_changed_since_it_came_in(pair, checkout):
    checkout.sh("echo early >>b.txt")
    copy = Checkout(bring(pair.alice, checkout))
    assert outcome(pair.bob, "/project diff", "diff")["text"] == ""
    copy.sh(r"echo 1 >>src/a.txt; git commit -qam x; printf '\033]0;x\a\351\n' >new; echo S >.env")
    cd(pair.alice, "/")
    added = [
        x for x in outcome(pair.bob, "/project diff", "diff")["text"].split("\n") if x[:1] == "+"
    ]
    assert added == ["+++ b/new", "+␛]0;x␇�", "+++ b/src/a.txt", "+1"]
    assert shell(pair.alice, f"git -C {copy} status --short") == "?? new"


@pytest.mark.parametrize("over", [0, 1])
def test_a_diff_is_cut_past_four_mebibytes(pair, copy, over):
    copy.sh("printf x >big")
    around = len(outcome(pair.bob, "/project diff", "diff")["text"]) - 1
    (copy.path / "big").write_text("x" * ((4 << 20) - around + over))
    text = outcome(pair.bob, "/project diff", "diff")["text"]
    assert (len(text), "cut here" in text) == (4 << 20, bool(over))


def test_a_project_is_brought_to_a_second_shell_and_pulled_from_it(pair, checkout, house):
    alice = pair.alice
    before = shell(alice, "pwd")
    alice.ask("/shell new second", "shells", watching="second")
    copy = Checkout(bring(alice, checkout))
    assert shell(alice, "echo work >new.txt; pwd") == str(copy)
    alice.ask(f"/sbx get new.txt {house.home}/got", "file", state="received")
    assert (house.home / "got").read_text() == "work\n"
    assert checkout.sh(f"git show {pull(alice)}:new.txt") == "work"
    alice.say("/shell main")
    assert shell(alice, "pwd") == before
