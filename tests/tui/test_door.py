"""Knocks on the full screen."""

import re

from door.kit import knock


def test_one_key_admits_a_guest_who_sees_the_same_fingerprint(screens, house, tmux):
    alice = screens.host("--admit")
    bob = tmux.hackhouse("join", alice.way_in, "--name", "bob")
    fingerprint = re.search(r"bob knocks \((\S+)\) .*admit", alice.wait("bob knocks ("))[1]
    bob.wait("at the door")
    bob.wait(fingerprint)
    eve = knock(house, alice.way_in, "eve")
    alice.wait("eve knocks,")
    alice.press("F8")
    bob.wait("You are in the room")
    alice.wait("eve knocks (")
    alice.press("F9")
    assert eve.wait_exit() == 1
    alice.wait("turned away eve")
