"""Pins among ours, in a room where hack-house's members see none of it."""

from support.processes import has


def test_a_newcomer_sees_the_pins_and_theirs_see_no_chat(their_room):
    bob = their_room.ours("bob")
    bob.ask("/pin make test", "notice", text=has("pin 1"))
    ann, cat = their_room.theirs("ann"), their_room.ours("cat")
    cat.wait("notice", text="pin 1, by bob: make test")
    assert "classic room" in cat.refused("/remember bob")
    ann.settle(bob)
    assert [sender for sender, _ in ann.chats] == ["ann"]
