"""Tasks with the simple harness: who may give them, the gate, the queue, and stopping."""

import pytest

from agent.kit import ENDED, finish, is_alive, pids_in, plan, wait_dead
from standins.model_server import Call, Hold, Reply
from support.peer import Peer
from support.processes import has, held_port, wait_until

SIMPLE = ("--harness", "simple")
HELLO = """cat > hello.py <<'EOF'
#!/usr/bin/env python3
def main():
\tprint("hello, " + 'world!x')

main()
EOF
python3 hello.py"""
SLEEPERS = (
    "(setsid sh -c 'echo $$ >> pids; exec sleep 600' &)\n"
    "sh -c 'echo $$ >> pids; exec sleep 600'\n"
    "touch after"
)


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_plan_is_shown_and_typed_whole(room, server, shell):
    config = room.house.home / "config.toml"
    config.write_text(f'[sandbox]\nshell = "{shell}"\n')
    alice = room.alice = room.house.host("--config", config)
    bob = room.join("bob")
    room.granted(*SIMPLE, "--code-model", "coder")
    server.models.append("coder")
    server.script(plan(HELLO, "touch prose"))
    alice.say("/type touch half typed ")
    alice.wait_screen("half typed")
    assert finish(alice, "make a hello.py and run it")["state"] == "done"
    bob.wait("task", agent="oracle", harness="simple", state="started")
    bob.wait("chat", text=plan(HELLO, "touch prose"))
    bob.wait_screen(lambda rows: any(row.endswith("hello, world!x") for row in rows))
    assert [path.name for path in room.work.iterdir()] == ["hello.py"]
    assert (room.work / "hello.py").read_text().splitlines() == HELLO.splitlines()[1:-2]
    assert server.chats[0].model == "coder"
    steps = [text for text in room.notices() if text.startswith(("oracle r", "oracle got"))]
    assert steps == ["oracle reads the first lines of the folder's files"]


def test_a_plan_acts_as_a_script_and_leaves_the_shell_alive(room, server):
    room.granted(*SIMPLE)
    server.script(
        plan("set -e\ntouch one\nfalse\ntouch never"),
        "I give up.",
        plan("mkdir sub # it's new\ncd sub"),
        plan('cat > two <<PLAN\nx\nPLAN\necho "a!!b" > two; exit 1'),
    )
    for state in ("failed", "done", "failed"):
        assert finish(room.alice, "go")["state"] == state
    assert sorted(path.name for path in room.work.iterdir()) == ["one", "sub"]
    assert (room.work / "sub/two").read_text() == "a!!b\n"


def test_what_is_no_fit_plan_is_not_typed(room, server):
    room.granted(*SIMPLE)
    for reply, cause in [
        ("touch prose", "nothing was typed"),
        (plan("\n".join(f"touch f{n}" for n in range(21))), "20"),
        (plan(f"echo {'x' * 8200} > big"), "8192"),
        (plan("touch a\x1b[201~b"), "control"),
        ("```sh\ntouch open", "nothing was typed"),
        (Reply(plan("touch cut"), truncated=True), "cut off"),
    ]:
        server.script(reply)
        ended = finish(room.alice, "go")
        assert ended["state"] == "failed"
        assert cause in ended["text"].replace(",", "")
    assert not list(room.work.iterdir())


def test_a_destructive_plan_waits_for_its_asker_or_the_owner(room, server):
    alice, bob, carol = room.alice, room.join("bob"), room.join("carol")
    room.granted(*SIMPLE)
    alice.grant(bob)
    alice.grant(carol)
    server.reply = plan("rm -rf build")
    for confirmer in (bob, alice):
        (room.work / "build").mkdir()
        marks = {member: member.mark() for member in (alice, bob, carol)}
        bob.say("/ai !clean up")
        for member, mark in marks.items():
            member.wait("confirm", after=mark, agent="oracle", commands="rm -rf build")
        assert "only whoever gave the task" in carol.refused("/ai confirm")
        assert (room.work / "build").exists()
        confirmer.ask("/ai confirm", "task", state="done")
        assert not (room.work / "build").exists()
        assert "nothing waits" in confirmer.refused("/ai confirm")
        for member, mark in marks.items():
            member.wait("task", after=mark, state="done")


def test_a_confirmation_must_name_the_commands_and_lapses(room, server):
    config = room.house.home / "config.toml"
    config.write_text("[agent]\nconfirm_timeout = 2\n")
    alice = room.alice = room.house.host("--config", config)
    agent = room.granted(*SIMPLE)
    (room.work / "build").mkdir()
    server.reply = plan("rm -rf build")
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: peer.name in roster)
        alice.ask(f"/grant {peer.name}", "notice", text=has("may now"))
        peer.send(alice.id, "task_request", {"op": "start", "agent": agent.id}, b"clean up")
        held = peer.wait("task", lambda heard: heard.fields["op"] == "held").fields
        peer.send(alice.id, "task_request", {**held, "op": "confirm", "hash": "0" * 64})
        alice.wait("task", state="stopped", text=has("nobody confirmed"))
        peer.send(alice.id, "task_request", {**held, "op": "confirm"})
        wait_until(lambda: len(peer.seen("refusal")) == 2, "two refusals")
    assert (room.work / "build").exists()


def test_hand_made_task_frames_work_only_with_the_right(room, server):
    alice = room.alice
    agent = room.granted(*SIMPLE)
    with Peer(alice.invite, agent=True) as peer:
        order = {"op": "start", "task": "1" * 32, "asker": alice.id, "agent": agent.id, "run": True}
        peer.send(agent.id, "task_order", order, b"forged")
        peer.send(alice.id, "task_request", order, b"forged")
        peer.send(alice.id, "task_action", {"op": "propose"}, b"forged")
        peer.chat("/ai !forged")
        peer.settle(alice, agent)
        assert b"needs drive" in peer.wait("refusal").data

        alice.ask(f"/grant {peer.name}", "notice", text=has("may now"))
        peer.send(alice.id, "task_action", {"op": "propose"}, b"granted")
        start = peer.wait("task_order")
        assert start.data == b"granted"
        task = {"task": start.fields["task"]}
        step = {**task, "op": "step", "kind": "run"}
        peer.send(alice.id, "task_action", {**task, "op": "begin", "harness": "own"})
        peer.send(alice.id, "task_action", {**step, "task": "2" * 32}, b"touch other")
        peer.send(alice.id, "task_action", step, b"touch within")
        peer.wait("task_order", lambda heard: heard.fields["op"] == "result")
        peer.send(alice.id, "task_action", {**task, "op": "end", "succeeded": True})
        peer.send(alice.id, "task_action", step, b"touch late")
        peer.settle(alice)
    server.script(plan("true"))
    alice.ask("/ai oracle !a real one", "task", agent="oracle", state="done")
    assert [path.name for path in room.work.iterdir()] == ["within"]
    assert len(server.chats) == 1


def test_a_prompt_that_acts_holds_only_lines_of_those_who_may_task(room, server):
    alice, bob = room.alice, room.join("bob")
    agent = room.granted(*SIMPLE)
    bob.chat("widgets: MALICE from bob")
    alice.chat("widgets are blue")
    server.script("MALICE repeated", plan("true", "First report."), plan("true"), plan("true"))
    bob.ask("/ai repeat it", "chat", text="MALICE repeated")
    finish(alice, "make widgets")
    finish(alice, "again")
    assert all("MALICE" not in chat.prompt for chat in server.chats[1:])
    assert "widgets are blue" in server.chats[2].prompt
    assert "First report." in server.chats[2].prompt

    alice.say(f"/grant {agent.name} open")
    bob.wait("notice", text=has("anyone"))
    assert finish(bob, "mine now")["state"] == "done"
    assert "MALICE from bob" in server.chats[3].prompt


@pytest.mark.parametrize(
    ("harness", "stop"),
    [
        ("simple", "/ai cancel"),
        ("simple", "/panic"),
        ("native", "/ai cancel"),
        ("native", "/revoke oracle"),
        ("native", None),
    ],
)
def test_stopping_kills_all_that_a_task_started(room, server, harness, stop):
    alice = room.alice
    agent = room.granted("--harness", harness)
    alice.say(r"/type sleep 600 & echo $! > own\n")
    own = pids_in(room.work / "own", 1)
    # With a `!`, a plan is typed in another form.
    typed = plan(SLEEPERS + ("!x" if stop == "/panic" else ""))
    server.script(typed if harness == "simple" else Call("run", {"command": SLEEPERS}))
    alice.ask("/ai !sleep", "task", state="started")
    pids = pids_in(room.work / "pids", 2)
    alice.say(stop) if stop else agent.kill()
    alice.wait("task", state="stopped" if stop else "failed")
    wait_dead(pids)
    alice.wait_screen(lambda rows: [row for row in rows if row][-1] == "$")
    alice.say(r"/type echo $((6 * 7))\n")
    alice.wait_screen(lambda rows: "42" in rows)
    assert not list(room.work.glob("after*"))
    assert is_alive(own[0])


@pytest.mark.parametrize("harness", ["native", "simple"])
def test_panic_finds_what_a_task_started_before_it_killed_its_parent(room, server, harness):
    alice = room.alice
    room.granted("--harness", harness)
    escape = "setsid sh -c 'echo $$ > pids; exec sleep 600' &\n"
    escape += "until [ -s pids ]; do sleep .1; done; echo $PPID >> pids; kill -9 $PPID"
    server.script(
        plan(escape) if harness == "simple" else Call("run", {"command": escape}), "Done."
    )
    alice.ask("/ai !escape", "confirm")
    alice.say("/ai confirm")
    sleeper, parent = pids_in(room.work / "pids", 2)
    wait_dead([parent])
    assert is_alive(sleeper)
    alice.say("/panic")
    wait_dead([sleeper])


def test_what_a_finished_task_left_running_ends_with_the_grant(room, server):
    room.granted("--harness", "native")
    server.script(Call("run", {"command": "sleep 600 & echo $! > pids"}), "Started.")
    assert finish(room.alice, "serve")["state"] == "done"
    pids = pids_in(room.work / "pids", 1)
    assert is_alive(pids[0])
    room.alice.say("/panic")
    wait_dead(pids)


def test_a_task_ends_at_its_time_limit(room, server):
    room.granted(*SIMPLE, "--task-timeout", "1")
    hold = Hold()
    server.script(Reply("thinking", hold))
    assert "time limit of 1 s" in finish(room.alice, "go")["text"]


def test_tasks_wait_in_a_bounded_queue_while_questions_are_answered(room, server):
    alice, hold = room.alice, Hold()
    room.granted(*SIMPLE)
    server.script(Reply(hold, plan("echo 0 >> order")), "an answer")
    server.reply = lambda request: plan(f"echo {request.prompt[-1]} >> order")
    alice.say("/ai !task 0")
    hold.wait_reached()
    for number in range(1, 9):
        alice.ask(f"/ai !task {number}", "notice", text=has(f"at place {number}"))
    assert "8 tasks waiting" in alice.refused("/ai !task 9")
    alice.ask("/ai still there?", "chat", text="an answer")
    hold.release()
    wait_until(lambda: len(alice.seen("task", state=ENDED)) == 9, "nine tasks")
    assert (room.work / "order").read_text().split() == list("012345678")


def test_a_plan_is_never_typed_into_a_running_program(room, server):
    alice = room.alice
    room.granted(*SIMPLE)
    alice.say(r"/type echo $((6 * 7)); cat > swallowed\n")
    wait_until((room.work / "swallowed").exists)
    server.script(plan("touch made"))
    alice.ask("/ai !go", "chat", text=has("touch made"))
    alice.say(r"/type mine\n\x04")
    alice.wait("task", state="done")
    assert (room.work / "swallowed").read_text() == "mine\n"
    assert (room.work / "made").exists()


def test_a_task_ends_with_its_sandbox_and_the_agent_works_in_the_next(room, server):
    alice = room.alice
    agent = room.granted("--harness", "native")
    server.script(Call("run", {"command": SLEEPERS}), Call("run", {"command": "touch next"}))
    alice.say("/ai !sleep")
    pids = pids_in(room.work / "pids", 2)
    alice.ask("/ai !queued", "notice", text=has("at place 1"))
    alice.ask("/sbx stop", "task", state="stopped", text=has("sandbox has ended"))
    wait_dead(pids)
    agent.wait("sandbox", state="stopped")
    alice.summon()
    alice.grant(agent)
    assert finish(alice, "go")["state"] == "done"
    assert sorted(path.name for path in room.work.iterdir()) == ["next", "pids"]


def test_a_lost_relay_ends_the_task_and_the_next_one_runs(room, server):
    relay = room.house.relay("--no-tls")
    alice = room.alice = room.house.host("--relay", relay.url)
    agent = room.granted("--harness", "native")
    server.script(Call("run", {"command": SLEEPERS}))
    alice.say("/ai !sleep")
    pids = pids_in(room.work / "pids", 2)
    relay.kill()
    with held_port(relay.port):
        alice.wait("task", state="failed", text=has("connection"))
        wait_dead(pids)
        room.house.relay("--no-tls", listen=f"127.0.0.1:{relay.port}")
    for member in (alice, agent):
        member.wait("connection", state="up")
    agent.chat("back")
    alice.wait("chat", text="back")
    assert finish(alice, "go")["state"] == "done"
