"""Which shell a task acts in."""

from agent.kit import ENDED, answer, finish, pids_in, plan, wait_dead
from engines.fixtures import on_engines
from shells.kit import listing, run, wait_watching
from support.processes import has, wait_until

SIMPLE = ("--harness", "simple")


def test_a_task_acts_in_the_shell_that_its_asker_watches(room, server):
    alice, bob = room.alice, room.join("bob")
    room.granted(*SIMPLE)
    alice.grant(bob)
    alice.say(r"/type cat\n")
    (room.work / "deep").mkdir()
    bob.say("/shell new work")
    run(bob, "cd deep; echo in ${PWD##*/}", "in deep")
    server.script(plan("echo made-$((1)) | tee made"))
    ended = finish(bob, "make it")
    assert (ended["state"], ended["changed"]) == ("done", ["made"])
    bob.wait_screen("made-1")
    assert not any("made" in row for row in alice.screen()["rows"])

    bob.ask("/shell close work", "shells", watching="main")
    bob.ask("/ai undo", "notice", text=has("as it was"))
    assert not (room.work / "deep/made").exists()

    room.join("carol")
    alice.say("/grant carol own")
    bob.wait("shells", shells=lambda shells: {"name": "carol", "of": "carol"} in shells)
    bob.say("/shell carol")
    assert "no drive in carol" in bob.refused("/ai !meddle")


def test_a_question_is_about_the_shell_that_its_asker_watches(room, server):
    alice, bob = room.alice, room.join("bob")
    alice.summon()
    agent = room.agent()
    alice.say("/grant bob own")
    wait_watching(bob, "bob")
    run(alice, "echo hers-$((1))", "hers-1")
    run(bob, "echo his-$((2))", "his-2")
    wait_until(lambda: "watched by bob" in listing(agent)[1])
    for asker in (bob, alice):
        server.script(f"for {asker.name}")
        answer(asker, "/ai what happened?", text=f"for {asker.name}")
    seen = [("hers-1" in chat.prompt, "his-2" in chat.prompt) for chat in server.chats]
    assert seen == [(False, True), (True, False)]


@on_engines(["podman"], slow=("podman",))
def test_a_task_in_a_private_home_acts_as_its_member(room, server, engine_for, engine):
    site = engine_for(engine)
    alice = room.alice = site.host(room.house)
    bob = room.join("bob")
    alice.summon(site.summon)
    room.agent(*SIMPLE)
    alice.say("/grant oracle open")
    alice.say("/grant bob own")
    wait_watching(bob, "bob")
    for asker in (alice, bob):
        server.script(plan("echo $USER > mine"))
        assert finish(asker, "make it")["state"] == "done"
    run(bob, "cut -d- -f1 ~/mine", "bob")


def test_an_agent_with_a_shell_of_its_own_holds_nobody_up(room, server):
    alice = room.alice
    alice.summon()
    room.agent(*SIMPLE)
    alice.ask("/grant oracle own", "notice", text=has("a shell of its own, oracle"))
    server.script(plan("sh -c 'echo $$ >> pids; exec sleep 600'"))
    alice.say("/ai !wait")
    pids = pids_in(room.work / "pids", 1)
    assert run(alice, "echo $((6 * 7))", "42")["shell"] == "main"
    assert alice.ask("/panic", "task", state=ENDED)["state"] == "stopped"
    wait_dead(pids)
