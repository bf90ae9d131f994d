"""Browser guests of a guarded room."""

from door.kit import invite_from


def test_a_browser_guest_is_admitted_by_hand(house, visit):
    alice = house.host("--admit")
    bob = visit(invite_from(alice, "/invite web"))
    bob.give_name("bob")
    bob.sees(alice.wait("knock", name="bob")["fingerprint"])
    alice.say("/admit bob")
    alice.wait_roster(lambda roster: "bob" in roster)
    alice.chat("welcome")
    bob.sees("welcome")
