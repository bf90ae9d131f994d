"""The real Goose in real sandboxes, and real model servers with small real models."""

import pytest

from agent.kit import ENDED, Room, wait_for_sleepers
from standins.model_server import Break, Call, Failure, Reply
from support.processes import has, wait_until

pytestmark = [pytest.mark.real, pytest.mark.timeout(1200), pytest.mark.xdist_group("real-model")]

KEY = "sk-never-in-the-sandbox"
SLOW = 600


def finish(member, task):
    return member.ask(f"/ai !{task}", "task", state=ENDED, patience=SLOW)


def shell(command):
    return Call("shell", {"command": command})


@pytest.fixture
def with_goose(house, server, engine_for):
    def start(engine, provider, *flags):
        site = engine_for(engine)
        site.add_goose()
        site.configure(provision=None if engine == "podman" else "none")
        server.key = KEY
        room = Room(house, server)
        room.alice = site.host(house)
        room.alice.ask(site.summon, "sandbox", state="ready", patience=SLOW)
        room.granted("--api-key-env", "KEY", *flags, provider=provider, env={"KEY": KEY})
        return room.alice

    return start


@pytest.mark.parametrize(
    ("engine", "provider"),
    [("local", "openai"), ("bwrap", "anthropic"), ("podman", "openai")],
)
def test_goose_works_through_the_gateway_and_never_has_the_key(
    with_goose, server, engine, provider
):
    alice = with_goose(engine, provider)
    alice.chat("the answer goes in a file")
    server.script(shell("echo $((6 * 7)) > answer; env"), "I wrote it.")
    ended = finish(alice, "--version is not a flag here")
    assert (ended["state"], ended["harness"]) == ("done", "goose"), "\n".join(alice.lines)
    alice.wait("chat", text=has("I wrote it."))
    assert "--version is not a flag here" in server.chats[0].prompt
    assert "the answer goes in a file" in server.chats[0].prompt
    assert "GOOSE_MODE" in server.chats[1].results[0]
    assert KEY not in server.chats[1].prompt + "".join(alice.lines)
    alice.say(r"/type cat answer\n")
    alice.wait_screen(lambda rows: "42" in rows)


def test_goose_is_stopped_by_its_limits_and_by_the_owner(with_goose, server):
    alice = with_goose("bwrap", "openai", "--max-turns", "2")
    server.script(Failure(401, "wrong key"))
    assert "wrong key" in finish(alice, "fail")["text"]
    server.reply = lambda request: shell(f"echo {len(request.results)}")
    assert "limit of 2 turns" in finish(alice, "go on for ever")["text"]

    server.script(shell("setsid sleep 601 & sleep 601"))
    alice.say("/ai !sleep")
    wait_for_sleepers(alice, 2)
    alice.ask("/panic", "task", state="stopped")
    wait_for_sleepers(alice, 0)


def test_goose_waits_when_told_and_a_flawed_reply_fails_its_task(with_goose, server):
    alice = with_goose("bwrap", "anthropic", "--num-predict", "32000")
    server.script(Failure(429, headers={"Retry-After": "2"}), "At last.")
    assert finish(alice, "wait")["state"] == "done"
    assert [chat.body["max_tokens"] for chat in server.chats] == [32000, 32000]
    server.reply = Reply("a", truncated=True)
    assert "cut off" in finish(alice, "say much")["text"]
    server.reply = Reply("a", Break("Overloaded"))
    assert "Overloaded" in finish(alice, "try")["text"]


@pytest.fixture(params=["ollama", "llama_cpp"])
def real(request):
    return request.getfixturevalue(request.param)


def small_agent(house, alice, real, *flags):
    limits = ("--num-ctx", "4096", "--num-predict", "100", "--num-thread", "1")
    agent = house.member("agent", alice.invite, *real.flags(), *limits, *flags)
    alice.wait_roster(lambda roster: "oracle" in roster)
    return agent


def test_a_real_model_streams_an_answer(house, real):
    alice = house.host()
    small_agent(house, alice, real)
    alice.say("/ai What is the capital of France?")
    assert "Paris" in alice.wait("chat", patience=SLOW, **{"from": "oracle"})["text"]
    assert alice.seen("preview", text=bool)


def test_a_real_embedder_recalls_a_line_that_shares_no_word(house, server, real):
    alice = house.host()
    others = ["lunch is at noon", "the compiler warns about shadowing", "I like green tea"]
    for line in ("my puppy is called Biscuit", *others):
        alice.chat(line)
    embedder = ("--embed-host", real.embed_url, "--embed-model", real.embed_model)
    flags = (*server.flags(real.provider), *embedder, "--context-window", "0", "--rag-top-k", "50")
    house.member("agent", alice.invite, *flags)
    alice.wait_roster(lambda roster: "oracle" in roster)

    def recalled():
        alice.ask("/ai What is the dog's name?", "chat", **{"from": "oracle"})
        return "Biscuit" in server.chats[-1].prompt

    wait_until(recalled, "the line to be recalled", 120)
    assert not any(line in server.chats[-1].prompt for line in others)


def test_the_real_goose_talks_to_a_real_model(house, engine_for, real):
    site = engine_for("bwrap")
    site.add_goose()
    alice = site.host(house)
    alice.summon(site.summon)
    alice.grant(small_agent(house, alice, real, "--max-turns", "2", "--task-timeout", str(SLOW)))
    ended = finish(alice, "What is the capital of France? Answer in one sentence, with no tool.")
    assert (ended["state"], ended["harness"]) == ("done", "goose"), "\n".join(alice.lines)
    alice.wait("chat", text=has("Paris"))
