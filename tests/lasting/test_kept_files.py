"""A kept room's files come back, from its last snapshot or from its own folder."""

import pytest

from shells.kit import run
from support.processes import has, wait_until

pytestmark = pytest.mark.xdist_group("engines")

KEEP = ("--room", "work", "--keep")


@pytest.mark.real
def test_the_same_command_brings_the_files_back(engine_for, house):
    site = engine_for("podman")
    alice = site.host(house, *KEEP, "--sbx", "podman offline")
    alice.wait("sandbox", state="ready")
    alice.say(r"/type expr 6 '*' 7 >note; echo written$?\n")
    alice.wait_screen("written0")
    assert site.run(site.program, "stop", "work", input="").returncode == 0
    assert alice.wait_exit() == 0

    site.use_network("host")
    again = site.host(house, *KEEP, "--sbx", "podman")
    again.wait("sandbox", state="ready")
    again.say(r"/type echo $(cat note) $(ls /sys/class/net).\n")
    again.wait_screen("42 lo.")
    again.say("/quit now")
    assert again.wait_exit() == 0


@pytest.mark.real
def test_only_a_snapshot_whose_work_was_carried_on_is_removed(engine_for, house):
    site = engine_for("podman")

    def snapshots():
        tags = site.run("podman", "images", "--format={{.Tag}}").stdout.split()
        return sorted(tag for tag in tags if tag.startswith(("room-pruned-", "named")))

    def evening(number, afresh=False):
        alice = site.host(house, "--room", "pruned", "--keep", "--sbx", "podman")
        alice.wait("sandbox", state="ready")
        if afresh:
            alice.ask("/sbx stop now", "sandbox", state="stopped")
            alice.summon(site.summon)
        run(alice, f"touch day{number}; echo made$?", "made0")
        return alice

    def leave(alice):
        assert alice.end_input() == 0
        return alice.seen("notice", text=has("saved the"))[-1]["text"].split("'")[-2]

    alice = evening(1)
    alice.ask("/sbx save named", "notice", text=has("saved the"))
    first = leave(alice)
    second = leave(evening(2))
    assert snapshots() == ["named", first, second]
    alice = evening(3)
    wait_until(lambda: snapshots() == ["named", second])
    run(alice, "echo day*", "day1 day2 day3")
    third = leave(alice)
    fourth = leave(evening(4, afresh=True))
    fifth = leave(evening(5))
    assert snapshots() == ["named", third, fourth, fifth]


def test_a_bwrap_home_outlasts_a_kill_and_a_leaving(engine_for, house):
    site = engine_for("bwrap")
    alice = site.host(house, *KEEP, "--sbx", "bwrap offline")
    alice.wait("notice", text=has("home is kept in"))
    run(alice, "expr 6 '*' 7 >note; echo written$?", "written0")
    stored = site.home / "state/hackhouse/rooms/work/room"
    wait_until(lambda: b"home_engine" in stored.read_bytes())
    alice.kill()

    site.configure(bwrap_network=True)
    for flags, wanted in (((), "42"), (("--sbx", "bwrap"), "42 more")):
        again = site.host(house, *KEEP, *flags)
        again.wait("sandbox", state="ready")
        run(again, "echo $(cat note); echo more >>note", wanted)
        assert again.end_input() == 0
        assert not again.seen("notice", text=has("discarding"))
        assert not again.seen("notice", text=has("shares the owner's network"))

    unkept = site.host(house, "--room", "work", "--sbx", "bwrap")
    unkept.wait("sandbox", state="ready")
    run(unkept, "echo [$(ls)]", "[]")
