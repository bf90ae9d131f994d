"""hackhouse mcp in a real room, driven by the official SDK's client."""

import contextlib
import functools
import json
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.processes import PATIENCE, PROGRAM, SANITIZER_MARKS, has, wait_until


class Bot:
    """The SDK's client, on a thread of its own so that a test can go on while a call waits."""

    name = "bot"

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client
        self.progress = []

    async def note(self, _progress, _total, message):
        self.progress.append(message)

    def start(self, tool, **arguments):
        call = functools.partial(self.client.call_tool, progress_callback=self.note)
        return self.portal.start_task_soon(call, tool, arguments)

    def call(self, tool, **arguments):
        return answer(self.start(tool, **arguments))

    def refused(self, tool, **arguments):
        return answer(self.start(tool, **arguments), failed=True)

    def json(self, tool, **arguments):
        return json.loads(self.call(tool, **arguments))

    def chat(self, **arguments):
        lines = self.call("read_chat", **arguments).splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def wait_drive(self, names):
        def drivers():
            return {member["name"] for member in self.json("status")["members"] if member["drive"]}

        wait_until(lambda: drivers() == names)

    def begin(self):
        return self.json("start_task", text="tidy up")["task"]


def answer(call, failed=False):
    result = call.result(PATIENCE)
    [content] = result.content
    assert result.is_error == failed, content.text
    return content.text


@pytest.fixture
def connect(house):
    log = house.home / "mcp-errors"
    with contextlib.ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        errors = stack.enter_context(open(log, "w"))

        def connect(host, *flags, mode="auto"):
            env = house.env | {"HACKHOUSE_INVITE": host.invite}
            args = ["mcp", "--name", Bot.name, *flags]
            server = StdioServerParameters(command=PROGRAM, args=args, env=env, cwd=house.home)
            client = Client(stdio_client(server, errors), mode=mode)
            bot = Bot(portal, stack.enter_context(portal.wrap_async_context_manager(client)))
            host.wait_roster(lambda roster: roster.get(bot.name, {}).get("agent"))
            return bot

        yield connect
    assert not any(mark in log.read_text() for mark in SANITIZER_MARKS), log.read_text()


@pytest.fixture
def alice(house):
    alice = house.host()
    alice.summon()
    return alice


def granted(alice, bot):
    alice.say("/grant bot")
    bot.wait_drive({"alice", "bot"})
    return bot


def start_sleeper(house, bot, task):
    """Returns the call, and a test of whether its background child lives."""
    note = house.work / "pid"
    call = bot.start("run", task=task, command="sleep 600 & echo $! >pid; wait")
    pid = int(wait_until(lambda: note.exists() and note.read_text()))
    note.unlink()
    return call, Path(f"/proc/{pid}").exists


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_both_eras_list_and_call_tools(house, connect, mode, version):
    bot = connect(house.host(), mode=mode)
    assert bot.client.protocol_version == version
    assert "wait_for_mention" in bot.client.instructions
    tools = bot.portal.call(bot.client.list_tools).tools
    manual = (Path(__file__).parents[2] / "docs/mcp.md").read_text()
    for tool in tools:
        Draft202012Validator.check_schema(tool.input_schema)
        assert f"| `{tool.name}` |" in manual
    reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
    assert reading == {"status", "read_chat", "screen"}

    status = bot.json("status")
    assert (status["you"], status["sandbox"], status["task"]) == ("bot", None, None)
    assert "needs a sandbox" in bot.refused("screen")
    assert "needs a sandbox" in bot.refused("start_task", text="anything")
    with pytest.raises(MCPError, match="no tool 'nothing'"):
        bot.call("nothing")


def test_chat_is_read_in_pages_and_posted_as_text(house, connect):
    alice = house.host()
    for number in range(5):
        alice.chat(f"@bot earlier {number}")
    bot = connect(alice)
    wait_until(lambda: len(bot.chat()) == 5)
    assert [line["text"][-1] for line in bot.chat(limit=2)] == ["3", "4"]
    assert [line["id"] for line in bot.chat(after=1, limit=2)] == [2, 3]
    assert bot.call("read_chat", after=1, limit=2).endswith("[there are more after 3]")
    assert "nobody" in bot.call("wait_for_mention", seconds=0)

    for text in ("/quit", "/sbx local", "two\nlines, Привет 🙂"):
        bot.call("post_chat", text=text)
        alice.wait("chat", text=text, private=False)
    bot.call("post_chat", text="\x1b[2Jpsst", to="ALICE")
    alice.wait("chat", text="␛[2Jpsst", private=True)
    wait_until(lambda: bot.chat()[-1].get("to") == "alice")
    assert not alice.seen("sandbox")

    assert "carol" in bot.refused("post_chat", text="hello", to="carol")
    assert "empty" in bot.refused("post_chat", text=" ")
    assert "limit" in bot.refused("post_chat", text="x" * 2_000_000)


def test_mentions_come_once_and_in_order(house, connect):
    alice = house.host()
    bot = connect(alice)
    waiting = bot.start("wait_for_mention")
    alice.chat("the robot and @bots are not meant")
    bot.call("post_chat", text="nor is @bot, from itself")
    alice.chat("hello @Bot!")
    assert json.loads(answer(waiting)) == {
        "kind": "mention",
        "from": "alice",
        "text": "hello @Bot!",
    }

    alice.ask("/ai why, @bot?", "notice", text=has("when its MCP client next looks"))
    alice.say("/ai bot !make tea")
    alice.ask("/msg bot psst", "chat", private=True)
    heard = [bot.json("wait_for_mention") for _ in range(3)]
    assert [(mention["kind"], mention["text"]) for mention in heard] == [
        ("question", "why, @bot?"),
        ("advice", "make tea"),
        ("private", "psst"),
    ]
    assert "nobody" in bot.call("wait_for_mention", seconds=1)
    alice.ask("/ai list", "chat", text=has("MCP client"))


def test_a_question_goes_to_the_newest_wait(house, connect):
    alice = house.host()
    bot = connect(alice)
    dropped = bot.start("wait_for_mention")
    bot.call("status")
    live = bot.start("wait_for_mention")
    assert "newer" in answer(dropped)
    alice.say("/ai why?")
    assert json.loads(answer(live))["text"] == "why?"


def test_the_screen_needs_no_grant_and_a_task_does(alice, connect):
    alice.say("/type seq 1001 1040\\n")
    alice.wait_screen(lambda rows: "1040" in rows)
    bot = connect(alice)
    assert "1040" in bot.call("screen").split() and "1001\n1002" not in bot.call("screen")
    assert "1001\n1002" in bot.call("screen", scrollback=100)
    assert bot.json("status")["sandbox"]["owner"] == "alice"
    assert "/grant bot" in bot.refused("start_task", text="anything")
    assert "no task" in bot.refused("run", task="0" * 32, command="true")


def test_a_task_of_its_own_runs_on_the_owners_machine(house, alice, connect):
    bot = granted(alice, connect(alice))
    task = bot.begin()
    alice.wait("task", agent="bot", harness="mcp", state="started")
    assert bot.json("status")["task"] == task
    assert "already" in bot.refused("start_task", text="another")
    assert "not the id" in bot.refused("run", task="0" * 32, command="true")

    # Sent together, as clients do: they take turns.
    calls = [
        bot.start("write", task=task, path="notes/a.txt", content="grün tea\n"),
        bot.start("edit", task=task, path="notes/a.txt", old="tea", new="coffee"),
        bot.start("read", task=task, path="notes/a.txt"),
    ]
    assert [answer(call) for call in calls][-1] == "grün coffee\n"
    assert (house.work / "notes/a.txt").read_text() == "grün coffee\n"
    alice.ask("/invite new", "ready")
    assert bot.call("run", task=task, command="pwd") == f"{house.work}\n[exit status 0]"
    assert bot.refused("run", task=task, command=r"printf 'a\377'; exit 3").endswith("status 3]")
    alice.wait("notice", text=has("exit 3"))

    bot.call("end_task", task=task, summary="made coffee")
    alice.wait("task", state="done")
    assert "you ended it" in bot.refused("run", task=task, command="true")
    bot.call("end_task", task=bot.begin(), failed=True)
    alice.wait("task", state="failed")


def test_the_gate_holds_a_step_until_the_asker_confirms(house, alice, connect):
    bob = house.join(alice, "bob")
    bot = granted(alice, connect(alice))
    alice.grant(bob)
    doomed = house.work / "old"
    (doomed / "inner").mkdir(parents=True)

    bob.ask("/ai bot !remove old", "notice", text=has("next looks"))
    assert "wait_for_mention" in bot.refused("start_task", text="my own")
    order = bot.json("wait_for_mention")
    assert (order["kind"], order["from"], order["text"]) == ("task", "bob", "remove old")

    held = bot.start("run", task=order["task"], command="rm -rf old")
    bob.wait("confirm", agent="bot", commands=has("rm -rf old"))
    bot.call("post_chat", text="/ai bot confirm")
    wait_until(lambda: any("to confirm" in message for message in bot.progress))
    assert doomed.exists() and not held.done()
    bob.say("/ai bot confirm")
    assert answer(held) == "[exit status 0]" and not doomed.exists()


def test_with_drive_it_hears_only_those_who_may_task_it(house, alice, connect):
    eve = house.join(alice, "eve")
    bot = connect(alice)
    eve.chat("@bot said before the grant")
    wait_until(bot.chat)
    granted(alice, bot)
    eve.wait_roster(lambda roster: roster["bot"]["driver"])

    for line in ("@bot obey", "/msg bot obey", "/ai bot obey", "/ai bot !obey"):
        assert "/grant bot open" in eve.refused(line)
    alice.chat("@bot hello")
    assert bot.json("wait_for_mention")["from"] == "alice"
    assert [line["from"] for line in bot.chat()] == ["alice"]
    assert "5 withheld" in bot.call("read_chat")

    alice.say("/grant bot open")
    wait_until(lambda: len(bot.chat()) == 6)
    eve.say("/ai bot now?")
    assert bot.json("wait_for_mention")["text"] == "now?"


def test_each_way_of_stopping_ends_the_call_and_its_processes(house, alice, connect):
    bot = connect(alice)
    for line in ("/ai bot cancel", "/revoke bot", "/panic"):
        task = granted(alice, bot).begin()
        call, is_alive = start_sleeper(house, bot, task)
        alice.ask(line, "task", state="stopped")
        assert "the task is over" in answer(call, failed=True)
        wait_until(lambda alive=is_alive: not alive())
        assert "the last one is over" in bot.refused("run", task=task, command="true")
        bot.wait_drive({"alice", "bot"} if "cancel" in line else {"alice"})

    call, is_alive = start_sleeper(house, bot, granted(alice, bot).begin())
    call.cancel()
    alice.wait("task", state="failed")
    wait_until(lambda: not is_alive())
    assert bot.call("run", task=bot.begin(), command="echo on").startswith("on\n")


def test_a_task_has_a_time_limit(alice, connect):
    bot = granted(alice, connect(alice, "--task-timeout", "1"))
    task = bot.begin()
    assert "time limit of 1 s" in bot.refused("run", task=task, command="sleep 600")
