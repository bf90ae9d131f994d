"""Keys that the shell has not read yet, or that may never reach it."""

from pathlib import Path

import pytest

from shells.kit import run
from support.processes import has, wait_until
from support.proxy import Proxy


@pytest.fixture
def room(house):
    alice = house.host()
    alice.summon()
    bob = house.join(alice, "bob")
    alice.grant(bob)
    return alice, bob


def type_ahead(member, line, count):
    """The shell reads none of it until the file `go` exists."""
    run(member, "echo bu$?y; until [ -e go ]; do sleep 0.05; done", "bu0y")
    for sent in range(0, count, 5000):
        member.say("/type " + rf"{line}\n" * min(5000, count - sent))
    member.chat("typed")


@pytest.mark.parametrize(
    ("command", "count"), [("/panic", 600), ("/revoke bob", 1), ("/kick bob", 30_000)]
)
def test_the_keys_of_whoever_loses_drive_are_dropped(house, room, command, count):
    alice, bob = room
    type_ahead(bob, "touch ran-on", count)
    alice.wait("chat", text="typed")
    alice.ask(command, "notice", text=has("dropped the keys"))
    (house.work / "go").touch()
    run(alice, "echo $((6 * 7))", "42")
    assert not (house.work / "ran-on").exists()


def test_one_who_typed_and_left_is_spared_until_a_panic(house, room):
    alice, bob = room
    type_ahead(bob, "touch ran-on", 1)
    bob.end_input()
    alice.wait_roster(lambda roster: "bob" not in roster)
    alice.ask("/panic", "notice", text=has("dropped the keys"))


def test_the_owners_own_keys_outlast_a_panic(house, room):
    alice, bob = room
    run(bob, "echo hi", "hi")
    type_ahead(alice, "echo $((6 * 7))", 1)
    alice.ask("/panic", "notice", text=has("revoked"))
    (house.work / "go").touch()
    alice.wait_screen(lambda rows: "42" in rows)
    assert not alice.seen("notice", text=has("dropped"))


def paste(member, lines):
    member.say(rf"/type \x1b[200~{lines}\x1b[201~\n")


def test_a_further_panic_ends_a_paste_that_bash_has_read(house, room):
    alice, bob = room
    run(bob, "kept=yes; echo re$?dy", "re0dy")
    paste(bob, r"true\necho do$?e")
    alice.wait_screen(lambda rows: "do0e" in rows and rows[rows.index("do0e") + 1] == "$")
    alice.ask("/panic", "notice", text=has("revoked"))
    alice.ask("/panic", "notice", text=has("revoked"))
    assert not alice.seen("notice", text=has("paste"))

    bob.wait_roster(lambda roster: not roster["bob"]["driver"])
    alice.grant(bob)
    paste(bob, r"echo $kept $$ >shell; echo bu$?y\n" + r"sleep 0.2\n" * 600)
    alice.wait_screen(lambda rows: "bu0y" in rows)
    kept, pid = (house.work / "shell").read_text().split()
    assert kept == "yes"
    alice.ask("/panic", "notice", text=has("may still be running lines that bob pasted"))
    assert Path("/proc", pid).exists()
    alice.ask("/panic", "notice", text=has("ended the shell main"))
    wait_until(lambda: not Path("/proc", pid).exists(), "that bash to end")
    run(alice, "echo $((6 * 7))", "42")


@pytest.mark.parametrize("count", [600, 30_000])
def test_ctrl_c_overtakes_a_paste(house, room, count):
    _, bob = room
    type_ahead(bob, "touch ran-on", count)
    bob.say(r"/type \x03")
    bob.wait_screen(lambda rows: "$" in rows)
    run(bob, "echo $((6 * 7))", "42")
    assert not (house.work / "ran-on").exists()


def test_a_driver_hears_of_a_dead_link_but_not_of_a_silent_prompt(house):
    alice = house.host("--relay", house.relay().url)
    with Proxy() as proxy:
        owner = house.join(proxy.carry(alice.invite), "owner")
        owner.summon()
        owner.grant(alice)
        run(alice, "stty -echo; echo qu$?et; cat >/dev/null", "qu0et")
        heard = sum(map(len, proxy.recorded("up")))
        alice.say("/type secret")
        wait_until(lambda: sum(map(len, proxy.recorded("up"))) > heard + 100, "the screen")
        assert not alice.seen("notice", text=has("does not answer"))

        owner.chat("going")
        alice.wait("chat", text="going")
        proxy.stall()
        alice.ask("/type x", "notice", text=has("owner does not answer"))
        proxy.mend()
        alice.wait("notice", text=has("owner answers again"))
