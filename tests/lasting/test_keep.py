"""host --keep: a room that comes back."""

import resource
import socket
import stat
from urllib.parse import urlsplit

from support.processes import Member, has, held_port, wait_until
from tui.kit import LISTEN

KEEP = ("--room", "work", "--keep")


def folder_of(house):
    return house.home / ".local/state/hackhouse/rooms/work"


def history(member):
    member.screen()  # its answer follows the history
    return [(e["from"], e["text"]) for e in member.seen("chat")]


def chats(member):
    return [text for _, text in history(member)]


def test_tomorrow_has_the_same_invite_chat_and_pins(house, released):
    alice = house.host(*KEEP)
    bob = house.join(alice, "bob")
    alice.chat("first")
    bob.chat("second")
    bob.say("/msg alice in private")
    alice.wait("chat", text="in private")
    bob.say("/pin make -j4")
    alice.wait("notice", text=has("make -j4"))
    assert house.run("stop", "work").returncode == 0
    assert house.rooms() == {
        "work": {"room": "work", "running": False, "attached": False, "kept": True}
    }
    assert "--room work --keep' opens it" in house.run("attach", "work").stderr
    for path in (folder_of(house), *folder_of(house).iterdir()):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)

    again = house.member("host", *KEEP)
    assert again.seen("ready") == alice.seen("ready")
    said = [("alice", "first"), ("bob", "second")]
    carol = house.join(alice.invite, "carol")
    assert history(again) == history(carol) == said
    assert history(released.join(alice.invite, "dave")) == said
    carol.ask("/pins", "notice", text=has("make -j4"))
    again.chat("third")
    assert again.end_input() == 0
    assert chats(house.host(*KEEP)) == ["first", "second", "third"]


def test_a_kick_and_the_door_outlast_a_kill(house):
    alice = house.host(*KEEP, "--admit")

    def admitted(name):
        flags = ("--name", name, "--identity", name, "--json")
        guest = house.start("join", alice.invite, *flags, kind=Member)
        alice.wait("knock", name=name)
        alice.say(f"/admit {name}")
        guest.wait("ready")
        return guest

    bob, eve = admitted("bob"), admitted("eve")
    eve.chat("before the kick")
    bob.wait("chat", text="before the kick")
    alice.ask("/kick eve", "ready")
    alice.kill()

    again = house.host(*KEEP, "--admit")
    assert again.invite == alice.invite
    again.wait_roster(lambda roster: "bob" in roster)
    assert bob.end_input() == 0
    back = house.join(again.invite, "bob", "--identity", "bob")
    back.wait("chat", text="before the kick")
    stranger = house.start("join", again.invite, "--name", "eve", "--json", kind=Member)
    stranger.wait("waiting")


def test_a_guest_who_keeps_is_the_same_member_tomorrow(house):
    guests = house.home / ".local/state/hackhouse/guest"
    alice = house.host(*KEEP)
    house.join(alice, "passer").wait("notice", text=has("joins with --keep"))
    assert not guests.exists()
    bob = house.join(alice, "bob", "--keep")
    bob.chat("tonight")
    alice.wait("chat", text="tonight")
    alice.ask("/lock", "ready")
    assert bob.end_input() == alice.end_input() == 0

    again = house.host(*KEEP)
    back = house.join(again, "bob", "--keep")
    assert (back.id, back.name) == (bob.id, "bob")
    assert history(back) == [("bob", "tonight")]
    assert house.join(house.host(name="zoe"), "bob", "--keep").id != bob.id


def test_the_door_and_its_invites_outlast_leaving(house):
    alice = house.host(*KEEP)
    alice.ask("/lock", "ready")
    once = alice.ask("/invite once", "notice", text=has("hackhouse://"))["text"].split()[0]
    assert alice.end_input() == 0

    again = house.host(*KEEP)
    assert again.invite == alice.invite
    house.join(once, "bob", "--identity", "bob").end_input()
    assert again.end_input() == 0

    house.host(*KEEP)
    house.join(alice.invite, "bob", "--identity", "bob")
    assert house.run("join", once, "--json").returncode == 1
    house.start("join", alice.invite, "--json", kind=Member).wait("waiting")


def test_a_room_on_another_relay_comes_back_there(house):
    relay = house.relay()
    alice = house.host(*KEEP, "--relay", relay.url)
    bob = house.join(alice, "bob")
    alice.chat("first")
    assert alice.end_input() == 0
    bob.chat("meanwhile")
    again = house.member("host", *KEEP)
    assert again.invite == alice.invite
    assert chats(again) == chats(house.join(again, "carol")) == ["first", "meanwhile"]


def test_a_kill_at_any_moment_leaves_a_whole_state(house):
    invite, stored = None, 0
    for lines in (0, 1, 30, 200):
        alice = house.host(*KEEP)
        assert invite in (None, alice.invite)
        invite, known = alice.invite, chats(alice)
        assert known == [f"line {n}" for n in range(len(known))] and len(known) >= stored
        stored = len(known)
        for n in range(lines):
            alice.say(f"line {stored + n}")
        if lines:
            file = folder_of(house) / "room"
            before = file.stat().st_size
            wait_until(lambda file=file, before=before: file.stat().st_size > before)
            stored += 1
        alice.kill()
    assert len(chats(house.host(*KEEP))) >= stored


def test_a_full_disk_is_told_and_costs_only_the_latest(house):
    alice = house.host(*KEEP)
    alice.chat("fits")
    alice.end_input()
    alice = house.host(*KEEP)
    resource.prlimit(alice.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    alice.chat("x" * 5000)
    alice.wait("error", text=has("not stored"))
    alice.chat("the room goes on")
    assert alice.end_input() == 1
    assert "not stored" in alice.stderr
    assert sorted(path.name for path in folder_of(house).iterdir()) == ["relay.pem", "room"]
    assert chats(house.host(*KEEP)) == ["fits"]


def test_a_damaged_room_is_named_and_left_alone(house):
    alice = house.host(*KEEP)
    alice.chat("precious")
    alice.end_input()
    room, certificate = folder_of(house) / "room", folder_of(house) / "relay.pem"
    whole = room.read_bytes()
    for path, content, words in [
        (room, b"", "is damaged"),
        (room, whole[:-1], "cut short"),
        (room, whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "has been changed"),
        (room, whole.replace(b"room-1", b"room-2", 1), "from a newer hackhouse"),
        (certificate, b"junk", "relay.pem"),
    ]:
        good = path.read_bytes()
        path.write_bytes(content)
        done = house.run("host", *LISTEN, *KEEP, "--detach")
        assert done.returncode == 1
        assert "the stored room 'work'" in done.stderr and words in done.stderr
        assert path.read_bytes() == content
        path.write_bytes(good)
    assert chats(house.host(*KEEP)) == ["precious"]


def test_what_cannot_be_as_it_was_is_said(house):
    assert "--room NAME" in house.run("host", *LISTEN, "--keep").stderr
    alice = house.host(*KEEP)
    alice.end_input()
    assert "/lock" in house.run("host", *KEEP, "--admit").stderr
    with held_port() as other, socket.create_server(("127.0.0.1", port_of(alice))):
        done = house.run("host", *LISTEN, *KEEP)
        assert done.returncode == 1 and "--listen" in done.stderr
        moved = house.host(*KEEP, "--listen", f"127.0.0.1:{other}")
    moved.wait("notice", text=has("address has changed"))
    assert moved.invite.partition("#")[2] == alice.invite.partition("#")[2]


def port_of(member):
    return urlsplit(member.invite).port


def test_nothing_is_written_without_the_flag(house):
    def files():
        return {path: path.read_bytes() for path in house.home.rglob("*") if path.is_file()}

    house.host(*KEEP).end_input()
    before = files()
    for name in ("work", "other"):
        opened = house.run("host", *LISTEN, "--detach", "--room", name)
        assert ("--keep would open the stored" in opened.stderr) == (name == "work")
        alice = house.attach(name)
        alice.chat("passing")
        assert house.run("stop", name).returncode == 0
    assert files() == before
