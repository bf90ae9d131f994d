"""The full screen asks before it discards changes, and saves them when it cannot ask."""

import re
import signal

import pytest

from engines.fixtures import on_engines
from engines.leaving import Saves, frozen_sandbox, saved_file
from engines.test_sbx import claims
from support.processes import wait_until

pytestmark = pytest.mark.xdist_group("engines")

QUESTION = "Unsaved changes:"


def work(window, command, mark):
    window.say(f"/type {command}; echo {mark}$?\\n")
    window.wait(f"{mark}0")


def open_with_a_change(site, tmux):
    flags = ("--listen", "127.0.0.1:0", "--sbx", site.engine, "--downloads", str(site.home / "in"))
    window = site.open_window(tmux, "host", *flags)
    window.wait(":~$")
    work(window, "echo work >note", "written")
    return window


def test_two_presses_from_habit_discard_nothing(engine_for, tmux):
    alice = open_with_a_change(engine_for("bwrap"), tmux)
    alice.press("C-q")
    screen = alice.wait(QUESTION)
    assert "~/note" in screen and "/sbx get" in screen and "/quit save" not in screen
    alice.press("C-q")
    alice.wait("WITHOUT the unsaved changes")
    alice.press("Escape")
    alice.wait_gone("WITHOUT the unsaved changes")
    alice.wait_gone(QUESTION)
    alice.press("C-q", "C-q")
    alice.wait(QUESTION)
    work(alice, "test -s note", "alive")
    alice.press("C-q", "C-q")
    assert alice.wait_exit() == 0


def test_stop_asks_until_it_is_repeated(engine_for, tmux):
    alice = open_with_a_change(engine_for("bwrap"), tmux)
    alice.say("/sbx stop save")
    alice.wait("bwrap has no snapshots")
    alice.say("/quit")
    alice.wait("/quit again discards them")
    alice.say("/sbx stop")
    alice.wait("/sbx stop again discards them")
    alice.say("/sbx stop")
    alice.wait("no sandbox")


def test_stop_at_a_terminal_waits_and_asks_as_quit_does(engine_for, tmux):
    site = engine_for("bwrap")
    alice = open_with_a_change(site, tmux)
    assert "bwrap has no snapshots" in site.run(site.program, "stop", "0", "--save").stderr
    with frozen_sandbox(alice.member_pid):
        alice.say("/sbx get ntoe")
        alice.say("sent")
        alice.wait(": sent")
        first = site.open_window(tmux, "stop", "0")
        first.wait("stop --now gives up", "-J")
    assert first.wait_exit() == 1
    assert "~/note" in first.wait("stop again discards the changes", "-J")
    work(alice, "test -s note", "alive")
    assert site.open_window(tmux, "stop", "0").wait_exit() == 0
    assert alice.wait_exit() == 0


def test_a_yes_does_not_outlast_a_copy_that_fails(engine_for, tmux):
    alice = open_with_a_change(engine_for("bwrap"), tmux)
    alice.say("/quit")
    alice.wait(QUESTION)
    with frozen_sandbox(alice.member_pid):
        alice.say("/sbx get ntoe")
        alice.say("/quit")
        alice.wait("waiting for")
    alice.wait(QUESTION)
    work(alice, "test -s note", "alive")


def test_local_loses_nothing_and_asks_nothing(engine_for, tmux):
    site = engine_for("local")
    alice = open_with_a_change(site, tmux)
    alice.say("/quit")
    assert alice.wait_exit() == 0
    assert (site.home / "note").read_text() == "work\n"


def test_quit_save_leaves_only_once_it_has_saved(engine_for, tmux):
    site = engine_for("podman")
    saves = Saves(site)
    alice = open_with_a_change(site, tmux)
    alice.say("/quit")
    alice.wait("/quit save saves them")
    alice.say("/quit save")
    alice.wait("/quit now gives up  Esc stay")
    saves.fail()
    alice.wait(QUESTION)
    saves.let_through()
    alice.say("/quit save")
    assert alice.wait_exit() == 0
    tags = site.run("podman", "images", "--sort=created", "--format={{.Tag}}").stdout.split()
    label = max(tag for tag in tags if tag.startswith("snap-"))
    alice.wait(f"/sbx load {label} brings it back")
    assert saved_file(site, label, "/home/house/note") == "work\n"
    assert (site.containers(), claims(site)) == ([], [])


def test_escape_calls_off_a_wait(engine_for, tmux):
    site = engine_for("local")
    alice = open_with_a_change(site, tmux)
    with frozen_sandbox(alice.member_pid):
        alice.say("/sbx get note")
        alice.press("C-q", "C-q")
        alice.wait("Esc stay")
        alice.press("Escape")
        alice.wait("/quit is called off")
    wait_until((site.home / "in/note").exists)
    work(alice, "true", "alive")


@on_engines(["bwrap", "podman"])
@pytest.mark.parametrize("way", ["a script's stop", "SIGTERM"])
def test_changes_are_saved_when_nobody_can_be_asked(engine_for, tmux, engine, way):
    site = engine_for(engine)
    alice = open_with_a_change(site, tmux)
    if way == "SIGTERM":
        alice.signal(signal.SIGTERM)
        assert alice.wait_exit() == 0
        alice.wait("the sandbox had unsaved changes")
    else:
        work(alice, "echo more >>note", "again")
        alice.close()
        stopped = site.run(site.program, "stop", "0", input="")
        assert stopped.returncode == 0
        assert "the sandbox had unsaved changes" in stopped.stderr
    wanted = "work\n" if way == "SIGTERM" else "work\nmore\n"
    if engine == "bwrap":
        wait_until((site.home / "in/house/note").exists)
        assert (site.home / "in/house/note").read_text() == wanted
    else:
        wait_until(lambda: not (site.containers() or claims(site)), "the end")
        label = max(re.findall(r"unsaved-\S+", site.run("podman", "images").stdout))
        assert saved_file(site, label, "/home/house/note") == wanted
