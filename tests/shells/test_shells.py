"""Opening, watching, sizing and closing shells."""

import signal

from shells.kit import listing, names, run, wait_listed, wait_watching
from support.peer import Peer
from support.processes import has, same_screen, wait_until


def test_two_people_work_at_once_and_can_look_at_each_other(house, room):
    alice, bob = room
    (house.work / "deep").mkdir()
    run(alice, "cd deep; X=first; echo in $X", "in first")
    alice.grant(bob)
    bob.say("/shell new build")
    screen = run(bob, "echo [$X] ${PWD##*/}", "[] deep")
    assert screen["shell"] == "build"
    assert "in first" not in screen["rows"]
    assert alice.screen()["shell"] == "main"
    wait_listed(alice, "  build, new output: watched by bob")

    alice.say("/shell BUILD")
    run(alice, "echo $((6 * 7))", "42")
    same_screen(alice, bob)
    carol = house.join(alice, "carol")
    carol.wait("shells", shells=[{"name": "main"}, {"name": "build"}], watching="main")
    assert "in first" in carol.screen()["rows"]

    bob.say("/shell close build")
    for member in (alice, bob):
        wait_watching(member, "main")
        assert names(member) == ["main"]
    run(bob, "echo still $X", "still first")


def test_a_driver_reopens_a_shell_that_has_exited(room):
    alice, bob = room
    alice.grant(bob)
    bob.say("/shell new")
    bob.say(r"/type exit\n")
    alice.wait("shells", shells=[{"name": "main"}, {"name": "2", "exited": True}])
    bob.wait_screen("the shell has exited")
    run(bob, "echo $((6 * 7))", "42")
    wait_until(lambda: alice.seen("shells")[-1]["shells"] == [{"name": "main"}, {"name": "2"}])


def test_closing_hangs_up_on_jobs_but_spares_nohup(house, room):
    alice, _ = room
    alice.say("/shell new")
    alice.say(r"/type nohup sh -c 'touch up; until [ -e go ]; do sleep .1; done; touch on' &\n")
    alice.say(r"""/type sh -c 'trap "touch hup; exit" HUP; touch set; sleep 99'\n""")
    wait_until(lambda: (house.work / "set").exists() and (house.work / "up").exists())
    alice.say("/shell close 2")
    wait_until((house.work / "hup").exists)
    (house.work / "go").touch()
    wait_until((house.work / "on").exists)


def test_bad_requests_name_their_cause(room):
    alice, bob = room
    alice.ask("/shell new logs", "shells", watching="logs")
    bob.wait("shells", shells=lambda shells: len(shells) == 2)
    for member, line, cause in [
        (alice, "/shell new LOGS", "called LOGS already"),
        (alice, "/shell new main", "called main already"),
        (alice, "/shell new close", "a word of /shell"),
        (alice, "/shell new ../x", "letters, digits"),
        (alice, "/shell new \x1b[2J", "letters, digits"),
        (alice, "/shell new " + "x" * 33, "up to 32"),
        (alice, "/shell nowhere", "no shell called 'nowhere'"),
        (alice, "/shell close main", "main cannot be closed"),
        (alice, "/size 80", "usage: /size"),
        (alice, "/size 0x0", "from 2x1 to 1000x500"),
        (alice, "/follow alice", "yourself"),
        (bob, "/shell new", "needs drive"),
        (bob, "/shell close logs", "no drive in the shell logs"),
        (bob, "/size fit", "no drive in the shell main"),
        (bob, "/shell show logs", "owner"),
    ]:
        assert cause in member.refused(line), line
    assert names(alice) == ["main", "logs"]


def test_there_is_a_most_and_closing_makes_room(room):
    alice, bob = room
    for _ in range(63):
        alice.say("/shell new")
    assert "64 shells, which is the most" in alice.refused("/shell new")
    alice.say("/shell close 7")
    alice.say("/shell new last")
    run(alice, "echo $((6 * 7))", "42")
    bob.wait("shells", shells=lambda shells: {"name": "last"} in shells)
    bob.say("/shell last")
    same_screen(alice, bob)


def test_following_lasts_until_a_shell_is_chosen(room):
    alice, bob = room
    bob.ask("/follow alice", "notice", text=has("you follow alice"))
    alice.say("/shell new one")
    wait_watching(bob, "one")
    bob.say("/shell main")
    wait_watching(bob, "main")
    alice.say("/shell new two")
    wait_until(lambda: any(r.startswith("  two") and "alice" in r for r in listing(bob)))
    assert bob.screen()["shell"] == "main"


def test_typing_is_shown_and_then_passes(room):
    alice, bob = room
    alice.say("/shell new")

    def is_shown():
        alice.say("/type x")
        return any("alice (typing)" in row for row in listing(bob))

    wait_until(is_shown)
    wait_listed(bob, "  2, new output: watched by alice")
    bob.say("/shell 2")
    assert listing(bob) == ["  main", "> 2: watched by alice, bob"]


def watch(peer, owner, shell, **more):
    sandbox = peer.wait("status").fields["sandbox"]
    peer.send(
        owner.id, "shell_request", {"op": "watch", "sandbox": sandbox, "shell": shell, **more}
    )
    return sandbox


def test_a_size_is_fixed_or_fits_the_smallest_watcher(room):
    alice, _ = room
    owners = len(alice.screen()["rows"])
    alice.say("/size 50x10")
    run(alice, "stty size", "10 50")
    with Peer(alice.invite, "small") as small, Peer(alice.invite, "narrow") as narrow:
        watch(small, alice, 0, cols=70, rows=12)
        watch(narrow, alice, 0, cols=40, rows=30)
        small.settle(alice)
        narrow.settle(alice)
        assert len(alice.screen()["rows"]) == 10
        alice.say("/size fit")
        run(alice, "stty size", "12 40")

        # An onlooker can neither squeeze the scrollback away nor keep the owner rewrapping it.
        run(alice, "seq -f %070g 4000; echo end$?", "end0")
        for turn in range(300):
            watch(narrow, alice, 0, cols=50 + turn % 2, rows=30)
        watch(narrow, alice, 0, cols=2, rows=1)
        narrow.settle(alice)
        alice.wait_screen(lambda rows: len(rows) == 8)
        run(alice, "stty size", "8 40")
        assert "0" * 29 + "1" in alice.ask("/screen all", "screen")["scrollback"]
    alice.say("/size owner")
    assert len(alice.screen()["rows"]) == owners


def test_a_shell_is_painted_only_for_those_who_watch_it(room):
    alice, bob = room
    alice.ask("/shell new", "shells", watching="2")
    with Peer(alice.invite, "dora") as dora:
        run(alice, "echo $((6 * 7))", "42")
        dora.settle(alice)
        assert not dora.seen("shell_update") + dora.seen("shell_paint")

        sandbox = watch(dora, alice, 0, also=[1])
        dora.send(alice.id, "shell_request", {"op": "screen", "sandbox": sandbox, "shell": 1})
        dora.settle(alice)
        run(alice, "echo $((7 * 7))", "49")
        dora.wait("shell_update", lambda heard: b"49" in heard.data)

        watch(dora, alice, 1)
        dora.settle(alice)
        bob.say("/shell 2")
        bob.wait_screen("49")
        alice.say("/shell main")
        mark = len(dora.heard)
        run(alice, "echo $((8 * 8))", "64")
        dora.wait("shell_news", lambda heard: heard.fields["op"] == "active", after=mark)
        assert not dora.seen("paint", after=mark)


def test_a_watcher_that_stalls_through_a_flood_catches_up(room):
    alice, bob = room
    alice.say("/shell new")
    alice.say("/size 200x50")
    bob.wait("shells", shells=lambda shells: len(shells) == 2)
    bob.say("/shell 2")
    same_screen(alice, bob)
    bob.signal(signal.SIGSTOP)
    flood = "for i in {1..12}; do head -c 30000 /dev/urandom | base64 -w 190; sleep .03; done"
    run(alice, flood + "; echo $((6 * 7))", "42")
    bob.signal(signal.SIGCONT)
    assert "42" in same_screen(alice, bob)["rows"]


def test_a_flood_goes_on_whole_while_another_shell_is_typed_in(room):
    alice, bob = room
    alice.grant(bob)
    bob.say("/shell new")
    bob.say(r"/type sleep .3; seq 60000; echo $((6 * 7))\n")

    def has_ended():
        alice.say(r"/type \x05")
        return "42" in bob.screen()["rows"]

    wait_until(has_ended)
    rows = bob.screen()["rows"]
    assert rows[rows.index("42") - 2 :][:2] == ["59999", "60000"]


def test_a_released_client_keeps_the_first_shell(house, released):
    alice = house.host()
    alice.summon()
    alice.say("/shell new")
    run(alice, "echo $((6 * 7))", "42")
    bob = released.join(alice, "bob")
    alice.grant(bob)
    assert "42" not in run(bob, "echo $((7 * 7))", "49")["rows"]
    assert "49" not in alice.screen()["rows"]


def test_a_released_owner_has_one_shell(house, released):
    alice = released.host()
    alice.summon()
    bob = house.join(alice, "bob")
    bob.wait("shells", shells=[{"name": "main"}])
    assert "needs a newer hackhouse than alice's" in bob.refused("/shell new")


def test_copies_and_recordings_keep_to_the_shell_that_was_watched(house, room):
    alice, bob = room
    alice.grant(bob)
    (house.work / "deep").mkdir()
    (house.home / "handout").write_text("read me")
    bob.say("/shell new build")
    run(bob, "cd deep; echo in ${PWD##*/}", "in deep")
    bob.say(f"/sbx put {house.home / 'handout'}")
    wait_until((house.work / "deep/handout").exists)

    cast = house.home / "build.cast"
    bob.ask(f"/record {cast}", "notice", text=has("is recording the shell build"))
    bob.say("/shell main")
    run(bob, "echo main-$((1))", "main-1")
    alice.say("/shell build")
    run(alice, "echo build-$((2))", "build-2")
    wait_until(lambda: "build-2" in cast.read_text())
    alice.say("/shell close build")
    bob.wait("notice", text=has("stopped recording"))
    assert "main-1" not in cast.read_text()


def test_a_change_of_size_is_no_activity(room):
    alice, bob = room
    alice.say("/shell new other")
    run(alice, "trap 'printf redrawn' WINCH; echo set$?; while :; do sleep .1; done", "set0")
    bob.say("/shell other")
    bob.wait_screen("set0")
    bob.say("/shell main")
    wait_listed(alice, "  main: watched by bob")
    alice.say("/size 100x30")
    alice.wait_screen(lambda rows: any("redrawn" in row for row in rows))
    alice.chat("after")
    bob.wait("chat", text="after")
    assert not any("new output" in row for row in listing(bob))
    alice.say(r"/type \n")
    wait_until(lambda: any("other, new output" in row for row in listing(bob)))
