"""A task ends with its owner or a kicked party to it, and outlives any other move of the room."""

import signal

import pytest

from agent.kit import ENDED, install_program, pids_in, plan, wait_dead
from standins.model_server import Call, Hold, Reply
from support.processes import has
from support.proxy import Proxy

WAYS = {
    "quit": lambda owner: owner.say("/quit"),
    "end of input": lambda owner: owner.popen.stdin.close(),
    "SIGHUP": lambda owner: owner.signal(signal.SIGHUP),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_task_ends_with_its_owner(room, server, way):
    bob = room.join("bob")
    room.granted("--harness", "native")
    server.script(Call("run", {"command": "echo $$ >pids; exec sleep 600"}))
    room.alice.say("/ai !sleep")
    pids = pids_in(room.work / "pids", 1)
    WAYS[way](room.alice)
    assert room.alice.wait_exit() == 0
    bob.wait("task", state="stopped")
    wait_dead(pids)


def move(room, line, *members):
    marks = {member: member.mark() for member in (room.alice, *members)}
    room.alice.say(line)
    for member, mark in marks.items():
        member.wait("ready", after=mark)


@pytest.mark.parametrize(
    ("harness", "owner"), [("native", "alice"), ("simple", "bob"), ("goose", "bob")]
)
def test_a_task_outlives_moves_while_it_thinks_waits_and_runs(room, server, harness, owner):
    alice, bob, _ = room.alice, room.join("bob"), room.join("carol")
    owner, asker = (alice, bob) if owner == "alice" else (bob, alice)
    (room.work / "old").mkdir()
    install_program(room)
    owner.summon()
    owner.grant(asker)
    agent = room.agent("--harness", harness, "--owner", owner.name)
    owner.wait_roster(lambda roster: "oracle" in roster)
    owner.grant(agent)
    asker.wait_roster(lambda roster: roster["oracle"]["driver"])
    command = "rm -r old; echo $$ >>pids; until [ -e go ]; do sleep .1; done"
    hold = Hold()
    reply = {"native": Call("run", {"command": command}), "simple": plan(command), "goose": "ok"}
    server.script(Reply(hold, reply[harness]))
    asker.say(f"/ai !assert chat(more=dict(options={{}})) == 200; run({command!r})")
    hold.wait_reached()
    move(room, "/kick carol", bob)
    hold.release()
    asker.wait("confirm")
    move(room, "/lock", bob)
    asker.say("/ai confirm")
    pids = pids_in(room.work / "pids", 1)
    move(room, "/unlock", bob)
    alice.say("/invite new")
    alice.say("/lock")
    (room.work / "go").touch()
    for member in (alice, bob):
        assert member.wait("task", state=ENDED)["state"] == "done"
    assert pids_in(room.work / "pids", 1) == pids


@pytest.fixture
def far():
    with Proxy(delay=0.05) as proxy:
        yield proxy


@pytest.mark.parametrize("kicked", ["bob", "oracle"])
def test_a_task_ends_when_its_asker_or_its_agent_is_kicked(room, server, far, kicked):
    bob = room.join("bob")
    carol = room.house.member("join", far.carry(room.alice.invite), "--name", "carol")
    carol.wait("ready")
    room.granted("--harness", "native")
    room.alice.say("/grant oracle open")
    bob.wait("notice", text=has("anyone"))
    server.script(Call("run", {"command": "echo $$ >pids; exec sleep 600"}))
    bob.say("/ai !sleep")
    pids = pids_in(room.work / "pids", 1)
    # The move waits for carol's answer, and the end of the task does not.
    carol.signal(signal.SIGSTOP)
    mark = room.alice.mark()
    room.alice.say(f"/kick {kicked}")
    wait_dead(pids)
    assert room.alice.wait("task", state=ENDED)["state"] == "stopped"
    assert not room.alice.seen("ready", after=mark)
    carol.signal(signal.SIGCONT)
    # She reaches the new room after the owner, and is still told.
    carol.wait("task", state="stopped")
