"""Every way of leaving, while a project is on its way in or out."""

import contextlib
import os
import secrets
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from classic import theirs
from engines.fixtures import mount_tmpfs
from engines.leaving import descendants, frozen_sandbox
from engines.test_leaving import wait_for_waiting
from engines.test_unsaved_changes import QUESTION, work
from project.kit import Checkout, bring, outcome, pull
from support.clocks import FalseTime
from support.processes import PATIENCE, has, wait_until
from support.proxy import Proxy

WAYS = {
    "stop": lambda member: member.say("/sbx stop\n/quit"),
    "quit": lambda member: member.say("/quit"),
    "end of input": lambda member: member.popen.stdin.close(),
    "SIGTERM": lambda member: member.signal(signal.SIGTERM),
}
BIG_SIZE = 8 << 20  # more than a stream's window
BIG = secrets.token_bytes(BIG_SIZE)


def copies(house):
    return sorted(house.home.glob(".local/state/hackhouse/projects/*"))


def under_way(member, line):
    member.ask(f"{line}\n/transfers", "notice", text=has("newest first"))


def leave(member, way, is_own_work=True):
    WAYS[way](member)
    # A script's next line waits for its own work without a word.
    if not (is_own_work and way in ("stop", "quit")):
        wait_for_waiting(member, "")


def is_packing(owner):
    with contextlib.suppress(OSError):
        lines = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(owner.pid)]
        return any(b"send_work" in line for line in lines)
    return True


def pulled_file(checkout, member, name):
    return checkout.sh(f"git show {member.wait('project', state='pulled')['branch']}:{name}")


@contextlib.contextmanager
def half_pulled(house, checkout, size=BIG_SIZE, **launch):
    """alice, bob, and bob's link, which holds his pull half-way until `flow` is set."""
    reached, flow = threading.Event(), threading.Event()

    def meddle(direction):
        passed = 0

        def hold(chunk):
            nonlocal passed
            passed += len(chunk)
            if passed > size // 2:
                reached.set()
                flow.wait(PATIENCE)
            return chunk

        return hold if direction == "down" else None

    alice = house.host(**launch)
    alice.summon()
    (Checkout(bring(alice, checkout)).path / "big").write_bytes(BIG[:size])
    with Proxy(meddle=meddle) as link:
        bob = house.join(link.carry(alice.invite), "bob")
        alice.grant(bob)
        bob.say("/project pull fresh")
        assert reached.wait(PATIENCE)
        wait_until(lambda: list(house.work.glob("fresh/.git/objects/pack/*.pack")), "a pack")
        try:
            yield alice, bob, link, flow
        finally:
            flow.set()


@pytest.mark.parametrize("way", WAYS)
def test_a_project_comes_in_first(house, checkout, way):
    alice = house.host()
    alice.summon()
    with frozen_sandbox(alice.pid):
        under_way(alice, f"/project {checkout}")
        leave(alice, way)
    assert alice.wait_exit() == 0, alice.stderr
    assert not alice.seen("error")
    assert [Checkout(copy).sh("cat b.txt; git status -s") for copy in copies(house)] == ["two"]


@pytest.mark.parametrize("way", WAYS)
def test_the_owners_pull_is_finished_first(house, checkout, way):
    alice = house.host()
    alice.summon()
    Checkout(bring(alice, checkout)).sh("echo work >b.txt")
    with frozen_sandbox(alice.pid):
        under_way(alice, "/project pull")
        leave(alice, way)
    assert alice.wait_exit() == 0, alice.stderr
    assert pulled_file(checkout, alice, "b.txt") == "work"


@pytest.mark.parametrize(
    ("leaver", "way"),
    [*(("alice", way) for way in WAYS), ("bob", "quit"), ("bob", "end of input")],
)
def test_a_drivers_pull_is_finished_first(house, checkout, leaver, way):
    with half_pulled(house, checkout) as (alice, bob, _, flow):
        member = alice if leaver == "alice" else bob
        leave(member, way, is_own_work=leaver == "bob")
        flow.set()
        assert member.wait_exit() == 0, member.stderr
        bob.wait("project", state="pulled")
    assert (house.work / "fresh/big").read_bytes() == BIG


def test_the_owner_stays_until_the_last_bytes_have_arrived(house, checkout):
    size = 10_000  # all of which leaves the owner at once
    with half_pulled(house, checkout, size) as (alice, bob, _, flow):
        wait_until(lambda: not is_packing(alice), "git to end")
        alice.chat("all of it is on its way")
        leave(alice, "quit", is_own_work=False)
        flow.set()
        assert alice.wait_exit() == 0
        bob.wait("project", state="pulled")
    assert (house.work / "fresh/big").read_bytes() == BIG[:size]


def test_the_owner_does_not_wait_for_a_pull_that_has_stalled(house, checkout, tmp_path):
    clock = FalseTime(tmp_path, deadlines=True)
    with half_pulled(house, checkout, env=clock.env) as (alice, bob, _, flow):
        for git in descendants(bob.pid):
            os.kill(git, signal.SIGSTOP)
        flow.set()
        alice.ask("/quit", "notice", text=has("waiting for a pull"))
        for minutes in range(1, 20):
            clock.set(f"+{minutes}m")
            with contextlib.suppress(subprocess.TimeoutExpired):
                alice.popen.wait(1)
        assert alice.wait_exit() == 0
        assert not alice.seen("notice", text=has("bob lost"))


def test_a_signal_ends_a_drivers_pull_and_leaves_nothing(house, checkout):
    """As with any transfer between members, the original stays where it was."""
    with half_pulled(house, checkout) as (alice, bob, _, flow):
        bob.signal(signal.SIGTERM)
        bob.wait("error", text=has("cannot pull"))
        flow.set()
        bob.wait_exit()
        assert not (house.work / "fresh").exists()
        assert alice.end_input() == 0


def test_a_cancelled_project_leaves_nothing(house, checkout):
    alice = house.host()
    alice.summon()
    with frozen_sandbox(alice.pid):
        alice.ask(f"/project {checkout}\n/cancel\n/transfers", "notice")
    assert "cancel" in alice.wait("error")["text"]
    assert copies(house) == []
    assert bring(alice, checkout).endswith("/proj")


def test_a_cancelled_pull_of_the_owners_leaves_nothing(house, checkout):
    alice = house.host()
    alice.summon()
    Checkout(bring(alice, checkout)).sh("echo work >b.txt")
    before = checkout.files()
    with frozen_sandbox(alice.pid):
        assert "cannot pull" in alice.refused("/project pull\n/cancel")
    assert checkout.files() == before
    assert checkout.sh(f"git show {pull(alice)}:b.txt") == "work"


@pytest.mark.parametrize("ending", ["/cancel", "cut link"])
def test_half_a_pull_leaves_nothing_and_can_be_made_again(house, checkout, ending):
    with half_pulled(house, checkout) as (alice, bob, link, flow):
        mark = bob.mark()
        bob.say(ending) if ending == "/cancel" else link.cut()
        bob.wait("error", text=has("cannot pull"))
        assert not (house.work / "fresh").exists()
        flow.set()
        if ending == "cut link":
            link.mend()
            bob.wait("connection", after=mark, state="up")
            bob.chat("back")
            alice.grant(bob)
        pull(bob, "fresh")
        assert (house.work / "fresh/big").read_bytes() == BIG
        assert alice.end_input() == 0


@pytest.mark.xdist_group("engines")
@pytest.mark.parametrize("engine", ["bwrap", pytest.param("podman", marks=pytest.mark.real)])
@pytest.mark.parametrize("story", ["untouched", "pulled", "changed again", "pulled elsewhere"])
def test_the_full_screen_asks_only_about_work_that_is_not_home(engine_for, tmux, engine, story):
    site = engine_for(engine)
    Checkout(site.home / "proj", **site.yard.identity).start().sh("echo early >>b.txt")
    flags = ("--listen", "127.0.0.1:0", "--sbx", engine, "--project", "proj")
    alice = site.open_window(tmux, "host", *flags)
    alice.wait("the project is in")
    work(alice, "git status -s", "looked")
    if story == "pulled":
        work(alice, "rm b.txt", "deleted")
        alice.say("/quit")
        assert "deleted ~/proj/b.txt" in alice.wait(QUESTION)
        alice.press("Escape")
        alice.wait_gone(QUESTION)
        alice.say("/project pull")
        alice.wait("the work is on")
        work(alice, "touch scratch; rm scratch", "stirred")
    elif story != "untouched":
        work(alice, "echo 1 >>b.txt; git commit -qam one; echo 2 >new", "written")
        alice.say("/quit")
        assert "/project pull" in alice.wait(QUESTION)
        alice.press("Escape")
        alice.wait_gone(QUESTION)
        alice.say("/project pull fresh" if story == "pulled elsewhere" else "/project pull")
        alice.wait("the work is on")
    if story == "changed again":
        work(alice, "echo 3 >new; git rm -q b.txt", "again")
    alice.say("/quit")
    if story == "changed again":
        screen = alice.wait(QUESTION)
        assert "deleted ~/proj/b.txt" in screen and "~/proj/new" in screen, screen
        alice.say("/quit")
    assert alice.wait_exit() == 0


def test_in_a_classic_room_the_owner_has_it_all_and_others_are_told_why_not(house, checkout):
    relay = house.start("serve", "127.0.0.1", 0, "-p", theirs.PASSWORD, "--no-tls")
    port = relay.wait_line("listening on ").rstrip("/").rpartition(":")[2]
    alice, bob = (
        house.member(
            *("connect", "127.0.0.1", port, "--no-tls", name),
            env={"CMD_CHAT_PASSWORD": theirs.PASSWORD},
        )
        for name in ("alice", "bob")
    )
    alice.summon()
    Checkout(bring(alice, checkout)).sh("echo work >b.txt")
    assert "+work" in outcome(alice, "/project diff", "diff")["text"]
    assert checkout.sh(f"git show {pull(alice)}:b.txt") == "work"
    alice.grant(bob)
    for line in ("/project diff", "/project pull fresh"):
        assert "classic" in bob.refused(line)


def test_without_room_to_pack_it_says_so_and_leaves_nothing(house, checkout):
    scratch = house.home / "tmp"
    scratch.mkdir()
    (checkout.path / "big").write_bytes(BIG)
    checkout.sh("git add big; git commit -qm big")
    if not mount_tmpfs(scratch):
        pytest.skip("a small file system needs root")
    try:
        subprocess.run(["mount", "-o", "remount,size=1m", scratch], check=True)
        alice = house.host(env={"TMPDIR": str(scratch)})
        alice.summon()
        said = alice.refused(f"/project {checkout}")
        assert str(scratch) in said and "space" in said
        assert (copies(house), list(scratch.glob("*/pack"))) == ([], [])
    finally:
        subprocess.run(["umount", "--lazy", scratch], check=True)
