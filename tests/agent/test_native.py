"""The native harness, with a model that calls tools well and one that does not."""

import re

import pytest

from agent.kit import finish, plan, wait_for_sleepers
from standins.model_server import PROVIDERS, Call, Reply
from support.processes import has

NATIVE = ("--harness", "native")


def run(command, **more):
    return Call("run", {"command": command, **more})


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_tool_works_and_each_step_is_shown(room, server, provider):
    alice = room.alice
    agent = room.granted(*NATIVE, provider=provider)
    alice.say(r"/type echo $((6 * 7))\n")
    agent.wait_screen(lambda rows: "42" in rows)
    path = "-new dir/$(touch x).txt"
    server.script(
        Call("write", {"path": path, "content": "one\r\ntwo\r\n"}),
        Reply(
            Call("edit", {"path": path, "old": "one\ntwo", "new": "one\n2"}),
            Call("read", {"path": path}),
        ),
        run(r"printf '\033[31mred\033[0m\n' >&2; exit 3"),
        Call("screen"),
        "All done.",
    )
    ended = finish(alice, "do it")
    assert (ended["state"], ended["harness"]) == ("done", "native")
    assert (room.work / path).read_bytes() == b"one\r\n2\r\n"
    assert len(list(room.work.iterdir())) == 1
    results = server.chats[-1].results
    assert results[2:4] == ["one\n2\n", "red\n[exit status 3]"]
    assert "\n42\n" in results[4]
    assert "oracle got exit status 3" in room.notices()
    assert any(text.startswith("oracle runs: printf") for text in room.notices())
    alice.wait("chat", text="All done.")


def test_commands_and_writes_pass_the_gate(room, server):
    alice = room.alice
    room.granted(*NATIVE)
    (room.work / "build").mkdir()
    before = (room.house.home / ".bashrc").read_text()
    server.script(run("rm -rf build"), Call("write", {"path": "~/.bashrc", "content": "x"}))
    alice.ask("/ai !clean", "confirm", commands="rm -rf build")
    assert (room.work / "build").exists()
    alice.ask("/ai confirm", "confirm", commands=has("~/.bashrc"))
    assert not (room.work / "build").exists()
    alice.ask("/ai cancel", "task", state="stopped")
    assert (room.house.home / ".bashrc").read_text() == before


def test_a_small_models_mistakes_are_mended_or_explained(room, server):
    room.granted(*NATIVE, provider="openai")
    (room.work / "twice").write_text("a a")
    server.script(
        '<tool_call>{"name": "bash", "arguments": {"cmd": "echo 1"}}</tool_call>',
        Call("run", "{'command': 'echo 2',"),
        Call("run", '{"command": "touch cut'),
        "<tool_call>run it</tool_call>",
        Call("launch", {}),
        Call("write", {"path": "x"}),
        Call("edit", {"path": "twice", "old": "a", "new": "b"}),
        Call("read", {"path": "missing"}),
        run("echo slow; sleep 600", seconds=1),
        run("yes 日本語 | head -c 3000000; echo end"),
        "Done.",
    )
    assert finish(room.alice, "go")["state"] == "done"
    expected = ["1\n[exit", "2\n[exit", "not a JSON", "no such tool", '"content"', "more than once"]
    expected += ["No such file", "killed after 1 s", "bytes left out"]
    results = server.chats[-1].results
    assert [part in text for part, text in zip(expected, results, strict=True)] == [True] * 9
    assert "could not be read" in server.chats[-1].prompt
    assert len(results[-1].encode()) < 16500
    assert results[-1].endswith("end\n[exit status 0]")
    assert "\ufffd" not in results[-1]
    assert [path.name for path in room.work.iterdir()] == ["twice"]


def test_a_model_that_goes_round_in_circles_is_stopped(room, server):
    room.granted(*NATIVE, "--max-turns", "6")
    server.reply = run("echo x >> same")
    assert "kept repeating" in finish(room.alice, "go")["text"]
    assert (room.work / "same").read_text() == "x\nx\n"
    server.reply = run("echo x >> count; wc -l count")
    assert "limit of 6 turns" in finish(room.alice, "go")["text"]
    assert (room.work / "count").read_text() == "x\n" * 6


def test_without_goose_it_says_so_once_and_uses_its_own_tools(room, server):
    room.granted()
    server.script(run("touch one"), "Done.", plan("touch two"))
    assert finish(room.alice, "go")["harness"] == "native"
    # A model that answers with a plan in place of a call has it typed.
    assert finish(room.alice, "go")["harness"] == "simple"
    assert sorted(path.name for path in room.work.iterdir()) == ["one", "two"]
    assert sum("Goose is not installed" in text for text in room.alice.chats()) == 1


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_without_tools_it_says_so_and_types_a_plan(room, server, provider):
    server.tools = False
    room.granted(provider=provider)
    server.reply = plan("touch made")
    ended = finish(room.alice, "go")
    assert (ended["state"], ended["harness"]) == ("done", "simple")
    room.alice.wait("chat", text=has("cannot call tools"))
    assert (room.work / "made").exists()


def test_in_a_container_commands_run_as_the_asker_and_die_on_revoking(room, server, engine_for):
    site = engine_for("podman")
    alice = room.alice = site.host(room.house)
    alice.summon(site.summon)
    bob = room.join("bob")
    room.granted(*NATIVE)
    alice.grant(bob)
    server.script(run("id -un; pwd; echo one > shared"), run("setsid sleep 601 & sleep 601"))
    bob.say("/ai !go")
    wait_for_sleepers(alice, 2)
    assert re.fullmatch(r"bob-\w+\n/home/house\n\[exit status 0]", server.chats[1].results[0])
    alice.ask("/revoke bob", "task", state="stopped")
    wait_for_sleepers(alice, 0)
    server.script(plan('echo "two!!" >> shared\nxargs < shared'))
    assert finish(alice, "add to it")["harness"] == "simple"
    alice.wait_screen("one two!!")
