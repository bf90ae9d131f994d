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


def test_a_student_who_quits_and_returns_has_their_shell_unless_it_was_revoked(house, room):
    alice, bob = room
    alice.say("/grant all own")
    bob.wait("notice", text=has("only the keyboards"))

    def come_again(before=None):
        if before:
            assert before.end_input() == 0
            alice.wait_roster(lambda roster: "carol" not in roster)
        return house.join(alice, "carol", "--identity", house.home / "carol")

    carol = come_again()
    wait_watching(carol, "carol")
    run(carol, "ME=carol; echo I am $ME", "I am carol")
    carol = come_again(carol)
    wait_watching(carol, "carol")
    run(carol, "echo still $ME", "still carol")
    alice.ask("/revoke carol", "notice", text=has("carol has no drive"))
    carol = come_again(carol)
    carol.wait("shells")
    carol.say("/shell carol")
    assert "no drive" in carol.refused("/type x")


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


@on_engines(["podman", "docker"], slow=("docker",))
def test_an_exercise_is_handed_out_worked_on_and_taken_home(house, engine_for, engine):
    site = engine_for(engine)
    site.run("sh", "-c", "mkdir exercise; echo question >exercise/one")
    alice = site.host(house, "--downloads", site.home / "in")
    bob = house.join(alice, "bob", "--downloads", house.home / "in")
    alice.summon(site.summon)
    assert "/grant all own" in alice.refused("/sbx handout exercise")
    alice.say("/grant all own")
    wait_watching(bob, "bob")
    run(bob, "cd /tmp; echo in $PWD", "in /tmp")
    alice.ask("/sbx handout exercise", "file", state="sent", to="bob's home")
    run(bob, "cd; echo answer >>exercise/one; echo $(cat exercise/one)", "question answer")

    carol = house.join(alice, "carol")
    wait_watching(carol, "carol")
    alice.ask("/sbx handout exercise", "file", state="sent", to="carol's home")
    alice.wait("notice", text="bob's home has exercise already")
    run(carol, "echo $(cat exercise/one).", "question.")

    # Whichever shell he is shown, his copies are his own account's.
    alice.say("/shell show carol")
    wait_watching(bob, "carol")
    bob.ask("/sbx get exercise/one", "file", state="received")
    assert (house.home / "in/one").read_text() == "question\nanswer\n"
    theirs = alice.seen("file", to="carol's home")[0]["path"]
    bob.ask(f"/sbx get {theirs}/one", "file", state="failed")
    (house.work / "notes").write_text("mine")
    assert "/home/bob" in bob.ask("/sbx put notes", "file", state="sent")["path"]
    alice.ask("/sbx get exercise/one", "file", state="received")
    assert (site.home / "in/carol-one").read_text() == "question\n"

    am_root = "echo root:$(sudo -n id -u 2>/dev/null)"
    alice.say("/shell show")
    wait_watching(bob, "bob")
    alice.ask("/sudo bob", "notice", text=has("sudo in their own shell"))
    run(bob, am_root, "root:0")
    alice.say("/shell main")
    run(alice, am_root, "root:")
    alice.ask("/shell close bob", "notice", text=has("bob has no sudo, nor"))


def test_an_own_grant_covers_copies_only_while_it_lasts(house, room):
    alice, bob = room
    alice.ask("/grant bob own", "notice", text=has("only the keyboards"))
    assert "one home for everyone" in alice.refused("/sbx handout anything")
    wait_watching(bob, "bob")
    (house.work / "deep").mkdir()
    (house.home / "notes").write_text("mine")
    run(bob, "cd deep; echo in ${PWD##*/}", "in deep")
    bob.ask("/sbx put ~/notes", "file", state="sent")
    assert (house.work / "deep/notes").read_text() == "mine"
    bob.ask(f"/sbx get notes {house.home}/back", "file", state="received")

    with Peer(alice.invite, "dora") as dora:
        dora.settle(alice)
        sandbox = dora.wait("status").fields["sandbox"]
        params = {"op": "put", "name": "x", "folder": False, "sandbox": sandbox}
        params |= {"mode": 0o600, "modified": 0, "modified_ns": 0}

        def put(number):
            fields = {"op": "open", "id": number, "opener": True, "service": "copy"}
            dora.send(alice.id, "stream", fields | {"params": params})

        def refusal(number):
            ended = {"op": "reset", "id": number}.items()
            return dora.wait("stream", lambda heard: ended <= heard.fields.items()).data

        put(1)
        assert b"needs a grant" in refusal(1)
        alice.ask("/grant dora own", "notice", text=has("dora now has"))
        put(2)
        alice.wait("notice", text=has("dora is copying x"))
        alice.say("/revoke dora")
        assert b"has ended" in refusal(2)
