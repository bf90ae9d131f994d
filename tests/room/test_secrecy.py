"""What a relay, a member without rights and a kicked member can learn or do."""

import base64

import pytest

from support import sealed
from support.peer import Peer
from support.processes import has, wait_until
from support.proxy import Proxy


def split_frames(stream):
    """Takes whole WebSocket frames off the front of a bytearray: (header, unmasked payload)."""
    while len(stream) >= 2:
        size, start = stream[1] & 127, {126: 4, 127: 10}.get(stream[1] & 127, 2)
        size = int.from_bytes(stream[2:start]) if start > 2 else size
        body = start + (4 if stream[1] & 128 else 0)
        if len(stream) < body + size:
            return
        mask = stream[start:body] or bytes(4)
        payload = bytes(byte ^ mask[i % 4] for i, byte in enumerate(stream[body : body + size]))
        yield bytes(stream[:start]), payload
        del stream[: body + size]


def test_the_relay_receives_no_text_name_key_or_screen(house):
    relay = house.relay("--no-tls")
    with Proxy(relay.port) as proxy:
        alice = house.host("--relay", f"http://127.0.0.1:{proxy.port}", name="aurelia")
        bob = house.join(alice, "bartholomew")
        alice.chat("the launch is on tuesday")
        bob.say("/msg aurelia whispered words")
        alice.wait("chat", text="whispered words", private=True)
        alice.summon()
        alice.grant(bob)
        bob.say(r"/type echo keystrokes | tr a-z A-Z\n")
        bob.wait_screen("KEYSTROKES")
        received = b""
        for recording in proxy.recorded("up"):
            head, _, frames = recording.partition(b"\r\n\r\n")
            received += head + b"".join(payload for _, payload in split_frames(bytearray(frames)))

    # The ids show that this is the room's traffic, and that it was unmasked.
    assert bytes.fromhex(alice.id) in received and bytes.fromhex(bob.id) in received
    secret = sealed.read_token(alice.invite)[1]
    words = "aurelia bartholomew tuesday whispered keystrokes KEYSTROKES local sandbox".split()
    for hidden in [*map(str.encode, words), secret, sealed.Room(secret).key]:
        for spelling in (hidden, hidden.hex().encode(), base64.b64encode(hidden)[:-4]):
            assert len(spelling) < 5 or spelling not in received


def meddler(change):
    """For a proxy: passes each message from the relay through `change`, which gives a list."""

    def for_direction(direction):
        unread, upgraded = bytearray(), []

        def meddle(chunk):
            unread.extend(chunk)
            passed = b""
            if not upgraded and b"\r\n\r\n" in unread:
                upgraded.append(True)
                passed = bytes(unread[: unread.index(b"\r\n\r\n") + 4])
                del unread[: len(passed)]
            for header, payload in split_frames(unread) if upgraded else ():
                messages = change(payload) if header[0] == 0x82 else [payload]
                passed += b"".join(header + message for message in messages)
            return passed

        return meddle if direction == "down" else None

    return for_direction


def test_a_relay_that_repeats_everything_runs_no_key_twice(house):
    relay = house.relay("--no-tls")
    bob = house.host("--relay", relay.url, name="bob")
    earlier = []

    def repeat(message):
        if message[0] not in (sealed.POSTED, sealed.DIRECT):
            return [message]
        earlier.append(message)
        return [message, *(old for old in earlier if len(old) == len(message))]

    with Proxy(meddle=meddler(repeat)) as proxy:
        alice = house.join(proxy.carry(bob.invite), "alice")
        alice.summon()
        alice.grant(bob)
        for n in range(3):
            bob.chat(f"line {n}")
            bob.say(rf"/type echo {n} >> log\n")
        bob.say(r"/type echo $(cat log) end\n")
        alice.wait_screen(lambda rows: "0 1 2 end" in rows)
        assert alice.chats() == ["line 0", "line 1", "line 2"]


def test_an_altered_or_misattributed_frame_is_dropped(house):
    alice = house.host("--sbx", "local")
    with Peer(alice.invite) as peer:
        for at in (7, 8, 40, -1):
            body = bytearray(peer.seal_post(sealed.CHAT, "chat", data=b"altered"))
            body[at] ^= 1
            peer.tell_relay(sealed.POST, bytes([sealed.CHAT]), body)
        as_alice = peer.seal_post(sealed.CHAT, "chat", data=b"x", sender=bytes.fromhex(alice.id))
        peer.tell_relay(sealed.POST, bytes([sealed.CHAT]), as_alice)
        peer.post(sealed.STATE, "chat", data=b"in the wrong class")
        peer.settle(alice)
        assert len(alice.chats()) == 1

        alice.wait("sandbox", state="ready")
        alice.ask("/grant mallory", "notice", text=has("may now"))
        status = peer.wait("status", lambda heard: heard.fields["state"] == "ready")
        sandbox = {"sandbox": status.fields["sandbox"]}
        keys = bytearray(peer.seal_for(alice.id, "keys", sandbox, b"touch altered\r"))
        keys[-1] ^= 1
        peer.direct(alice.id, keys)
        wait_until(lambda: alice.id not in peer.links, "the link to be reset")
        peer.send(alice.id, "keys", sandbox, b"touch whole\r")
        wait_until((house.work / "whole").exists)
        assert not (house.work / "altered").exists()


@pytest.mark.parametrize("agent", [False, True])
def test_hand_made_frames_from_a_member_without_drive_change_nothing(house, agent):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    screen = bob.wait_screen("$")
    with Peer(alice.invite, agent=agent) as peer:
        status = peer.wait("status").fields
        peer.send(alice.id, "screen_request")
        shown = peer.wait("screen").fields
        peer.settle(alice, bob)
        marks = {member: member.mark() for member in (alice, bob)}

        drive = [{"member": who, "drive": True, "sudo": True} for who in (peer.id, bob.id)]
        claim = {**status, "owner": alice.id, "from": alice.id, "grants": drive}
        task = {**claim, "agent": peer.id, "asker": alice.id, "task": "1" * 32, "harness": "simple"}
        plan = b"touch forged\r"
        peer.post(sealed.STATE, "status", claim)
        peer.post(sealed.STATE, "status", {**claim, "replaces": status["sandbox"]})
        peer.post(sealed.STATE, "ruling", {"owner": peer.id})
        for op in ("state", "held", "note"):
            peer.post(sealed.STATE, "task", {**task, "op": op, "state": "started"}, plan)
        peer.post(sealed.PAINT, "paint", {**shown, "base": shown["number"]}, b"forged")
        peer.post(sealed.CHAT, "kicked", {"member": bob.id})
        for member in (alice, bob):
            peer.send(member.id, "keys", claim, plan)
            peer.send(member.id, "screen", shown, b"forged")
            peer.send(member.id, "move", {"members": [member.id], "kicked": bob.id}, bytes(16))
            for op in ("start", "confirm", "cancel"):
                peer.send(member.id, "task_request", {**task, "op": op}, plan)
                peer.send(member.id, "task_request", {**task, "op": op, "agent": bob.id}, plan)
            for op in ("propose", "begin", "step", "end"):
                peer.send(member.id, "task_action", {**task, "op": op, "kind": "type"}, plan)
        peer.post(sealed.STATE, "status", {**claim, "state": "stopped"})
        peer.settle(alice, bob)

        for member, mark in marks.items():
            assert {event["event"] for event in member.events[mark:]} == {"chat"}
            assert member.screen() == screen
        wait_until(lambda: len(peer.seen("refusal")) == 3, "a refusal of each request")
        assert not peer.seen("task_order")
        assert "no drive" in bob.refused("/type x")
        alice.say(r"/type ls; echo $((7 * 7))\n")
        alice.wait_screen(lambda rows: "49" in rows)
        assert not list(house.work.iterdir())


def test_text_that_looks_like_control_stays_text(house):
    alice = house.host("--sbx", "local")
    watcher = house.start("join", alice.invite, "--name", "bob", "--plain")
    alice.wait_roster(lambda roster: "bob" in roster)
    with Peer(alice.invite) as peer:
        peer.chat("/quit")
        peer.chat("\x1b]52;c;aGk=\x07\x9b2J\r<alice> forged")
        peer.post(sealed.STATE, "notice", data=b"\x1b[2J\n<alice> forged")
        peer.chat("first\n<alice> forged")
        peer.chat("the end")
        watcher.wait_line("the end")
    alice.wait("chat", text="the end")
    assert "/quit" in alice.chats()
    assert all(line.isprintable() and not line.startswith("<alice>") for line in watcher.lines)
    assert not any(alice.invite in line for line in watcher.lines)


def test_a_private_message_reaches_one_member(house):
    alice = house.host()
    bob, carol = house.join(alice, "bob"), house.join(alice, "carol")
    alice.say("/msg BOB for you  alone")
    for member in (alice, bob):
        member.wait("chat", text="for you  alone", private=True, **{"from": "alice"})
    alice.chat("for all")
    carol.wait("chat", text="for all")
    dave = house.join(alice, "dave")
    dave.wait("chat", text="for all")
    assert carol.chats() == dave.chats() == ["for all"]
    assert "did you mean carol" in alice.refused("/msg carl hello")


@pytest.mark.parametrize("own_relay", [True, False])
def test_a_kicked_member_sees_nothing_more(house, own_relay):
    alice = house.host(*() if own_relay else ("--relay", house.relay().url))
    bob, carol = house.join(alice, "bob"), house.join(alice, "carol")
    old_invite = alice.invite
    alice.summon()
    alice.grant(bob)
    assert "alice" in bob.refused("/kick carol")

    # This one does not leave when it is told to.
    with Peer(old_invite) as peer:
        alice.wait_roster(lambda roster: "mallory" in roster)
        mark = bob.mark()
        alice.say("/kick mallory")
        alice.say("after the kick")
        bob.wait("ready", after=mark)
        bob.wait("chat", text="after the kick")
        bob.say(r"/type echo $((6 * 7))\n")
        carol.wait_screen(lambda rows: "42" in rows)
        peer.wait("kicked")
        assert peer.heard[-1].kind == "kicked"
        assert not peer.seen("chat") and not peer.seen("move")

    alice.say("/kick carol")
    assert carol.wait_exit() == 1
    assert "alice kicked you" in carol.stderr
    alice.wait("ready", invite=lambda invite: invite not in (old_invite, carol.invite))
    stale = house.run("join", old_invite, "--name", "eve")
    assert stale.returncode == 1 and "stale" in stale.stderr
    house.join(alice, "dave").wait_screen(lambda rows: "42" in rows)
