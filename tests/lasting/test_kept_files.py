"""A kept room's files come back from its last snapshot."""

import pytest

from support.processes import has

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


def test_an_engine_without_snapshots_is_warned_of(engine_for, house):
    alice = engine_for("bwrap").host(house, *KEEP, "--sbx", "bwrap")
    alice.wait("notice", text=has("--keep cannot keep its files"))
