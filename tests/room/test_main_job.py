"""A host, guests and a shared shell, as a new user meets them."""

import shutil

import pytest

from support.processes import has, same_screen


def test_a_guest_sees_the_earlier_chat_and_the_roster(house):
    alice = house.host()
    assert alice.invite.startswith("hackhouse://127.0.0.1:")
    alice.chat("before you came")
    bob = house.join(alice, "bob")
    bob.wait("chat", text="before you came", history=True, private=False, **{"from": "alice"})
    assert set(bob.roster()) == {"alice", "bob"}
    bob.say("hello")
    alice.wait("chat", text="hello", history=False, **{"from": "bob"})
    assert bob.end_input() == 0
    alice.wait_roster(lambda roster: set(roster) == {"alice"})


def test_keys_count_only_between_a_grant_and_a_panic(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    alice.wait("notice", text=has("your own account"))
    bob.wait("sandbox", state="ready", engine="local", owner="alice")

    assert "no drive" in bob.refused(r"/type touch early\n")
    alice.grant(bob)
    bob.say(r"/type echo $((6 * 7))\n")
    for member in (alice, bob):
        member.wait_screen(lambda rows: "42" in rows)

    alice.say("/panic")
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])
    assert "no drive" in bob.refused(r"/type touch late\n")
    alice.say(r"/type ls; echo $((7 * 7))\n")
    alice.wait_screen(lambda rows: "49" in rows)
    assert not list(house.work.iterdir())


@pytest.mark.parametrize(
    ("command", "shown", "leave"),
    [
        ("vim -u NONE -N notes", "line 1 日本語", r"\e:q!\n"),
        ("less notes", "line 23 日本語", "q"),
        ("htop -d 1000", "F10Quit", "q"),
    ],
)
def test_a_latecomer_sees_exactly_the_screen_of_a_full_screen_program(house, command, shown, leave):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    (house.work / "notes").write_text("".join(f"line {n} 日本語\n" for n in range(1, 200)))
    alice = house.host("--sbx", "local")
    bob = house.join(alice, "bob")
    alice.grant(bob)
    bob.say(rf"/type echo before; {command}; echo back $?\n")
    bob.wait_screen(shown)
    carol = house.join(alice, "carol")
    assert any(shown in row for row in same_screen(alice, bob, carol)["rows"])

    bob.say(f"/type {leave}")
    carol.wait_screen("back 0")
    assert "before" in same_screen(alice, bob, carol)["rows"]


def test_a_script_can_pipe_a_whole_visit(house):
    alice = house.host("--sbx", "local", "--size", "100x30")
    alice.say(r"/type echo $((6 * 7))\n")
    alice.wait_screen(lambda rows: "42" in rows)
    done = house.run("join", alice.invite, "--name", "bot", input="\ufeff/screen\r\none\r\n//two")
    assert done.returncode == 0
    assert "\n  42\n" in done.stdout
    assert "<bot> /two\n" in done.stdout
    alice.wait("chat", text="/two")
    assert alice.chats() == ["one", "/two"]
    assert len(alice.screen()["rows"]) == 30


def test_the_owner_gets_another_shell_after_one_exits(house):
    alice = house.host("--sbx", "local")
    alice.ask(r"/type echo kept > file; exit 3\n", "notice", text=has("status 3"))
    alice.say(r"/type tr a-z A-Z < file\n")
    alice.wait_screen("KEPT")


def test_someone_else_can_summon_once_the_sandbox_has_stopped(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    alice.grant(bob)
    assert "alice's sandbox" in bob.refused("/sbx local")
    assert "alice" in bob.refused("/sbx stop")
    assert "alice" in bob.refused("/grant bob")
    alice.say("/sbx stop")
    bob.wait("sandbox", state="stopped", owner="alice")
    bob.summon()
    alice.wait("sandbox", state="ready", owner="bob")
    assert not alice.roster()["alice"]["driver"]
    bob.say("/quit")
    alice.wait("sandbox", state="stopped", owner="bob")
    assert bob.wait_exit() == 0


def test_guests_are_told_when_the_host_leaves(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.say("last words")
    assert alice.end_input() == 0
    assert bob.wait_exit() == 1
    assert bob.chats() == ["last words"]
    assert "closed the room" in bob.stderr
