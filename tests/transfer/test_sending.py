"""Offers and transfers between real members."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.processes import RELEASE_PROGRAM, has, wait_until
from support.proxy import Proxy
from transfer.trees import MIB, is_executable, noise, partial_size, plant, survey


class Pair:
    """Alice sends, and Bob receives into `inbox`."""

    def __init__(self, house, route=lambda invite: invite, **launch):
        self.house, self.inbox = house, house.work.parent / "inbox"
        self.alice = house.host()
        self.bob = house.join(route(self.alice.invite), "bob", "--downloads", self.inbox, **launch)
        self.alice.wait_roster(lambda roster: "bob" in roster)

    def offer(self, typed):
        self.marks = self.alice.mark(), self.bob.mark()
        self.alice.say(f"/send bob {typed}")
        return self.bob.wait("offer", after=self.marks[1])

    def outcomes(self):
        members = zip((self.alice, self.bob), self.marks, strict=True)
        return [member.wait("file", after=mark) for member, mark in members]

    def arrival(self):
        sent, received = self.outcomes()
        assert (sent["state"], received["state"]) == ("sent", "received"), (sent, received)
        return Path(received["path"])

    def send(self, typed):
        self.offer(typed)
        self.bob.say("/accept")
        return self.arrival()

    def failure(self, cause):
        for outcome in self.outcomes():
            assert outcome["state"] == "failed" and cause in outcome["reason"], outcome
        assert survey(self.inbox) == {}
        self.bob.chat(f"still here after {self.marks}")
        self.alice.wait("chat", text=f"still here after {self.marks}")


class Valve:
    """A path for Bob that carries `allowance` bytes to him, and then none until it is opened."""

    def __init__(self, allowance=MIB):
        self.allowance, self.passed = allowance, 0
        self.proxy = Proxy(meddle=lambda direction: self._count if direction == "down" else None)

    def _count(self, chunk):
        self.passed += len(chunk)
        if self.allowance and self.passed > self.allowance:
            self.proxy.stall()
            self.allowance = None
        return chunk

    def wait_shut(self):
        wait_until(lambda: self.allowance is None, "the path to fill")


@pytest.fixture
def valve():
    valve = Valve()
    with valve.proxy:
        yield valve


def test_files_of_any_name_and_size_arrive_and_replace_nothing(house):
    pair = Pair(house)
    files = {
        "empty": b"",
        "日本語 ملف 🎉.txt": b"x",
        "-rf": noise(16384),
        "big": noise(3 * MIB + 1),
    }
    plant(house.work, files)

    assert pair.offer("big") == {
        "event": "offer",
        "from": "alice",
        "name": "big",
        "size": 3 * MIB + 1,
    }
    assert not pair.inbox.exists()
    pair.bob.say("/reject")
    pair.alice.wait("file", state="failed", path="big", reason=has("rejected"))
    assert not pair.inbox.exists()

    for name in files:
        assert pair.send(name) == pair.inbox / name
    assert survey(pair.inbox) == files

    plant(house.home, {"it's a.tar.gz": b"first"})
    path = house.home / "it's a.tar.gz"
    (pair.inbox / "it's a (1).tar.gz").symlink_to(house.home / "not there")
    assert not is_executable(pair.send("~/it's a.tar.gz"))
    path.write_bytes(b"second")
    path.chmod(0o755)
    forms = [f'"{path}" ', str(path).replace(" ", "\\ ").replace("'", "\\'"), path.as_uri()]
    for number, typed in enumerate(forms, 2):
        copy = pair.send(typed)
        assert copy.name == f"it's a ({number}).tar.gz"
        assert copy.read_bytes() == b"second" and is_executable(copy)
    assert (pair.inbox / path.name).read_bytes() == b"first"
    assert not (house.home / "not there").exists()


def test_a_folder_arrives_and_the_sender_is_told_of_each_link(house):
    pair = Pair(house, env={"LANG": "C"})
    kept = {
        "empty": {},
        "run": b"#!/bin/sh\n",
        "é" * 120: {os.fsdecode(b"latin-\xe9"): b"", "line\nbreak": noise(MIB)},
        "sub": {"good": "../run"},
        "dangling": "nowhere",
    }
    folder = plant(house.work / "my project", kept)
    plant(folder, {"parent": "..", "out": "/etc/passwd", "sub": {"up": ".."}})
    os.mkfifo(folder / "pipe")
    (folder / "run").chmod(0o755)
    os.utime(folder / "run", (0, 1_000_000_000))

    copy = pair.send("my project/")
    assert survey(pair.inbox) == {"my project": kept}
    assert is_executable(copy / "run") and (copy / "run").stat().st_mtime == 1_000_000_000
    assert sorted(pair.alice.wait("notice", text=has("dangling"))["text"].splitlines()[1:]) == [
        "dangling: kept as a link",
        "out: left out: a link that may lead out of the folder",
        "parent: left out: a link to a folder that holds it",
        "pipe: left out: a device, socket or pipe",
        "sub/good: kept as a link",
        "sub/up: left out: a link to a folder that holds it",
    ]
    assert pair.send("my project/sub/..").name == "my project (1)"
    assert survey(pair.send("my project/empty")) == {}
    assert (pair.inbox / "empty").is_dir()


def test_an_offer_to_the_room_is_answered_by_each_and_a_direct_one_by_one(house):
    pair = Pair(house)
    alice, bob = pair.alice, pair.bob
    carol = house.join(alice, "carol")
    plant(house.work, {"secret": b"for bob", "news": noise(3 * MIB)})
    pair.send("secret")

    alice.say("/sendroom news")
    for member in (bob, carol):
        member.wait("offer", name="news")
    assert not carol.seen("offer", name="secret")
    bob.say("/reject")
    alice.wait("file", state="failed", to="bob")
    path = carol.ask("/accept", "file", state="received")["path"]
    assert path == str(house.home / "Downloads/hackhouse/news")
    assert Path(path).read_bytes() == noise(3 * MIB)
    alice.wait("file", state="sent", to="carol")

    marks = {member: member.mark() for member in (bob, carol)}
    alice.say("/sendroom news")
    for member, mark in marks.items():
        member.wait("offer", after=mark)
    for member in marks:
        member.say("/accept")
    for member, mark in marks.items():
        assert survey(Path(member.wait("file", after=mark)["path"])) == noise(3 * MIB)


def test_cancelling_for_one_member_leaves_the_others_their_offer(house):
    pair = Pair(house)
    alice, bob = pair.alice, pair.bob
    others = carol, dave, _ = [house.join(alice, name) for name in ("carol", "dave", "eve")]
    plant(house.work, {"news": b"for all"})
    alice.say("/sendroom news")
    for member in (bob, *others):
        member.wait("offer")
    alice.say("/cancel bob")
    bob.wait("notice", text=has("is gone: alice cancelled it"))
    assert carol.ask("/accept", "file")["state"] == "received"
    alice.say("/cancel news")
    dave.wait("notice", text=has("is gone: alice cancelled it"))
    alice.wait("file", to="eve", state="failed")


def test_offers_are_listed_chosen_and_withdrawn(house):
    pair = Pair(house)
    alice, bob = pair.alice, pair.bob
    names = [f"f{number}" for number in range(70)]
    plant(house.work, {name: name.encode() for name in names})
    for name in names:
        alice.say(f"/send bob {name}")
    bob.wait("offer", name=names[-1])
    assert [offer["name"] for offer in bob.seen("offer")] == names
    assert "f3 from alice: 2 bytes" in bob.ask("/transfers", "notice")["text"]
    alice.ask("/transfers", "notice", text=has("f3 to bob: 0 bytes of 2 bytes, waiting for an"))

    assert "/transfers" in bob.refused("/accept f700")
    bob.ask("/accept", "file", path=has("/f69"))
    bob.ask("/accept f3", "file", path=has("/f3"))
    alice.say("/cancel f4")
    bob.wait("notice", text="alice's offer of f4 is gone: alice cancelled it")
    bob.say("/accept all")
    wait_until(lambda: len(alice.seen("file", state="sent")) == 69)
    assert survey(pair.inbox) == {name: name.encode() for name in names if name != "f4"}


def test_mistakes_are_refused_with_their_cause(house):
    alice = house.host()
    os.mkfifo(plant(house.work, {"a": b"a"}) / "pipe")
    assert "nobody else" in alice.refused("/sendroom a")
    house.join(alice, "bob")
    for line, cause in [
        ("/send", "usage: /send NAME PATH"),
        ("/send bob", "usage: /send NAME PATH"),
        ("/sendroom  ", "usage: /sendroom PATH"),
        ("/send carol a", "carol"),
        ("/send alice a", "is you"),
        ("/send bob b", "No such file"),
        ("/send bob pipe", "neither a file nor a folder"),
        ("/send bob /dev/zero", "neither a file nor a folder"),
        ("/accept", "no offer"),
        ("/reject", "no offer"),
        ("/cancel", "no such transfer"),
        ("/sbx put a", "needs a sandbox"),
    ]:
        assert cause in alice.refused(line)


def test_a_script_stays_until_its_file_has_arrived(house):
    alice = house.host("--downloads", "in")
    plant(house.work, {"report": noise(2 * MIB)})
    bob = house.start("join", alice.invite, "--name", "bob", "--plain")
    bob.say("/send alice report")
    bob.popen.stdin.close()
    alice.wait("offer")
    alice.say("/accept")
    assert bob.wait_exit() == 0
    assert "* sent report to alice" in bob.lines
    assert survey(house.work / "in") == {"report": noise(2 * MIB)}


@pytest.mark.parametrize(
    "tree", [noise(8 * MIB), {str(n): noise(300_000, n) for n in range(28)}], ids=["file", "folder"]
)
def test_a_transfer_resumes_where_its_connection_broke(house, valve, tree):
    valve.allowance = 5 * MIB
    pair = Pair(house, valve.proxy.carry)
    plant(house.work, {"load": tree})
    pair.offer("load")
    pair.bob.say("/accept")
    valve.wait_shut()
    assert not (pair.inbox / "load").exists()
    valve.proxy.cut()
    pair.bob.wait("notice", text=has("load is paused"))
    valve.proxy.mend()
    assert survey(pair.arrival()) == tree
    assert valve.passed < 12 * MIB
    assert len(pair.bob.seen("offer")) == 1


def test_an_offer_and_an_answer_survive_a_lost_connection(house):
    with Proxy() as proxy:
        pair = Pair(house, proxy.carry)
        plant(house.work, {"a": b"a"})
        proxy.stall()
        pair.alice.ask("/send bob a", "notice", text=has("offered a"))
        proxy.cut()
        proxy.mend()
        pair.bob.wait("offer", name="a")
        proxy.stall()
        pair.bob.ask("/reject", "notice", text=has("rejected a"))
        proxy.cut()
        proxy.mend()
        pair.alice.wait("file", state="failed", reason=has("rejected"))
        assert len(pair.bob.seen("offer")) == 1


def test_either_side_cancels_and_a_change_on_the_way_fails(house, valve):
    pair = Pair(house, valve.proxy.carry)
    big = plant(house.work, {"big": noise(6 * MIB), "tree": {"a": b"a"}}) / "big"

    def rewrite_and_backdate():
        before = big.stat()
        with open(big, "r+b") as file:
            file.write(b"other")
        os.utime(big, ns=(before.st_atime_ns, before.st_mtime_ns))

    for act, cause in [
        (lambda: pair.alice.ask("/cancel", "file"), "alice cancelled it"),
        (lambda: pair.bob.ask("/cancel", "file"), "bob cancelled it"),
        (lambda: big.write_bytes(noise(6 * MIB, 2)), "changed while it was being sent"),
        (rewrite_and_backdate, "changed while it was being sent"),
        (lambda: os.truncate(big, MIB), "changed while it was being sent"),
    ]:
        valve.allowance = valve.passed + MIB
        pair.offer("big")
        pair.bob.say("/accept")
        valve.wait_shut()
        wait_until(lambda: partial_size(pair.inbox))
        act()
        valve.proxy.mend()
        pair.failure(cause)

    for name, act, cause in [
        ("tree", lambda: plant(house.work / "tree", {"b": b"new"}), "changed"),
        ("big", lambda: big.write_bytes(b"short"), "changed"),
        ("big", big.unlink, "No such file"),
    ]:
        pair.offer(name)
        act()
        pair.bob.say("/accept")
        pair.failure(cause)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_remains_of_a_file_whose_sender_has_gone(house, valve, ending):
    plant(house.home, {".config": {"hackhouse": {"config.toml": b"[files]\nresume_seconds = 1"}}})
    plant(house.work, {"big": noise(6 * MIB)})
    alice = house.host()
    bob = house.join(valve.proxy.carry(alice.invite), "bob", "--downloads", "in")
    carol = house.join(alice, "carol")
    carol.say("/send bob big")
    bob.wait("offer")
    bob.say("/accept")
    valve.wait_shut()
    carol.signal(ending)
    carol.wait_exit()
    valve.proxy.mend()
    bob.wait("file", state="failed")
    assert survey(house.work / "in") == {}


def test_a_limit_on_file_size_fails_on_both_sides(house):
    pair = Pair(house, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB)))
    plant(house.work, {"big": noise(2 * MIB)})
    pair.offer("big")
    pair.bob.say("/accept")
    pair.failure("File too large")


def test_a_disk_that_fills_halfway_fails_on_both_sides(small_disk, house, valve):
    pair = Pair(house, valve.proxy.carry)
    tree = {"a": noise(7 * MIB)}
    plant(house.work, {"fits": noise(6 * MIB), "huge": noise(13 * MIB), "tree": tree})
    pair.offer("fits")
    pair.bob.say("/accept")
    valve.wait_shut()
    plant(pair.inbox, {"filler": bytes(9 * MIB)})
    valve.proxy.mend()
    pair.outcomes()
    (pair.inbox / "filler").unlink()
    pair.failure("No space left on device")

    pair.offer("huge")
    pair.bob.say("/accept")
    pair.failure("No space left on device")
    assert survey(pair.send("tree")) == tree

    shutil.rmtree(pair.inbox / "tree")
    subprocess.run(["mount", "-o", "remount,nr_inodes=8", pair.inbox], check=True)
    plant(house.work / "tree", {"deep": {"er": {str(n): b"" for n in range(10)}}})
    pair.offer("tree")
    pair.bob.say("/accept")
    pair.failure("No space left on device")


def test_keys_and_their_echo_overtake_a_transfer(house):
    pair = Pair(house)
    pair.alice.summon()
    pair.alice.grant(pair.bob)
    with open(house.work / "holes", "wb") as file:
        file.truncate(4096 * MIB)
    pair.offer("holes")
    pair.bob.say("/accept")
    wait_until(lambda: partial_size(pair.inbox) > 4 * MIB)
    pair.bob.say(r"/type echo $((6 * 7))\n")
    pair.bob.wait_screen(lambda rows: "42" in rows)
    pair.bob.say("/cancel")
    pair.failure("bob cancelled it")


def test_memory_does_not_grow_with_the_file(house):
    launch = {"program": RELEASE_PROGRAM, "env": {"ASAN_OPTIONS": "quarantine_size_mb=1"}}
    alice = house.host(**launch)
    bob = house.join(alice, "bob", **launch)

    def peaks_after(size):
        with open(house.work / "holes", "wb") as file:
            file.truncate(size)
        mark = bob.mark()
        alice.say("/send bob holes")
        bob.wait("offer", after=mark)
        os.unlink(bob.ask("/accept", "file", state="received")["path"])
        statuses = (Path(f"/proc/{member.pid}/status").read_text() for member in (alice, bob))
        return [int(status.split("VmHWM:")[1].split()[0]) * 1024 for status in statuses]

    for small, large in zip(peaks_after(8 * MIB), peaks_after(96 * MIB), strict=True):
        assert large - small < 16 * MIB
