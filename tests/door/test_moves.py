"""Moves of the room, with members who are away or who hide."""

import pytest

from support import sealed
from support.peer import Peer
from support.processes import has
from support.proxy import Proxy


@pytest.mark.parametrize("owner_is_released", [False, True])
def test_an_owner_who_was_away_follows_a_kick(house, released, relay_flags, owner_is_released):
    alice = house.host(*relay_flags)
    old = alice.invite
    with Proxy() as proxy:
        bob = (released if owner_is_released else house).join(proxy.carry(old), "bob")
        carol = house.join(alice, "carol")
        bob.summon()
        bob.grant(carol)
        proxy.cut()
        alice.wait_roster(lambda roster: "bob" not in roster)
        alice.ask("/kick carol", "notice", text=has("away: bob"))
        assert carol.wait_exit() == 1
        alice.chat("meanwhile")
        mark = bob.mark()
        proxy.mend()
        bob.wait("ready", after=mark)
        bob.wait("chat", text="meanwhile")
        bob.grant(alice)
        alice.say(r"/type echo $((6 * 7))\n")
        alice.wait_screen(lambda rows: "42" in rows)
        assert set(bob.roster()) == {"alice", "bob"}
    assert house.join(alice, "dave").wait("chat", text="meanwhile")


def test_a_second_id_cannot_hide_from_the_host(house):
    alice = house.host()
    house.join(alice, "bob")
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: "mallory" in roster)
        peer.post(sealed.STATE, "bye")
        alice.wait("notice", text=has("mallory said goodbye, but is still connected"))
        alice.say("/kick bob")
        peer.wait("move")
        peer.post(sealed.STATE, "bye")
        peer.send(alice.id, "moved")
    alice.wait("notice", text=has("the new secret went to mallory"))


def test_someone_whose_card_does_not_open_is_shown_and_can_be_removed(house, monkeypatch):
    alice = house.host()
    monkeypatch.setattr(sealed.Room, "seal_card", lambda *_: bytes(150))
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: "unnamed" in roster)
        alice.ask("/kick unnamed", "ready")
        alice.chat("unseen")
        peer.wait("kicked")
        assert not peer.seen("chat") and not peer.seen("move")


def test_missed_chat_is_counted(house):
    alice = house.host("--relay", house.relay("--max-history", "3").url)
    with Proxy() as proxy:
        bob = house.join(proxy.carry(alice.invite), "bob")
        bob.chat("seen")
        proxy.cut()
        for number in range(8):
            alice.chat(f"line {number}")
        proxy.mend()
        bob.wait("notice", text=has("5 messages were missed"))
        bob.wait("chat", text="line 7")
        assert bob.chats() == ["seen", "line 5", "line 6", "line 7"]


def test_a_flood_does_not_push_the_others_out_of_the_history(house):
    alice = house.host()
    with Proxy() as proxy:
        bob = house.join(proxy.carry(alice.invite), "bob")
        carol = house.join(alice, "carol")
        early = house.join(alice, "early")
        early.chat("hello")
        early.chat("bye")
        early.say("/quit")
        alice.wait("chat", text="bye")
        alice.chat("the plan")
        bob.chat("agreed")
        proxy.cut()
        for number in range(1001):
            carol.say(f"noise {number}")
        alice.wait("chat", text="noise 1000")
        proxy.mend()
        bob.wait("notice", text=has("5 messages were missed"))
    expected = ["the plan", "agreed"] + [f"noise {number}" for number in range(5, 1001)]
    dave = house.join(alice, "dave")
    dave.wait("chat", text="noise 1000")
    assert dave.chats() == ["hello", "bye", *expected]
    alice.ask("/kick carol", "ready")
    erin = house.join(alice, "erin")
    erin.wait("chat", text="noise 1000")
    # After a move, alice and bob each post their recent line again, which takes up two places.
    assert erin.chats()[-len(expected) :] == expected
