"""`goose run` and the gateway, with a stand-in for a Goose that has no ACP."""

import json
import socket
import sys
from pathlib import Path

import pytest

from agent.kit import finish, pids_in, wait_dead
from standins.model_server import Call, Failure
from support.processes import has, wait_until

KEY = "sk-never-in-the-sandbox"
STANDIN = Path(__file__).parents[1] / "standins/goose.py"


def install(room):
    goose = room.house.home / ".local/bin/goose"
    goose.parent.mkdir(parents=True, exist_ok=True)
    goose.write_text(f"#!{sys.executable} -IS\n{STANDIN.read_text()}")
    goose.chmod(0o755)
    return goose


@pytest.fixture
def start(room, server):
    server.key = KEY
    flags = ("--api-key-env", "KEY")
    return lambda *more: room.granted(*flags, *more, provider="openai", env={"KEY": KEY})


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_goose_is_the_default_and_reaches_only_the_chat_through_the_gateway(room, server, start):
    alice = room.alice
    install(room)
    start("--num-ctx", "100000")
    server.script("x" * 300_000 + "the end")
    task = (
        "-1; status, text = chat('é' * 500_000); print(status, 'the end' in text, '$(touch x)');"
        "print(call('GET', '/v1/models')[0], call('POST', '/v1/embeddings', {'input': 'x'})[0])"
    )
    ended = finish(alice, task)
    assert (ended["state"], ended["harness"]) == ("done", "goose")
    alice.wait("chat", text="200 True $(touch x)\n200 403")
    assert any("no sandbox" in text and "gate" in text for text in room.notices())

    record = (room.work / "goose.json").read_text()
    argv, env = json.loads(record).values()
    assert argv[:6] == ["run", f"--text={task}", "--no-session", "-q", "--max-turns", "100"]
    assert KEY not in record + "".join(alice.lines)
    (request,) = server.chats
    assert (request.model, request.prompt.count("é")) == ("stand-in", 500_000)
    wait_until(lambda: not is_open(int(env["OPENAI_HOST"].rpartition(":")[2])), "a closed port")
    wait_until(lambda: not Path(env["GOOSE_PATH_ROOT"]).exists(), "Goose's folder to go")


def test_limits_and_failures_are_said(room, server, start):
    alice = room.alice
    install(room)
    start("--max-output", "1001", "--max-turns", "3")
    assert finish(alice, "print('日本語' * 9999)")["state"] == "done"
    said = alice.wait("chat", text=has("limit of 1001 bytes"))["text"]
    assert len(said.encode()) < 1100
    assert "\ufffd" not in said
    limit = "print('I have reached the maximum number of actions')"
    assert "limit of 3 turns" in finish(alice, limit)["text"]
    assert "status 4" in finish(alice, "sys.exit(4)")["text"]
    server.script(Failure(401, f"wrong key {KEY}"))
    assert "wrong key [hidden]" in finish(alice, "print(chat())")["text"]
    assert KEY not in "".join(alice.lines)


def test_its_output_streams_and_cancelling_kills_its_children(room, start):
    alice = room.alice
    install(room)
    start()
    task = "print('so far'); os.system('setsid sleep 600 & echo $! $$ > pids; exec sleep 600')"
    alice.ask(f"/ai !{task}", "preview", text=has("so far"))
    pids = pids_in(room.work / "pids", 2)
    alice.ask("/ai cancel", "task", state="stopped")
    wait_dead(pids)
    alice.wait("chat", text="so far")


def test_goose_is_looked_for_again_after_a_miss(room, server, start):
    start()
    assert finish(room.alice, "pass")["harness"] == "native"
    goose = install(room)
    assert finish(room.alice, "pass")["harness"] == "goose"
    goose.unlink()
    server.script(Call("run", {"command": "touch made"}))
    assert finish(room.alice, "pass")["harness"] == "native"
    assert (room.work / "made").exists()
