"""Every viewer reaches every line that the owner holds."""

from shells.kit import run, wait_watching
from support.processes import wait_until
from support.proxy import Proxy


def lines_of(member):
    screen = member.ask("/screen all", "screen")
    return screen["scrollback"] + screen["rows"]


def numbers_of(member):
    return [int(line) for line in lines_of(member) if line.isdigit()]


def test_no_line_is_lost_to_a_flood_a_cut_or_a_late_arrival(house, room):
    alice, bob = room
    run(alice, "seq 3000; echo end$?", "end0")
    bob.wait_screen("end0")
    assert numbers_of(bob) == list(range(1, 3001))
    assert "scrollback" not in bob.screen()

    with Proxy() as proxy:
        carol = house.join(proxy.carry(alice.invite), "carol")
        carol.wait_screen("end0")
        assert numbers_of(carol) == list(range(1, 3001))
        proxy.cut()
        carol.wait("connection", state="down")
        run(alice, "seq 3001 3100; echo cut$?", "cut0")
        proxy.mend()
        carol.wait_screen("cut0")
        assert numbers_of(carol) == list(range(1, 3101))

    alice.say("/shell new build")
    wait_watching(alice, "build")
    run(alice, "seq 30000; echo more$?", "more0")
    bob.say("/shell build")
    bob.wait_screen("more0")
    wait_until(lambda: lines_of(bob) == lines_of(alice), "the same 10,000 lines")
    assert len(numbers_of(bob)) > 10000


def test_a_released_owner_s_gaps_are_marked(house, released):
    alice = released.host()
    bob = house.join(alice, "bob")
    alice.summon()
    bob.wait_screen(any)
    run(alice, "seq 30000; echo end$?", "end0")
    bob.wait_screen("end0")
    assert " lines may be missing here" in lines_of(bob)
