"""Servers that are almost what they claim to be."""

import json

import pytest

from model.kit import at
from model.test_gateway import CHAT, chat
from standins.model_server import Call, Failure, Hold, Reply, Think

RUN = Call("run", {"command": "ls"})
NO_REASONING = Failure(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


def block_types(request):
    return [block["type"] for block in request.body["messages"][-2]["content"]]


def test_thinking_goes_back_in_its_place(tool, server):
    server.script(*[Reply(Think("a"), RUN, Think("b"), " And: ", RUN), "done"] * 2)
    tool("chat", **at(server, "anthropic", tools=True))
    assert block_types(server.chats[1]) == ["thinking", "tool_use", "thinking", "text", "tool_use"]
    assert server.chats[1].turns[-2][1].strip("\n") == " And: "
    tool("chat", **at(server, "ollama", tools=True))
    assert server.chats[3].body["messages"][1]["thinking"] == "ab"


def test_thinking_is_left_out_once_the_conversation_is_trimmed_or_refused(tool, server):
    history = [{"user": "old " * 500}, {"assistant": "older"}]
    server.script(Reply(Think("a"), "new " * 500, RUN), "done")
    tool("chat", **at(server, "anthropic", tools=True, history=history, num_ctx=1300))
    assert ["old old" in request.prompt for request in server.chats] == [True, False]
    assert block_types(server.chats[1]) == ["text", "tool_use"]
    server.script(Reply(Think("a"), RUN), Failure(400, "is bound to a different conversation"))
    assert tool("chat", **at(server, "anthropic", tools=True)).err == "ok"
    assert block_types(server.chats[4]) == ["tool_use"]


def test_reasoning_is_switched_off_where_tools_need_that(tool, server):
    server.script(NO_REASONING, RUN, "done", NO_REASONING, "through the gateway")
    assert tool("chat", **at(server, "openai", tools=True)).streamed == "done"
    assert chat(tool, server, "openai").one("head")["status"] == 200
    efforts = [request.body.get("reasoning_effort") for request in server.chats]
    assert efforts == [None, "none", "none", None, "none"]


@pytest.mark.parametrize(
    "said", ["invalid message content type: <nil>", "'content' field must be a string or an array"]
)
def test_a_server_that_refuses_null_beside_a_call_is_sent_text(tool, server, said):
    server.script(RUN, Failure(400, said), "done")
    assert tool("chat", **at(server, "openai", tools=True)).streamed == "done"
    assert [chat.body["messages"][-2]["content"] for chat in server.chats[1:]] == [None, ""]


def test_a_server_that_knows_no_stream_options_is_sent_none(tool, server):
    detail = [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]
    server.script(Failure(422, body=json.dumps({"message": {"detail": detail}})))
    assert tool("chat", **at(server, "openai")).streamed == "ok"
    assert ["stream_options" in request.body for request in server.chats] == [True, False]


@pytest.mark.parametrize(
    "said",
    [
        "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)",
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "Please reduce the length of the messages or completion.",
    ],
)
def test_an_overflow_is_known_in_other_words(tool, server, said):
    server.script(Failure(400, said))
    assert tool("chat", **at(server, "openai", task="word " * 2000)).streamed == "ok"
    assert len(server.chats[1].prompt) < len(server.chats[0].prompt)


@pytest.mark.parametrize("beat", [b": wait\n\n", b'data: {"choices":[{"delta":{}}]}\n\n'])
def test_keep_alives_do_not_outlast_the_time_out(tool, server, beat):
    server.script(Reply(*[beat, Hold(seconds=0.1)] * 300))
    assert "timed out" in tool("chat", **at(server, "openai", timeout=1)).why


def test_the_default_model_is_chosen_by_the_lists_own_fields(tool, server):
    server.details = {
        "voice": {"output_modalities": ["speech"]},
        "retired": {"active": False},
        "painter": {"architecture": {"output_modalities": ["image"]}},
        "reader": {"capabilities": {"completion_chat": False}},
        "tiny": {"context_window": 4096},
        "fit": {"context_window": 131072, "output_modalities": ["text"]},
    }
    for suggested in ("fit", "tiny"):
        server.models = list(server.details)
        assert tool("list", **at(server, "openai")).one("models")["suggested"] == suggested
        del server.details[suggested]


@pytest.mark.parametrize(
    ("name", "err", "chats"),
    [("gemini", "ok", 0), ("a/b:nitro", "ok", 0), ("deployed", "ok", 1), ("absent", "missing", 1)],
)
def test_a_model_is_found_under_the_name_that_works(tool, server, name, err, chats):
    server.models, server.unlisted = ["models/gemini", "a/b"], ["deployed"]
    assert tool("discover", **at(server, "openai", model=name, verify=True)).err == err
    assert len(server.chats) == chats


def test_the_gateway_asks_for_one_answer_of_the_chosen_length(tool, server, provider):
    chat(tool, server, provider, CHAT | {"n": 128}, num_predict=32000)
    body = server.chats[0].body
    assert "n" not in body
    assert (body["options"]["num_predict"] if provider == "ollama" else body["max_tokens"]) == 32000
