"""A room and its shared shell, as people see them."""

import os
import signal
from types import SimpleNamespace

import pytest

from support.clocks import RARE_PING_MS, RARE_PINGS, FalseTime, wakes_when_idle
from support.proxy import Proxy
from tui.kit import (
    IN_CHAT,
    IN_SHELL,
    KeyLog,
    drive,
    escape,
    shell_size,
    style_of,
    wait_row,
    wait_same_shell,
)


def test_from_the_invite_to_the_kill_switch(screens, house):
    alice = screens.host()
    alice.say("said before you came")
    alice.wait("alice: said before you came")
    bob = screens.join(alice.way_in)
    bob.wait("alice: said before you came")
    bob.wait("chat · alice, bob")
    assert alice.wait("bob joined").count("bob joined") == 1

    alice.say("/sbx local")
    alice.wait("sandbox is ready")
    alice.wait("warning: local is not a sandbox")
    bob.wait("alice's own account")
    wait_row(bob, "$")

    bob.press("F2")
    bob.say("touch too-early")
    alice.wait("bob: touch too-early")
    alice.wait("bob asks to drive  F8 grant")
    alice.press("F8")
    bob.wait("You may drive now")
    drive(bob)
    bob.say("echo $((6 * 7))")
    for member in (alice, bob):
        wait_row(member, "42")
        member.wait("alice owner, bob driver")
        member.wait("alice owns local · drive: alice, bob")
    assert not (house.work / "too-early").exists()

    alice.press("C-x")
    bob.wait(IN_CHAT)
    bob.wait_gone("bob driver")


@pytest.mark.parametrize(
    ("command", "running", "keys", "result", "leave"),
    [
        ("vim -u NONE -n", "~", "ityped in vim\033", "typed in vim", ":q!\r"),
        ("seq 500 | less", ":", "G", "(END)", "q"),
        ("htop -d 100 -p $$", "F10Quit", "\033OP", "CPU usage bar", "qq"),
    ],
)
def test_full_screen_programs_work_for_everyone(
    screens, house, command, running, keys, result, leave
):
    owner, bob = screens.driver()
    bob.say(f"{command}; echo ended $?")
    owner.wait_screen(lambda rows: any(running in row for row in rows) and "$?" not in rows[0])
    bob.send(keys)
    owner.wait_screen(result)

    wait_same_shell(bob, owner)
    wait_same_shell(screens.join(owner.invite, "latecomer"), owner)
    bob.send(leave)
    wait_row(bob, "ended 0")


def test_a_request_can_be_ignored_and_a_later_one_waits_its_turn(screens, house):
    alice = screens.owner()
    bob, eve = house.join(alice.way_in, "bob"), house.join(alice.way_in, "eve")
    eve.say("/drive")
    alice.wait("eve asks to drive")
    bob.say("/drive")
    alice.wait("bob asks for drive")
    alice.wait("eve, bob ask to drive  F8 grant eve")

    alice.press("F9", "F8")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    assert not bob.roster()["eve"]["driver"]


def test_every_key_can_reach_the_shell_and_the_kill_switch_stays(screens, house):
    alice = screens.owner()
    bob = house.join(alice.way_in, "bob")
    alice.wait("bob joined")
    log = KeyLog(house, alice)
    alice.press("C-x", "C-c", "C-z", "C-l", "C-r", "C-q", "F1", "F8", "PageUp", "Escape")
    log.expect(b"\x18\x03\x1a\x0c\x12\x11\033OP\033[19~\033[5~\033")

    alice.press("F2")
    alice.say("/grant bob")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    alice.wait("F2 to type in the shell")
    drive(alice)
    alice.wait("F12 revoke all")
    alice.press("C-x", "C-s", "C-]", "F12", "C-]", "F2", "C-]", "F4", "C-]", "C-]")
    log.expect(b"\x18\x13\033[24~\033OQ\033OS\x1d")
    alice.press("F4")
    assert "drive: alice, bob" in alice.wait("F12 revoke all  F4 back")
    alice.press("F4")
    alice.wait("bob driver")

    alice.press("F12", "z")
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])
    log.expect(b"z")


@pytest.mark.parametrize("keys", [["F1"], ["F3"], ["F4"], ["h", "i"]])
def test_the_kill_switch_works_whatever_is_open(screens, house, keys):
    alice = screens.host("--sbx", "local")
    wait_row(alice, "$")
    bob = house.join(alice.way_in, "bob")
    alice.wait("bob joined")
    alice.say("/grant bob")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    alice.press(*keys, "C-x")
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])


def test_a_guest_leaves_nano_with_its_own_keys(screens, house):
    _, bob = screens.driver()
    bob.say("nano -I note; echo ended $?")
    bob.wait("GNU nano")
    bob.press("h", "i", "C-x", "y", "Enter")
    wait_row(bob, "ended 0")
    assert (house.work / "note").read_text() == "hi\n"


def test_keys_meant_for_the_shell_do_not_spill_into_the_chat(screens, tmp_path):
    # Bob's time passes slowly, so that no delay on this machine counts as a pause of his.
    clock = FalseTime(tmp_path, "+0 x0.05", deadlines=True)
    owner, bob = screens.driver(env=clock.env)
    bob.send("ж")
    owner.wait_screen("ж")
    clock.set("+5 x0.05")  # a pause for thought, which must not end the guard
    owner.say("/panic")
    bob.wait(IN_CHAT)
    bob.say("щ secret")
    bob.wait("dropped")

    clock.set("+6 x0.05")
    bob.say("after a pause")
    owner.wait("chat")
    assert owner.chats() == ["after a pause"]


def test_a_flood_is_interrupted_and_a_stopped_viewer_catches_up(screens):
    owner, bob = screens.driver()
    carol = screens.join(owner.invite, "carol")
    os.kill(carol.member_pid, signal.SIGSTOP)
    bob.say("yes")
    wait_row(bob, "y")
    bob.press("C-c")
    bob.wait("$")
    bob.say("echo calm")
    wait_row(bob, "calm")
    os.kill(carol.member_pid, signal.SIGCONT)
    wait_same_shell(carol, owner)


def test_an_idle_room_never_wakes(screens, house):
    relay = house.relay("--ping-ms", RARE_PING_MS)
    alice = screens.owner("--relay", relay.url, env=RARE_PINGS)
    bob = screens.join(alice.way_in, env=RARE_PINGS)
    wait_row(bob, "$")
    members = (SimpleNamespace(pid=window.member_pid) for window in (alice, bob))
    assert wakes_when_idle(alice, bob, *members) == [0] * 4


def test_the_owners_pane_sizes_the_shell(screens, house):
    alice = screens.owner(size=(160, 40))
    bob = house.join(alice.way_in, "bob")
    alice.wait("bob joined")

    def wait_size(cols, rows):
        alice.wait(lambda _: shell_size(alice) == (cols, rows))
        bob.wait_screen(lambda shown: len(shown) == rows)

    wait_size(106, 36)
    alice.press("F4")
    bob.wait_screen(lambda rows: len(rows) == 39)
    alice.say("stty size")
    wait_row(alice, "39 160")
    bob.say("are you there?")
    alice.wait("bob: are you there?")

    alice.press("F4", "F2")
    alice.say("/layout stack 50")
    wait_size(160, 18)
    alice.say("/layout side 25%")
    wait_size(40, 36)
    alice.press("F7")
    wait_size(48, 36)
    alice.mouse(0, 10, 48)
    alice.mouse(32, 10, 80)
    alice.mouse(0, 10, 80, release=True)
    wait_size(80, 36)
    alice.say("/layout sideways")
    alice.wait("/layout takes auto")


def test_a_smaller_window_follows_the_cursor(screens):
    _, bob = screens.driver(shell="120x40")
    bob.wait("part of 120x40")
    bob.say("seq 30")
    wait_row(bob, "30")
    bob.send("echo " + "-" * 90 + "far")
    bob.wait("--far")
    assert IN_SHELL in bob.text()


def test_a_guest_finds_the_first_error_of_a_long_build(screens):
    _, bob = screens.driver()
    bob.say("seq 3000 | sed '5s/$/ Error/; 2000s/$/ error/' | tr r R")
    bob.wait("\n3000\n$\n")
    bob.press("M-PageUp", "F3")
    bob.wait("SEARCH")
    bob.send("error")
    bob.wait("1999\n2000 eRRoR\n2001")
    bob.press("Enter")
    bob.wait("4\n5 ERRoR\n6")
    assert "reverse" in style_of(bob, "5 ERRoR").attributes
    escape(bob, "SEARCH")
    bob.wait(IN_SHELL)


def test_a_search_waits_for_lines_that_are_still_arriving(screens, house):
    alice = house.host("--size", "80x13")
    alice.summon()
    alice.say(r"/type seq -f 'line %g of a log that is too long to come at once' 9000\n")
    alice.wait_screen("line 9000 ")
    with Proxy(delay=0.05) as proxy:
        bob = screens.join(proxy.carry(alice.invite))
        bob.wait("line 9000 ")
        proxy.stall()
        bob.press("M-PageUp", "F3")
        bob.send("line 17 ")
        bob.wait("fetching lines")
        proxy.mend()
        bob.wait("line 17 of")
        bob.send("nowhere")
        bob.wait("not found")


def test_the_shell_scrolls_back_and_holds_still(screens):
    owner, bob = screens.driver()
    bob.say("seq 100")
    bob.wait("\n100\n$\n")
    bob.press("M-PageUp")
    bob.wait("12 lines back")
    assert bob.rows()[1] == "77"

    owner.say("/type echo more\\n")
    bob.wait("14 lines back")
    assert bob.rows()[1] == "77"
    bob.mouse(64, 5, 5)
    bob.wait("17 lines back")
    bob.send("x")
    wait_row(bob, "$ x")
