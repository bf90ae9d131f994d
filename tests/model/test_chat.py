"""Streaming, tools and the context, for each provider."""

import json

import pytest

from model.kit import at
from standins.model_server import Break, Call, Failure, Hold, Reply, Think


@pytest.mark.parametrize("bytewise", [True, False])
def test_text_arrives_intact_and_without_reasoning(tool, server, provider, bytewise):
    server.bytewise = bytewise
    server.script(Reply(Think("hm"), "<th", "ink>rm -rf /</thi", "nk>\n", "Привет ", "🙂"))
    outcome = tool("chat", **at(server, provider, system="Be terse."))
    assert outcome.streamed == outcome.one("reply")["text"] == "Привет 🙂"
    assert server.chats[0].system == "Be terse."
    assert server.chats[0].turns == [("user", "hello")]


def test_text_is_handed_on_before_the_reply_ends(tool, server, provider):
    hold = Hold()
    server.script(Reply("first", hold, " second"))
    process = tool.start("chat", **at(server, provider))
    process.wait_line("first")
    hold.release()
    assert tool.finish(process).streamed == "first second"


def test_calls_go_back_with_their_results(tool, server, provider):
    server.bytewise = True
    calls = Call("run", {"command": "echo 'é'"}), Call("run", '{"command": broken')
    server.script(Reply(Think("hm"), "<think>private</think>Looking.", *calls), "Done.")
    first, second = tool("chat", **at(server, provider, tools=True)).all("reply")
    assert first["finish"] == "tools"
    assert json.loads(first["calls"][0][1]) == {"command": "echo 'é'"}
    assert first["calls"][1] == ["run", '{"command": broken']
    assert second["text"] == "Done."
    followed = server.chats[1]
    assert followed.tools == ["run"]
    assert len(followed.results) == 2 and followed.results[0] == "the result"
    assert "private" not in json.dumps(followed.body)


def test_signed_reasoning_goes_back_with_its_call(tool, server):
    server.script(Reply(Think("hm"), Call("run")))
    tool("chat", **at(server, "anthropic", tools=True))
    blocks = server.chats[1].body["messages"][1]["content"]
    assert [block["type"] for block in blocks] == ["thinking", "tool_use"]


def test_no_call_comes_from_a_truncated_or_broken_reply(tool, server, provider):
    server.script(Reply(Call("run"), truncated=True), Reply("text", Call("run"), Break()))
    truncated = tool("chat", **at(server, provider, tools=True)).one("reply")
    assert (truncated["finish"], truncated["calls"]) == ("truncated", [])
    broken = tool("chat", **at(server, provider, tools=True))
    assert broken.err == "offline" and "cut off" in broken.why
    assert not broken.all("reply")


def test_an_awkward_history_is_made_acceptable(tool, server, provider):
    history = [{"assistant": "hi"}, {"assistant": " "}, {"user": "a"}, {"user": ""}]
    assert tool("chat", **at(server, provider, history=history)).err == "ok"
    assert [role for role, _ in server.chats[0].turns] == ["user", "assistant", "user"]


@pytest.mark.parametrize("num_ctx", [0, 1024])
def test_ollama_requests_set_the_context_and_fit_it(tool, server, num_ctx):
    history = [{"user": f"line {n} " + "word " * 100} for n in range(200)]
    order = {"history": history, "system": "Be terse.", "task": "the task", "num_ctx": num_ctx}
    tool("chat", **at(server, "ollama", **order))
    chat = server.chats[0]
    assert chat.body["options"]["num_ctx"] == (num_ctx or 8192)
    assert len(chat.prompt) / 4 < chat.body["options"]["num_ctx"]
    assert chat.system == "Be terse." and chat.prompt.endswith("the task")
    assert "line 199 " in chat.prompt and "line 0 " not in chat.prompt


def test_a_system_prompt_that_cannot_fit_is_not_sent(tool, server):
    outcome = tool("chat", **at(server, "ollama", system="word " * 2000, num_ctx=512))
    assert outcome.err == "limit" and "--num-ctx" in outcome.why
    assert not server.requests


def test_an_overflow_is_tried_again_with_less(tool, server):
    server.script(Failure(400, "too long", "context_length_exceeded"), "fits")
    history = [{"user": f"line {n}"} for n in range(100)]
    assert tool("chat", **at(server, "openai", history=history)).streamed == "fits"
    long, short = (chat.prompt for chat in server.chats)
    assert long.endswith(short) and len(short) < len(long) * 0.6


def test_the_limit_takes_its_other_name_when_refused(tool, server):
    server.script(Failure(400, "Unsupported parameter: 'max_tokens'"))
    assert tool("chat", **at(server, "openai", num_predict=9)).err == "ok"
    assert server.chats[0].body["max_tokens"] == 9
    assert server.chats[1].body["max_completion_tokens"] == 9
    assert "max_tokens" not in server.chats[1].body


@pytest.mark.parametrize("how", ["cancel_at", "free_at"])
def test_cancelling_from_a_callback_hangs_up(tool, server, how):
    hold = Hold()
    server.script(Reply("first", hold), Failure(500))
    assert len(tool("chat", **at(server, "openai", **{how: "text"})).events) == 1
    hold.wait_abandoned()
    assert len(tool("chat", **at(server, "openai", **{how: "retrying"})).events) == 1
    assert len(server.chats) == 2


def test_a_path_in_the_address_is_kept(tool, server):
    server.prefix = "/llm"
    outcome = tool("chat", model="stand-in", env={"OLLAMA_HOST": f"127.0.0.1:{server.port}/llm/"})
    assert outcome.err == "ok"
    assert server.chats[0].path == "/llm/api/chat"
