"""Lost connections, a restarted relay, floods and a viewer who stops reading."""

import signal
import time
from pathlib import Path

from standins.model_server import ModelServer
from support.clocks import RARE_PING_MS, RARE_PINGS, wakes_when_idle
from support.peer import Peer
from support.processes import same_screen, wait_until
from support.proxy import Proxy

# One program: bash ignores a Ctrl-C that falls between the commands of a loop.
FLOOD = r"/type base64 /dev/urandom\n"


def test_a_guest_comes_back_with_its_chat_and_its_grant(house):
    alice = house.host()
    with Proxy() as proxy:
        bob = house.join(proxy.carry(alice.invite), "bob")
        alice.summon()
        alice.grant(bob)
        proxy.stall()
        bob.say("into the void")
        proxy.cut()
        bob.wait("connection", state="down")
        bob.say("while down")
        alice.chat("missed")
        alice.say(r"/type echo $((6 * 7))\n")
        alice.wait_screen(lambda rows: "42" in rows)
        proxy.mend()
        bob.wait("connection", state="up")
        bob.wait_screen(lambda rows: "42" in rows)
        bob.say(r"/type echo $((7 * 7))\n")
        alice.wait_screen(lambda rows: "49" in rows)
        bob.chat("last")
        alice.wait("chat", text="last")
        for member in (alice, bob):
            assert sorted(member.chats()) == ["into the void", "last", "missed", "while down"]
            assert list(member.roster()) in (["alice", "bob"], ["bob", "alice"])


def test_a_room_survives_a_restart_of_its_relay(house):
    relay = house.relay("--no-tls")
    with Proxy(relay.port) as front:
        alice = house.host("--relay", f"http://127.0.0.1:{front.port}")
        bob = house.join(alice, "bob")
        alice.summon()
        alice.grant(bob)
        bob.chat("before")
        bob.say(r"/type KEPT=42; echo set$?\n")
        bob.wait_screen("set0")

        front.target = house.relay("--no-tls").port
        relay.kill()
        bob.wait("connection", state="down")
        bob.say("meanwhile")
        alice.wait("chat", text="meanwhile")
        bob.wait("chat", text="meanwhile")
        carol = house.join(alice, "carol")
        # Alice was back before Carol came, so by then Bob has someone to send his keys to.
        bob.wait_roster(lambda roster: "carol" in roster)
        bob.say(r"/type echo $((KEPT + 7))\n")
        carol.wait_screen(lambda rows: "49" in rows)
        for member in (alice, bob, carol):
            assert member.chats() == ["before", "meanwhile"]


def test_a_kept_identity_is_the_same_member_with_the_same_grant(house):
    alice = house.host()
    identity = house.home / "keys/bob"
    bob = house.join(alice, "bob", "--identity", identity)
    assert identity.stat().st_mode & 0o077 == 0
    alice.summon()
    alice.grant(bob)
    identity.write_bytes(b"\xef\xbb\xbf" + identity.read_bytes().replace(b"\n", b"\r\n"))
    again = house.join(alice, "bob", "--identity", identity)
    assert again.id == bob.id
    assert bob.wait_exit() == 1 and "somewhere else" in bob.stderr
    again.wait_roster(lambda roster: roster["bob"]["driver"])

    house.join(alice, "BOB")
    roster = alice.wait_roster(lambda roster: len(roster) == 3 and roster)
    assert [name.partition("#")[0] for name in roster if "#" in name] == ["bob", "BOB"]
    assert [member["driver"] for member in roster.values()] == [True, True, False]
    assert "bob#" in alice.refused("/grant bob")


def test_an_identity_that_others_can_read_is_refused(house):
    hosting = ("host", "--listen", "127.0.0.1:0", "--name", "alice", "--identity", "me")
    assert house.run(*hosting).returncode == 0
    (house.work / "me").chmod(0o644)
    refused = house.run(*hosting)
    assert refused.returncode == 1 and "chmod 600" in refused.stderr


def test_an_agents_grant_does_not_let_its_identity_drive_as_a_person(house):
    alice = house.host()
    flags = ("--name", "bot", "--identity", house.home / "bot")
    with ModelServer() as server:
        bot = house.member("agent", alice.invite, *flags, *server.flags())
    alice.summon()
    alice.grant(bot)
    house.join(alice, "bot", *flags[2:])
    roster = alice.wait_roster(
        lambda roster: "bot" in roster and not roster["bot"]["agent"] and roster
    )
    assert not roster["bot"]["driver"]


def test_a_flood_is_painted_at_most_thirty_times_a_second_and_ctrl_c_ends_it(house):
    alice = house.host("--sbx", "local")
    bob = house.join(alice, "bob")
    alice.grant(bob)
    with Peer(alice.invite) as peer:
        started = time.monotonic()
        bob.say(FLOOD)
        wait_until(lambda: len(peer.seen("paint")) > 60, "paint")
        bob.say(r"/type \x03")
        bob.say(r"/type echo $((6 * 7))\n")
        bob.wait_screen(lambda rows: "42" in rows)
        numbers = [paint.fields["number"] for paint in peer.seen("paint")]
        # A slow machine only makes this easier to meet.
        assert numbers[-1] - numbers[0] <= 30 * (time.monotonic() - started)


def status_of(member, field):
    return int(Path(f"/proc/{member.pid}/status").read_text().split(f"\n{field}:")[1].split()[0])


def test_a_stopped_viewer_holds_nobody_up_and_catches_up(house):
    # ASan would otherwise hold on to freed memory.
    frugal = {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    alice = house.host("--sbx", "local", "--size", "500x200", env=frugal)
    bob, carol = house.join(alice, "bob"), house.join(alice, "carol")
    same_screen(alice, bob, carol)
    with Peer(alice.invite) as peer:

        def paint(megabytes):
            peer.heard.clear()
            wait_until(lambda: sum(len(p.data) for p in peer.seen("paint")) > megabytes << 20)

        carol.signal(signal.SIGSTOP)
        # The alternate screen has no scrollback, which would still be filling on a slow machine.
        alice.say(r"/type tput smcup; base64 -w 500 /dev/urandom\n")
        paint(5)
        before = status_of(alice, "VmRSS")
        paint(6)
        grown = status_of(alice, "VmRSS") - before
    alice.say(r"/type \x03")
    alice.say(r"/type clear; echo $((6 * 7))\n")
    bob.wait_screen(lambda rows: "42" in rows)
    assert grown < 3 * 1024
    carol.signal(signal.SIGCONT)
    assert "42" in same_screen(alice, bob, carol)["rows"]


def test_an_idle_room_sleeps(house):
    relay = house.relay("--ping-ms", RARE_PING_MS)
    alice = house.host("--sbx", "local", "--relay", relay.url, env=RARE_PINGS)
    bob = house.join(alice, "bob", env=RARE_PINGS)
    same_screen(alice, bob)
    # Its own relay pings as usual, but not within the first 20 s.
    alone = house.host("--sbx", "local")
    alone.wait_screen(any)
    assert wakes_when_idle(relay, alice, bob, alone) == [0, 0, 0, 0]
