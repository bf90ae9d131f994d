"""A shell for each member, as in a class."""

import pytest

from engines.fixtures import on_engines
from shells.kit import names, run, wait_watching
from support.peer import Peer
from support.processes import has, same_screen, wait_until
from support.proxy import Proxy


def test_a_class_gets_a_shell_each_and_the_teacher_reaches_all(house, room):
    alice, bob = room
    alice.ask("/grant all own", "notice", text=has("separates only the keyboards"))
    carol = house.join(alice, "carol")
    for student in (bob, carol):
        wait_watching(student, student.name)
        run(student, f"ME={student.name}; echo I am $ME", f"I am {student.name}")
    assert alice.seen("shells")[-1]["shells"] == [
        {"name": "main"},
        {"name": "bob", "of": "bob"},
        {"name": "carol", "of": "carol"},
    ]
    assert "needs drive" in bob.refused("/shell new")
    assert "only the sandbox's owner" in bob.refused("/shell close bob")

    alice.say("/shell show carol")
    wait_watching(bob, "carol")
    run(alice, "echo well done $ME", "well done carol")
    same_screen(alice, bob, carol)
    assert "/shell bob goes to your own" in bob.refused("/type x")
    alice.say("/shell show")
    wait_watching(bob, "bob")

    alice.say("/panic")
    bob.wait("notice", text=has("every grant is revoked"))
    assert "no drive" in bob.refused("/type x")
    dan = house.join(alice, "dan")
    dan.chat("anything for me?")
    assert names(alice) == ["main", "bob", "carol"]
    alice.ask("/grant bob own", "notice", text=has("a shell of their own, bob"))
    bob.wait("notice", text=has("a shell of their own, bob"))
    run(bob, "echo still $ME", "still bob")


def test_grant_all_reaches_latecomers_until_it_is_revoked(house, room):
    alice, bob = room
    alice.say("/grant all")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    carol = house.join(alice, "carol")
    carol.wait_roster(lambda roster: roster["carol"]["driver"])
    with Peer(alice.invite, "robot", agent=True) as robot:
        robot.settle(alice)
        assert not alice.roster()["robot"]["driver"]
    alice.ask("/revoke all", "notice", text=has("every grant is revoked"))
    house.join(alice, "dan").chat("hello")
    assert [name for name, member in alice.roster().items() if member["driver"]] == ["alice"]


@pytest.mark.parametrize(("how", "allowed"), [("own", [3]), ("", [0, 1])])
def test_the_owner_takes_keys_only_for_shells_that_the_grant_covers(house, room, how, allowed):
    alice, _ = room
    alice.say("/shell new shared")
    alice.say("/grant bob own")
    with Peer(alice.invite, "dora") as dora:
        dora.settle(alice)
        alice.ask(f"/grant dora {how}", "notice", text=has("alice: dora"))
        sandbox = dora.wait("status").fields["sandbox"]
        for shell in (0, 1, 2, 3, 65, -1):
            kind = "shell_keys" if shell else "keys"
            keys = f"touch typed{shell}\r".encode()
            dora.send(alice.id, kind, {"sandbox": sandbox, "shell": shell}, keys)
        dora.settle(alice)
    for name in names(alice):
        alice.say(f"/shell {name}")
        run(alice, "echo $((6 * 7))", "42")
    assert sorted(path.name for path in house.work.iterdir()) == [f"typed{n}" for n in allowed]


def test_a_members_shell_takes_a_free_name(house, room):
    alice, _ = room
    guests = [house.join(alice, name) for name in ("main", "new")]
    alice.say("/grant all own")
    for guest in guests:
        wait_watching(guest, f"{guest.name}-2")


@on_engines(["podman", "docker"], slow=("docker",))
def test_with_accounts_each_has_a_private_home(house, engine_for, engine):
    site = engine_for(engine)
    alice = site.host(house)
    bob, carol = house.join(alice, "bob"), house.join(alice, "carol")
    alice.summon(site.summon)
    alice.say("/grant all own")
    for student in (bob, carol):
        wait_watching(student, student.name)
    run(bob, 'echo mine >answer; [ "$PWD" = "$HOME" ] && echo ${USER%%-*} at home', "bob at home")
    run(carol, "cd /home/bob* 2>/dev/null || echo shut $((6 * 7))", "shut 42")
    run(alice, "cat /home/bob*/answer 2>/dev/null || echo shut $((6 * 7))", "shut 42")
    assert not alice.seen("notice", text=has("only the keyboards"))


def test_a_member_keeps_their_shell_through_a_lost_link_and_a_kick(house):
    alice = house.host()
    alice.summon()
    alice.say("/grant all own")
    with Proxy() as proxy:
        bob = house.join(proxy.carry(alice.invite), "bob")
        wait_watching(bob, "bob")
        run(bob, "ME=bob; echo I am $ME", "I am bob")
        proxy.cut()
        bob.wait("connection", state="down")
        proxy.mend()
        wait_until(lambda: bob.seen("connection")[-1]["state"] == "up")
        bob.wait_screen("I am bob")
        run(bob, "echo still $ME", "still bob")
        house.join(alice, "eve").wait("shells", watching="eve")
        alice.say("/kick eve")
        wait_until(lambda: len(bob.seen("ready")) == 2)
        bob.wait_screen("still bob")
        assert run(bob, "echo moved $ME", "moved bob")["shell"] == "bob"
    assert names(alice) == ["main", "bob", "eve"]
