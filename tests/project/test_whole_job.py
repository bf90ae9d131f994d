"""The main job on this very repository: the full screen, rootless Podman and the real Goose."""

import re

import pytest

from engines import downloads
from project.kit import Checkout
from standins.model_server import Call
from support.processes import wait_until

pytestmark = [pytest.mark.real, pytest.mark.timeout(1800), pytest.mark.xdist_group("engines")]

IMAGE = "localhost/hackhouse-test:builder"
BUILD_PACKAGES = [
    *("gcc", "libc6-dev", "meson", "pkg-config", "libevent-dev", "libssl-dev", "libsodium-dev"),
    *("libcurl4-openssl-dev", "libutf8proc-dev", "libjansson-dev", "libarchive-dev"),
    *("libqrencode-dev", "libcmocka-dev"),
]
SOURCE = "src/base/text.c"
RIGHT, WRONG = "DELETE_PICTURE 0x2421", "DELETE_PICTURE 0x007F"
TEST = "meson test -C build text"
SLOW = 900


def run(window, command, mark):
    """Types into the shared shell, and gives the exit status."""
    window.say(f"/type clear; {command}; echo {mark}=$?=$((1+1))\\n")
    found = wait_until(lambda: re.search(rf"{mark}=(\d+)=2", window.text()), window.text, SLOW)
    return int(found[1])


def broken_clone(site):
    Checkout(downloads.ROOT).sh(f"git bundle create -q {site.home}/ours.bundle HEAD")
    clone = Checkout(site.home / "hackhouse", **site.yard.identity)
    clone.sh(
        "git clone -q ../ours.bundle .; git switch -qC main;"
        f"sed -i 's/{RIGHT}/{WRONG}/' {SOURCE}; git commit -qam 'Break a test';"
        "echo uncommitted >>README.md; echo untracked >notes.txt"
    )
    return clone


def test_a_project_goes_in_is_fixed_and_comes_home(house, tmux, server, engine_for):
    site = engine_for("podman")
    site.add_goose()
    with open(downloads.debian_tar(downloads.SMALL_PACKAGES + BUILD_PACKAGES), "rb") as tar:
        site.run("podman", "import", "-", IMAGE, stdin=tar).check_returncode()
    site.configure(podman_image=IMAGE, provision=None)
    clone = broken_clone(site)
    bobs = Checkout(house.work / "bobs")
    bobs.sh(f"git clone -q {site.home}/ours.bundle .; git switch -qC main")

    flags = ("--listen", "127.0.0.1:0", "--name", "alice", "--sbx", "podman")
    alice = site.open_window(tmux, "host", *flags, "--project", "hackhouse")
    invite = alice.invite()
    wait_until(lambda: ":~/hackhouse$" in alice.text(), alice.text, SLOW)
    bob = tmux.hackhouse("join", invite, "--name", "bob", size=(120, 40))
    bob.wait(":~/hackhouse$")
    alice.wait("bob")
    alice.say("/grant bob")
    bob.wait("You may drive now")
    assert run(bob, "grep -q uncommitted README.md && test -s notes.txt", "came") == 0
    assert run(bob, "meson setup build --buildtype=plain -Dweb=disabled", "setup") == 0
    assert run(bob, TEST, "broken") == 1
    assert re.search("1/1 text +FAIL", bob.text())
    assert run(bob, "echo bob >by-bob; git add by-bob; git commit -m 'From bob'", "commit") == 0
    assert run(bob, "{ sleep 900 & }", "job") == 0

    agent = house.member("agent", invite, *server.flags("openai"))
    alice.wait("oracle")
    alice.say("/grant oracle")
    agent.wait_roster(lambda roster: roster["oracle"]["driver"])

    def fix():
        mark = agent.mark()
        command = f"sed -i 's/{WRONG}/{RIGHT}/' {SOURCE} && {TEST}"
        server.script(Call("shell", {"command": command}), "The test passes.")
        alice.say("/ai !fix the failing test")
        ended = agent.wait("task", after=mark, state=lambda s: s != "started", patience=SLOW)
        assert (ended["state"], ended["harness"], ended["changed"]) == ("done", "goose", [SOURCE])
        assert re.search("1/1 text +OK", server.chats[-1].results[0])

    fix()
    bob.wait(f"+1 -1  {SOURCE}")
    bob.say("/ai diff")
    assert f"-#define {WRONG}" in bob.wait(f"+#define {RIGHT}")
    bob.press("Escape")
    bob.wait_gone(f"+#define {RIGHT}")
    bob.say("/ai undo")
    alice.wait("bob undid the task")
    assert run(bob, TEST, "undone") == 1
    assert run(bob, "kill %1", "alive") == 0
    fix()
    assert run(bob, TEST, "fixed") == 0

    alice.say("/project pull")
    alice.wait("to merge:")
    bob.say("/project pull bobs")
    bob.wait("to merge:")
    bob.say("/project pull fresh")
    bob.wait(lambda text: text.count("the work is on") == 2)
    branch = clone.sh("git branch --list --format='%(refname:short)' 'hackhouse-*'")
    clone.sh(f"git stash -qu; git merge -q {branch}")
    bobs.sh(f"git merge -q {branch}")
    for home in (clone, bobs, Checkout(house.work / "fresh")):
        assert RIGHT in (home.path / SOURCE).read_text()
        last_lines = home.sh("git status --short; tail -qn1 README.md notes.txt by-bob")
        assert last_lines.split() == ["uncommitted", "untracked", "bob"]
    alice.say("/quit")
    assert alice.wait_exit() == 0
