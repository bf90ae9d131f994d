"""Who may spend an agent's key, how much, and the account of it."""

import pytest

from agent.kit import answer, finish, plan
from standins.model_server import PROVIDERS, Call, Hold, Reply
from support import sealed
from support.peer import Peer
from support.processes import has, wait_until

NATIVE = ("--harness", "native")
GROWING = Call("run", {"command": "echo x >> count; wc -l count"})


def refusal(member, line):
    return member.ask(line, "error")["text"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_calls_are_counted_for_their_asker_and_end_at_the_limit(room, server, provider):
    alice, bob = room.alice, room.join("bob")
    agent = room.granted(*NATIVE, "--max-calls", "3", provider=provider)
    assert answer(bob, "/ai hello") == "ok"
    server.reply = GROWING
    assert "limit of 3 calls" in finish(alice, "count")["text"]
    assert "limit of 3 calls" in refusal(bob, "/ai again")
    assert len(server.chats) == 3
    lines = answer(bob, "/ai usage").splitlines()
    assert lines[:3] == [
        "Spent so far: 3 calls, 54 tokens; the limit is 3 calls",
        "  bob: 1 call, 18 tokens",
        "  alice: 2 calls, 36 tokens",
    ]
    assert lines[3].startswith("  task 1, from alice (2 calls, 36 tokens): count: it has spent")
    agent.wait("notice", text=lines[3].strip())


def test_tokens_are_limited_for_each_task_and_in_all(room, server):
    room.granted(*NATIVE, "--task-tokens", "30", "--max-tokens", "50")
    server.reply = GROWING
    assert "30 tokens for one task" in finish(room.alice, "go")["text"]
    assert "limit of 50 tokens" in finish(room.alice, "go")["text"]
    assert len(server.chats) == 3


def test_it_works_in_a_guests_sandbox_only_when_told(room, server):
    alice, bob = room.alice, room.join("bob")
    bob.summon()
    agent = room.agent("--harness", "simple")
    bob.grant(agent)
    bob.ask("/ai !go", "notice", text=has("/ai oracle serve bob"))
    agent.wait("notice", text=has("task 1, from bob (0 calls"))
    assert "only my owner" in refusal(bob, "/ai serve bob")
    assert not server.chats
    assert "their sandbox" in answer(alice, "/ai serve bob")
    server.script(plan("true"))
    assert finish(bob, "go")["state"] == "done"


def test_whoever_starts_it_is_its_owner(house, room, server):
    alice, carol = room.alice, room.join("carol")
    bob = house.join(alice, "bob", env={"OLLAMA_HOST": server.url()})
    bob.ask("/ai start", "notice", text=has("oracle is in"))
    for member in (alice, carol):
        member.wait_roster(lambda roster: "oracle" in roster)
    carol.summon()
    carol.ask("/grant oracle", "notice", text=has("oracle may now"))
    carol.ask("/ai !go", "notice", text=has("/ai oracle serve carol"))
    assert "only my owner" in refusal(alice, "/ai serve carol")
    bob.ask("/ai private", "chat", text=has("only those"))
    assert "make it forget" in refusal(carol, "/ai new")
    assert not server.chats


def test_it_keeps_the_time_itself_and_shows_a_task_that_nobody_typed(room, server):
    alice, hold = room.alice, Hold()
    agent = room.agent(*NATIVE, "--serve", "all", "--task-timeout", "2")
    server.script(Reply("thinking", hold))
    with Peer(alice.invite) as peer:
        grants = [{"member": agent.id, "drive": True}]
        status = {"sandbox": "3" * 32, "state": "ready", "engine": "local", "grants": grants}
        peer.post(sealed.STATE, "status", status)
        agent.wait("sandbox", state="ready")
        order = {"op": "start", "task": "1" * 32, "asker": alice.id, "agent": agent.id, "run": True}
        peer.send(agent.id, "task_order", order, b"unseen")
        alice.wait("notice", text=has(f"takes a task from {peer.name}: unseen"))
        agent.wait("notice", text=has("unseen: it reached the time limit of 2 s"))


def test_a_task_sent_without_its_chat_line_is_still_its_askers(room, server):
    alice = room.alice
    agent = room.granted(*NATIVE, "--query-acl", "private")
    alice.ask("/grant oracle open", "notice", text=has("oracle"))
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: peer.name in roster)
        peer.send(alice.id, "task_request", {"op": "start", "agent": agent.id}, b"unseen")
        agent.wait("notice", text=has(f"{peer.name} (0 calls, 0 tokens): unseen: its owner has"))
    assert not server.chats


def test_a_guest_cannot_order_in_the_name_of_someone_who_once_asked(room, server):
    alice = room.alice
    agent = room.agent(*NATIVE, "--serve", "all", "--query-acl", "private")
    answer(alice, "/ai !tidy up")
    with Peer(alice.invite) as peer:
        grants = [{"member": agent.id, "drive": True}]
        status = {"sandbox": "3" * 32, "state": "ready", "engine": "local", "grants": grants}
        peer.post(sealed.STATE, "status", status)
        agent.wait("sandbox", state="ready")
        orders = [(b"tidy", peer.name), (b"tidy up", "alice"), (b"tidy up", peer.name)]
        for number, (text, charged) in enumerate(orders, 1):
            order = {"op": "start", "task": f"{number}" * 32, "asker": alice.id, "agent": agent.id}
            peer.send(agent.id, "task_order", order, text)
            agent.wait("notice", text=has(f"task {number}, from {charged}:"))


def test_its_owner_chooses_who_may_ask(room, server):
    alice, bob, carol = room.alice, room.join("bob"), room.join("carol")
    room.granted(*NATIVE, "--owner", "bob", "--query-acl", "private", "--allow", "dave, carol")
    assert answer(carol, "/ai hello") == "ok"
    assert "not allowed" in refusal(alice, "/ai hello")
    alice.ask("/ai !go", "notice", text=has("not allowed"))
    assert "only my owner" in refusal(alice, "/ai allow alice")
    bob.ask("/ai grant carol", "chat", text=has("carol may now choose"))
    assert "only my owner" in refusal(carol, "/ai grant alice")
    carol.ask("/ai oracle allow alice", "chat", text="alice may ask me")
    alice.ask("/ai allow me to ask", "chat", text="ok")
    bob.ask("/ai public", "chat", text=has("anyone"))
    hold = Hold()
    server.script(Reply("thinking", hold))
    alice.say("/ai !go")
    hold.wait_reached()
    bob.ask("/ai reject alice", "task", state="failed", text=has("not allowed"))
    assert "not allowed" in refusal(alice, "/ai hello")
    assert len(server.chats) == 3


def test_in_ask_mode_requests_wait_for_the_owner(room, server):
    alice, bob = room.alice, room.join("bob")
    room.granted("--harness", "simple", "--ask-mode")
    alice.grant(bob)
    for number, line in enumerate(["/ai one", "/ai two", "/ai !three"], 1):
        bob.ask(line, "notice", text=has(f"approve {number}"))
    assert "only my owner" in refusal(bob, "/ai approve 1")
    assert not server.chats
    server.script("the answer", plan("touch made"))
    alice.ask("/ai deny 1", "chat", text=has("denied"))
    assert "no request" in refusal(alice, "/ai approve 1")
    alice.ask("/ai approve 2", "chat", text="the answer")
    alice.ask("/ai approve 3", "task", state="done")
    assert (room.work / "made").exists()


@pytest.mark.parametrize("kicked", [False, True])
def test_questions_end_with_their_asker(room, server, kicked):
    alice, bob, hold = room.alice, room.join("bob"), Hold()
    agent = room.agent()
    server.script(Reply("thinking", hold))
    for number in range(4):
        bob.say(f"/ai question {number}")
    hold.wait_reached()
    agent.wait("chat", text="/ai question 3")
    alice.say("/kick bob") if kicked else bob.say("/quit")
    hold.wait_abandoned()
    wait_until(lambda: len(agent.seen("roster")[-1]["members"]) == 2, "bob to be gone")
    assert answer(alice, "/ai mine") == "ok"
    assert len(server.chats) == 2
