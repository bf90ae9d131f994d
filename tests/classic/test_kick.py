"""hack-house's kick, with ours as the host, a bystander, the target and the relay."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from classic import theirs
from support.processes import has


def kick(client, name):
    client.socket.send(json.dumps({"target": name, "type": "kick"}))


def test_a_bystander_logs_in_again_and_keeps_its_sandbox(our_room):
    ann = our_room.theirs("ann")
    bob = our_room.ours("bob")
    eve = our_room.theirs("eve")
    spare = theirs.Login(our_room.relay, "spare").finish()
    bob.summon()
    assert eve.wait_raw("roster")["host"] == "ann"
    kick(eve, "ann")
    assert "only ann" in eve.wait_raw("kick_denied")["reason"]
    kick(ann, "ann")
    ann.wait_raw("kick_denied")

    kick(ann, "eve")
    password = ann.wait_raw("password_rotated")["password"]
    eve.wait(lambda: eve.closed, "the end")
    assert eve.raw[-1] == {"type": "kicked", "username": "eve", "by": "ann"}
    again = theirs.Login(our_room.relay, "eve")
    assert (again.init()[0], again.verify()[0]) == (200, 401)

    ann = our_room.theirs("ann", password=password)
    ann.wait_frame(_sbx="status", state="ready")
    roster = ann.wait_raw("roster", lambda roster: len(roster["users"]) == 2)
    assert {user["username"] for user in roster["users"]} == {"ann", "bob"}
    with theirs.open_socket(our_room.relay, spare.query) as early, pytest.raises(ConnectionClosed):
        early.recv()
    bob.wait("notice", text=has("ann removed eve"))
    bob.ask("/pw", "notice", text=has(password))


def test_ours_is_told_that_it_was_kicked(our_room):
    ann = our_room.theirs("ann")
    bob = our_room.ours("bob")
    ann.send(_web="presence", viewers=2)
    ann.settle(bob)
    assert not bob.seen("chat", text=has("_web"))
    kick(ann, "bob")
    assert bob.wait_exit() != 0
    assert "ann kicked you" in bob.stderr


def test_ours_kicks_if_it_has_been_there_longest(our_room):
    ann, bob, eve = our_room.ours("ann"), our_room.ours("bob"), our_room.theirs("eve")
    for member in (ann, bob):
        member.wait_roster(lambda roster: "eve" in roster)
    bob.ask("/kick eve", "notice", text=has("nobody was kicked: only ann"))
    assert "/quit" in ann.refused("/kick ann")
    ann.say("/kick eve")
    eve.wait(lambda: eve.closed, "the end")
    assert eve.raw[-1] == {"type": "kicked", "username": "eve", "by": "ann"}
    for member in (ann, bob):
        member.wait("connection", state="up")
    ann.say("just us")
    bob.wait("chat", text="just us")


def test_a_relay_from_before_the_kick_is_not_asked(their_room):
    their_room.theirs("ann")
    assert "too old" in their_room.ours("bob").refused("/kick ann")
