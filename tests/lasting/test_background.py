"""A room that outlives its window: /detach, ls, attach and stop."""

import json
import os
import shlex
import signal
import socket
from pathlib import Path

from support.processes import PROGRAM, has, wait_until
from tui.kit import LISTEN, drive, wait_row


def wait_detached(house, name):
    wait_until(lambda: not house.rooms()[name]["attached"], f"{name} to be detached")


def test_a_job_outlives_the_window_and_is_taken_up_from_another(screens, house, tmux):
    alice = screens.owner("--room", "work", size=(160, 40), env={"COLORTERM": "truecolor"})
    bob = house.join(alice.way_in, "bob")
    alice.say("kept=7; cat")
    alice.press("F2")
    alice.say("/grant bob")
    alice.say("/detach")
    assert alice.wait_exit() == 0
    assert alice.ask("alternate_on") == "0"
    assert "'hackhouse attach work'" in tmux.stderr
    assert house.run("ls").stdout == "work: detached, 2 members, a sandbox on local\n"
    assert "the room 'work' is waiting" in house.run().stderr
    bob.chat("said meanwhile")
    bob.say(r"/type typed meanwhile\n")
    bob.wait_screen("typed meanwhile")

    again = tmux.hackhouse("attach", size=(80, 24), env={"TERM": "vt100", "LANG": "C"})
    screen = again.wait(lambda text: "said meanwhile" in text and "typed meanwhile" in text)
    assert screen.isascii()
    assert "38;" not in again.text("-e")
    again.resize(100, 30)
    third = tmux.hackhouse("attach", "work", size=(120, 30))
    assert again.wait_exit() == 0
    assert "taken up from another terminal" in tmux.stderr
    drive(third)
    third.press("C-d")
    third.say("echo $((kept * 6))")
    wait_row(third, "42")
    third.resize(160, 50)
    bob.wait_screen(lambda rows: len(rows) == 46)

    third.say(f"clear; HACKHOUSE_RUNTIME_DIR={house.runtime} {PROGRAM} attach work")
    third.wait("the shell of 'work' itself")
    assert house.run("stop", "work").returncode == 0
    assert third.wait_exit() == 0
    assert house.rooms() == {}
    assert not list(house.runtime.iterdir())


def test_a_closed_window_suspends_drive_on_local_until_its_owner_is_back(screens, house, tmux):
    alice = screens.owner()
    bob = house.join(alice.way_in, "bob")
    alice.press("F2")
    alice.say("/grant bob")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    alice.close()
    bob.wait("notice", text=has("drive is suspended"))
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])
    assert "drive" in bob.refused(r"/type touch unwatched\n")
    again = tmux.hackhouse("attach")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    again.signal(signal.SIGKILL)
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])


def test_whoever_comes_while_drive_is_suspended_gets_it_afterwards(screens, house, tmux):
    alice = screens.host("--sbx", "local")
    wait_row(alice, "$")
    bob = house.join(alice.way_in, "bob")
    alice.say("/grant all")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    alice.close()
    bob.wait("notice", text=has("drive is suspended"))
    carol = house.join(alice.way_in, "carol")
    carol.wait("shells")
    assert not carol.roster()["carol"]["driver"]
    tmux.hackhouse("attach")
    carol.wait_roster(lambda roster: roster["carol"]["driver"])


def test_a_guests_closed_window_keeps_their_id_and_drive(screens, house, tmux):
    owner, bob = screens.driver()
    before = owner.roster()["bob"]
    bob.close()
    wait_detached(house, "0")
    bob = tmux.hackhouse("attach")
    wait_row(bob, "$")
    bob.say("expr 6 '*' 7")
    owner.wait_screen("42")
    assert owner.roster()["bob"] == before
    bob.close()
    wait_detached(house, "0")
    owner.end_input()
    wait_until(lambda: not (house.runtime / "0.lock").exists(), "the guest's end")
    assert "'0' ended while detached: " in house.run("ls").stderr


def test_a_script_attaches_catches_up_and_detaches_at_the_end_of_input(house):
    ready = house.detached("--room", "work", "--sbx", "local")
    assert house.rooms()["work"].items() >= {"running": True, "attached": False}.items()
    bob = house.join(ready["invite"], "bob")
    bob.chat("meanwhile")
    bob.wait("sandbox", state="ready")

    done = house.run("attach", "work", "--json", input="/grant bob\nhello\n")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, events[0]) == (0, ready)
    assert [e["text"] for e in events if e["event"] == "chat"] == ["meanwhile", "hello"]
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    assert "<alice> hello" in house.run("attach", "--plain").stdout

    alice = house.attach("work")
    assert house.rooms()["work"]["attached"]
    alice.say("/quit")
    assert alice.wait_exit() == 0
    assert house.rooms() == {}


def test_a_guest_detaches_once_admitted(house):
    alice = house.host("--admit")
    bob = house.start("join", alice.invite, "--name", "bob", "--detach", "--room", "visit")
    alice.wait("knock", name="bob")
    assert house.rooms()["visit"]["running"]
    alice.say("/admit bob")
    assert bob.wait_exit() == 0
    house.attach("visit").chat("from the background")
    alice.wait("chat", text="from the background")


def test_a_line_mode_stays_in_the_foreground(house):
    alice = house.host("--room", "work")
    assert "--detach" in alice.refused("/detach")
    assert "in the foreground" in house.run("attach", "work", "--json").stderr
    assert house.run("stop", "work").returncode == 0
    assert alice.wait_exit() == 0


def test_a_wrong_name_a_failure_and_a_stale_socket_are_each_named(house):
    def complaint(*args):
        done = house.run(*args)
        assert done.returncode != 0
        return done.stderr

    assert "no room is running" in complaint("attach")
    assert "cannot name a room" in complaint("stop", "../work")
    assert "--address" in complaint("host", "--detach", *LISTEN, "--address", "a:0")
    for name in ("one", "two"):
        house.detached("--room", name)
    assert "name one of: one two" in complaint("attach")
    assert "no room named 'three'" in complaint("stop", "three")
    assert "running already" in complaint("host", "--detach", *LISTEN, "--room", "one")

    attached = house.attach("one")
    os.kill(house.rooms()["one"]["pid"], signal.SIGKILL)
    assert attached.wait_exit() == 1
    assert "has died" in attached.stderr
    told = []
    wait_until(lambda: told.append(complaint("attach", "one")) or "stale socket" in told[-1])
    house.detached("--room", "one")
    assert list(house.rooms()) == ["one", "two"]


def test_a_killed_room_leaves_the_terminal_usable(screens):
    alice = screens.host()
    os.kill(alice.member_pid, signal.SIGKILL)
    assert alice.wait_exit() == 1
    assert alice.ask("alternate_on}#{mouse_any_flag") == "00"


def test_a_request_from_a_newer_version_is_answered_plainly(house):
    house.detached("--room", "work")

    def answer(request, fds=()):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
            caller.connect(str(house.runtime / "work.sock"))
            socket.send_fds(caller, [request], fds)
            return caller.recv(65536).decode()

    assert "stop the room and open it again" in answer(b'{"kind": "rename"}')
    with open(os.devnull) as nothing:
        streams = [nothing.fileno()] * 3
        assert "attach with --plain" in answer(b'{"kind": "attach", "mode": "new"}', streams)
        assert answer(b"\xff not JSON", streams) == ""
    assert json.loads(answer(b'{"kind": "ask", "later": 1}'))["members"] == 1


def test_an_upgrade_that_replaces_the_program_leaves_the_room_whole(house):
    old = house.home / "hackhouse"
    old.write_bytes(Path(PROGRAM).read_bytes())
    old.chmod(0o755)
    house.using(old).detached("--room", "work")
    old.unlink()
    house.attach("work").summon()


def test_a_forgotten_room_ends_but_not_while_someone_is_in_it(screens, house):
    screens.configure("[background]\nidle_seconds = 1\n")
    alice = screens.host("--room", "used")
    bob = house.join(alice.way_in, "bob")
    alice.wait("bob joined")
    alice.close()
    wait_detached(house, "used")
    house.detached("--room", "forgotten")
    wait_until(lambda: not (house.runtime / "forgotten.lock").exists(), "its end")
    assert "'forgotten' ended while detached: nobody came" in house.run("ls").stderr
    bob.chat("still here")
    bob.end_input()
    wait_until(lambda: not house.rooms(), "the other's end")


def test_an_attached_window_is_suspended_and_resumed(house, tmux):
    house.detached()
    login = tmux.open("dash", "-i", env={"PS1": "own$ "})
    login.say(shlex.join([PROGRAM, "attach"]))
    login.wait("● connected")
    login.press("C-z")
    login.wait("Stopped")
    login.say("fg")
    login.wait("● connected")
    login.say("/detach")
    login.wait(lambda text: "goes on in the background" in text and text.rstrip().endswith("own$"))
    login.say("expr 6 '*' 7")
    wait_row(login, "42")
