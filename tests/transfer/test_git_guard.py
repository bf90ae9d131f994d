"""A repository from someone else runs none of their programs, by the word of real git."""

import shutil
import subprocess

import pytest

from support.processes import has
from transfer.trees import plant, survey
from transfer.ways import arrived


class Repositories:
    """`top` holds one of each kind, each with a way to run `trap`."""

    def __init__(self, house):
        self.top, self.ran = house.work / "top", house.home / "ran"
        self.env = house.env | {
            f"GIT_{who}_{what}": "a@b.test"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        self.script = f"#!/bin/sh\necho $0 >>{self.ran}\n".encode()
        self.trap = self.program(house.home / "trap")

    def git(self, folder, *args, check=True):
        command = ["git", "-C", folder, "-c", "protocol.file.allow=always", *args]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env=self.env, check=check, **options).stdout

    def program(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.script)
        path.chmod(0o755)
        return path

    def new(self, name):
        folder = plant(self.top / name, {"a": b"a"})
        for command in ("init -q", "add a", "commit -qm a"):
            self.git(folder, *command.split())
        return folder

    def runs_something(self, folder):
        self.ran.unlink(missing_ok=True)
        for command in ("status", "rebase --continue", "branch other", "checkout other"):
            self.git(folder, *command.split(), check=False)
        return self.ran.exists()

    def build(self):
        """Returns the folders in which git runs something."""
        git, top, hook = self.git, self.new("."), "hooks/post-checkout"
        git(top, "submodule", "add", self.new("origin"), "sub")
        git(top, "clone", "--bare", "origin", "bare")
        git(self.new("main"), "worktree", "add", "../tree")
        (top / "tree/.git").write_text("gitdir: ../main/.git/worktrees/tree\n")
        git(top / "main", "config", "extensions.worktreeConfig", "true")
        git(top / "tree", "config", "--worktree", "core.fsmonitor", self.trap)
        git(top, "commit", "-qm", "sub")

        self.program(top / ".git" / hook)
        self.program(top / ".git/modules/sub" / hook)
        self.program(top / "bare/hooks/reference-transaction")
        git(self.new("path"), "config", "core.hooksPath", "hooks")
        self.program(top / "path" / hook)
        git(self.new("include"), "config", "include.path", "../more")
        (top / "include/more").write_text(f"[core]\nfsmonitor = {self.trap}\n")
        with open(self.new("case") / ".git/config", "a") as config:
            config.write(f"[CoRe] FSMonitor = {self.trap}\n")
        git(self.new("filter"), "config", "filter.x.clean", self.trap)
        plant(top / "filter", {".gitattributes": b"a filter=x\n", "a": b"b"})

        shutil.rmtree(self.new("linked") / ".git/hooks")
        plant(top / "linked/.git", {"hooks": "../hooks"})
        self.program(top / "linked" / hook)
        git(self.new("settings"), "config", "core.fsmonitor", self.trap)
        (top / "settings/.git/config").rename(top / "settings/kept")
        plant(top / "settings/.git", {"config": "../kept"})
        shutil.copytree(self.new("common") / ".git", top / "common/store")
        (top / "common/store/HEAD").unlink()
        (top / "common/.git/commondir").write_text("../store\n")
        self.program(top / "common/store" / hook)
        git(self.new("rebase"), "rebase", "--root", "-x", "false", "-x", self.trap, check=False)
        self.program(self.new("../elsewhere") / ".git" / hook)
        plant(top, {"away": {".git": f"gitdir: {top.parent}/elsewhere/.git\n".encode()}})
        return "sub bare tree path include case filter linked settings common rebase away .".split()


@pytest.mark.parametrize("way", ["get", "send"])
def test_hooks_and_settings_arrive_switched_off_and_named(house, way):
    repositories = Repositories(house)
    folders, top = repositories.build(), repositories.top
    repositories.program(top / "upper/.GIT/Hooks/post-checkout")
    plain = repositories.program(top / "plain/hooks/post-checkout")
    plant(top / "plain", {"config": b"[core]\npager = x\n"})
    alice = house.host()
    if way == "get":
        alice.summon()
        copy = arrived(alice.ask("/sbx get top", "file"))
    else:
        house.join(alice, "bob").say("/send alice top")
        alice.wait("offer")
        copy = arrived(alice.ask("/accept", "file"))

    notes = alice.wait("notice", text=has("switched off"))["text"]
    assert notes.count(": switched off: ") == len(folders) + 1
    assert "\n.git/hooks/post-checkout: switched off" in notes.replace("\ntop/", "\n")
    assert "path/.git/config: switched off: core.hooksPath," in notes
    assert (copy / ".git/hooks/post-checkout.off").read_bytes() == repositories.script
    assert list(survey(copy / "upper/.GIT/Hooks")) == ["post-checkout.off"]
    assert survey(copy / "plain") == survey(plain.parents[1])
    assert [name for name in folders if repositories.runs_something(copy / name)] == []
    assert [name for name in folders if not repositories.runs_something(top / name)] == []
    for name in ("sub", "tree", "settings", "."):
        assert repositories.git(copy / name, "rev-parse", "--show-toplevel") == f"{copy / name}\n"


def test_a_git_folder_by_itself_and_settings_at_the_size_limit(house):
    repositories = Repositories(house)
    store = repositories.new(".") / ".git"
    repositories.program(store / "hooks/pre-push")
    repositories.program(store / "hooks/pre-push.off")
    plant(store, {"sequencer": {"opts": b"[options]\nstrategy = x/program\n"}})
    (store / "config").write_bytes(b"#" * (1 << 20))
    (store / "config.worktree").write_bytes(b"#" * ((1 << 20) + 1))
    alice = house.host()
    alice.summon()
    copy = survey(arrived(alice.ask("/sbx get top/.git", "file")))
    assert {"config", "config.worktree.off"} <= set(copy)
    assert list(copy["sequencer"]) == ["opts.off"]
    assert {name for name in copy["hooks"] if "sample" not in name} == {
        "pre-push.off",
        "pre-push.2.off",
    }
