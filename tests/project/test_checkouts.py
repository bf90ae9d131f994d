"""What real checkouts hold, on the way in and on the way home."""

from pathlib import Path

import pytest

from project.kit import Checkout, bring, cd, pull, shell


def inside(pair, checkout):
    return Checkout(bring(pair.alice, checkout))


def test_history_index_and_files_go_in_and_nothing_private_does(pair, checkout):
    checkout.sh(
        "git tag -a v1 -m v1; git branch other; git switch -qc topic; ln -s b.txt link;"
        "echo staged >>b.txt; git add b.txt; echo unstaged >>b.txt; rm src/a.txt;"
        "echo new >run.sh; chmod +x run.sh; echo SECRET >.env; mkdir build; echo x >build/x;"
        "echo local >mine; echo mine >>.git/info/exclude;"
        "git remote add origin https://token@example.invalid/x; git config alias.x '!true';"
        "printf '#!/bin/sh\\ntouch ../ran' >.git/hooks/post-index-change; chmod +x .git/hooks/*"
    )
    before = checkout.files()
    copy = inside(pair, checkout)
    assert checkout.files() == before
    assert not (checkout.path.parent / "ran").exists()
    for view in ("status --short --branch", "diff", "diff --cached", "log", "describe"):
        assert copy.sh(f"git {view}") == checkout.sh(f"git {view}")
    assert copy.sh("LC_ALL=C ls -AF").split() == [
        ".git/",
        ".gitignore",
        "b.txt",
        "link@",
        "run.sh*",
    ]
    assert "SECRET" not in copy.sh("git cat-file --batch --batch-all-objects")
    assert not copy.files(".git/hooks")
    assert not {"remote", "alias"} & set(copy.sh("git config -l | cut -d. -f1").split())
    assert shell(pair.alice, "pwd -P") == str(copy)


SHAPES = {
    "detached": "git commit -qm second --allow-empty; git switch -q --detach HEAD^",
    "odd names": r"""touch "$(printf 'caf\351')" "$(printf 'a\nb')" ./-rf '*'; git add ./-rf;"""
    r"""git switch -qc "$(printf 'b\351')" """,
    "sparse": "git sparse-checkout set nothing",
    "split index": "git update-index --split-index; echo more >>b.txt",
    "intent to add": "echo x >c.txt; git add -N c.txt",
    "bisecting": "git bisect start",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_goes_in_and_comes_home(pair, checkout, shape):
    checkout.sh(SHAPES[shape])
    copy = inside(pair, checkout)
    for view in ("rev-parse HEAD", "branch --show-current"):
        assert copy.sh(f"git {view}") == checkout.sh(f"git {view}")
    assert copy.sh("echo fixed >src/a.txt; git add -A; git write-tree") == checkout.sh(
        f"git rev-parse {pull(pair.alice)}^{{tree}}"
    )
    assert set(copy.files()) >= {name for name in checkout.files() if ".git/" not in name}


def test_a_worktree(pair, checkout):
    checkout.sh("git worktree add -q ../'tr:e\"e' -b side")
    tree = Checkout(checkout.path.parent / 'tr:e"e')
    copy = inside(pair, tree)
    assert copy.sh("git branch --show-current; echo x >new") == "side"
    assert tree.sh(f"git show {pull(pair.alice)}:new") == "x"


def test_a_checkout_with_no_commit(pair, house):
    checkout = Checkout(house.work / "it's new")
    checkout.sh("git init -q -b trunk; echo draft >notes")
    copy = inside(pair, checkout)
    assert (
        shell(pair.alice, "git status --short --branch") == "## No commits yet on trunk\n?? notes"
    )
    copy.sh("echo final >notes")
    branch = pull(pair.alice)
    assert f"git reset {branch}, then git restore ." in pair.notices()
    assert checkout.sh(f"git reset -q {branch}; git restore .; cat notes") == "final"


def test_sha256_names(pair, house, checkout):
    other = Checkout(house.work / "other").start("--object-format=sha256")
    inside(pair, other).sh("echo x >new")
    assert other.sh(f"git show {pull(pair.alice)}:new") == "x"
    assert "another hash" in pair.alice.refused(f"/project pull {checkout}")
    pull(pair.alice, "fresh")
    assert (house.work / "fresh/new").read_text() == "x\n"


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_history(pair, house, checkout, flag):
    checkout.sh(
        "echo 2 >b.txt; git commit -qam second; git config uploadpack.allowFilter true;"
        f"git clone -q {flag} file://$PWD ../clone"
    )
    clone = Checkout(house.work / "clone")
    copy = inside(pair, clone)
    assert ("partial clone" in pair.notices()) == ("filter" in flag)
    assert (
        copy.sh("git fsck; git log --format=%s; echo 3 >b.txt; git commit -qam third") == "second"
    )
    assert clone.sh(f"git log -1 --format=%s {pull(pair.alice)}") == "third"
    pull(pair.alice, "fresh")
    assert Checkout(house.work / "fresh").sh("git fsck; git log --format=%s") == "third\nsecond"


def test_submodules_go_in_and_their_work_is_named_until_it_is_pulled(pair, house, checkout):
    Checkout(house.work / "library").start()
    add = "git -c protocol.file.allow=always submodule -q add ../library"
    checkout.sh(
        f"{add} deps/lib; {add} unused; git commit -qm both; git submodule -q deinit unused"
    )
    checkout.sh("echo edited >deps/lib/b.txt")
    copy = inside(pair, checkout)
    assert "1 submodule not checked out" in pair.notices()
    assert copy.sh("cat deps/lib/b.txt") == "edited"
    pull(pair.alice)
    assert "Still only" not in pair.notices()

    copy.sh("echo fixed >deps/lib/b.txt")
    pull(pair.alice)
    assert "Still only in the sandbox: the work in deps/lib" in pair.notices()
    cd(pair.alice, "deps/lib")
    assert checkout.sh(f"git -C deps/lib show {pull(pair.alice)}:b.txt") == "fixed"


def test_lfs_files_are_named_and_stay_pointers(pair, checkout):
    checkout.sh(
        "git config filter.lfs.clean 'cat >/dev/null; echo pointer';"
        "echo '*.bin filter=lfs' >.gitattributes; echo content >big.bin;"
        "git add .; git commit -qm x"
    )
    assert inside(pair, checkout).sh("cat big.bin") == "pointer"
    assert "keeps 1 file in Git LFS" in pair.notices()
    assert checkout.sh(f"git diff --stat HEAD {pull(pair.alice)}") == ""


CONFLICT = "git branch side; echo 1 >b.txt; git commit -qam 1; git switch -q side; echo 2 >b.txt;"
REFUSALS = {
    "is a subfolder of the checkout": ("true", "/src"),
    "is not a git checkout": ("rm -rf .git", ""),
    "is a bare repository": ("git clone -q --bare . bare.git", "/bare.git"),
    "No such file": ("true", "/missing"),
    "Not a directory": ("true", "/b.txt"),
    "git rebase is under way": (f"{CONFLICT} git commit -qam 2; git rebase main || true", ""),
    "git merge is under way": (f"{CONFLICT} git commit -qam 2; git merge main || true", ""),
    "conflicts that are not resolved": (f"{CONFLICT} git switch -m main", ""),
    "does not have a commit checked out": ("git init -q nested", ""),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_cannot_go_in_is_named_before_anything_is_copied(house, checkout, cause):
    script, below = REFUSALS[cause]
    checkout.sh(script)
    scratch = house.home / "tmp"
    scratch.mkdir()
    alice = house.host(env={"TMPDIR": str(scratch)})
    alice.summon()
    assert cause in alice.refused(f"/project {checkout}{below}")
    assert not list(house.home.glob(".local/state/hackhouse/projects/*"))
    assert not list(scratch.iterdir())


def test_the_flag_fails_at_once_or_waits_for_a_sandbox(house, checkout):
    done = house.run("host", "--listen", "127.0.0.1:0", "--json", "--project", "proj/src")
    assert done.returncode and "is a subfolder" in done.stderr + done.stdout
    alice = house.host("--project", "proj")
    alice.say("/sbx local")
    assert Path(alice.wait("project", state="ready")["path"]).name == "proj"
    assert Path(bring(alice, "proj/")).name == "proj-2"


def test_a_script_needs_no_waiting(house, checkout):
    flags = ("--listen", "127.0.0.1:0", "--plain", "--sbx", "local", "--project", "proj")
    done = house.run("host", *flags, input="/project pull\n")
    assert done.returncode == 0
    assert checkout.sh("git branch --list 'hackhouse-*'").strip() in done.stdout != ""
    assert "new branch" in done.stdout


def test_a_busy_shell_is_left_alone(pair, checkout):
    pair.alice.say(r"/type echo in$((1)); cat\n")
    pair.alice.wait_screen("in1")
    bring(pair.alice, checkout)
    assert "the shell is busy" in pair.notices()
    assert not any("cd '" in row for row in pair.alice.screen()["rows"])
    assert pull(pair.alice)
