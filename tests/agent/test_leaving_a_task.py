"""A task is not waited for: whichever way its owner leaves, it ends, and the room is told."""

import signal

import pytest

from agent.kit import pids_in, wait_dead
from standins.model_server import Call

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


def test_a_task_that_a_kick_ends_says_so(room, server):
    bob, _ = room.join("bob"), room.join("carol")
    room.granted("--harness", "native")
    server.script(Call("run", {"command": "echo $$ >pids; exec sleep 600"}))
    room.alice.say("/ai !sleep")
    pids = pids_in(room.work / "pids", 1)
    room.alice.say("/kick carol")
    for member in (room.alice, bob):
        assert "the room has moved" in member.wait("task", state="failed")["text"]
    wait_dead(pids)
