"""Against real Ollama and llama.cpp servers."""

import json
import math

import pytest

pytestmark = [pytest.mark.real, pytest.mark.timeout(1200), pytest.mark.xdist_group("real-model")]

FRANCE = "What is the capital of France? Answer in one sentence."


@pytest.fixture(params=["ollama", "llama_cpp"])
def real(request):
    return request.getfixturevalue(request.param)


def at(real, **more):
    where = {"provider": real.provider, "base_url": real.url, "model": real.model}
    return where | {"num_predict": 48, "num_thread": 1} | more


def cosine(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def test_a_reply_streams(tool, real):
    outcome = tool("chat", **at(real, task=FRANCE))
    assert outcome.err == "ok", outcome.why
    assert "Paris" in outcome.streamed
    assert len(outcome.all("text")) > 1
    assert outcome.one("reply")["text"] == outcome.streamed
    assert outcome.one("reply")["finish"] == "finished"


def test_a_reply_that_hits_its_limit_says_so(tool, real):
    outcome = tool("chat", **at(real, task="Count from 1 to 100.", num_predict=5))
    assert outcome.one("reply")["finish"] == "truncated"


def test_a_tool_is_called_and_its_result_accepted(tool, real):
    history = [
        {"user": "Run the shell command: pwd"},
        {"assistant": '<tool_call>{"name": "run", "arguments": {"command": "pwd"}}</tool_call>'},
    ]
    task = "Run the shell command: ls"
    outcome = tool("chat", **at(real, history=history, task=task, tools=True, rounds=2))
    assert outcome.err == "ok", outcome.why
    first, _after_the_result = outcome.all("reply")
    assert [(name, json.loads(text)) for name, text in first["calls"]] == [
        ("run", {"command": "ls"})
    ]


def test_embeddings_put_like_with_like(tool, real):
    texts = ["the database password", "credentials for postgres", "a walk on the beach", ""]
    embedder = {"embed_host": real.embed_url, "embed_model": real.embed_model}
    outcome = tool("embed", **at(real, texts=texts, **embedder))
    question, near, far, _ = outcome.vectors
    assert len(question) == 384
    assert cosine(question, near) > 0.35 > cosine(question, far)


def test_a_text_longer_than_the_embedder_takes_is_embedded(tool, real):
    embedder = {"embed_host": real.embed_url, "embed_model": real.embed_model}
    outcome = tool("embed", **at(real, texts=["short", "a 1 b 2 c 3 " * 400], **embedder))
    assert len(outcome.vectors) == 2, outcome.why


def test_the_chat_model_is_discovered(tool, real):
    outcome = tool("discover", provider=real.provider, base_url=real.url)
    assert outcome.one("profile")["model"].startswith(real.model)


def test_the_gateway_passes_a_stream_on(tool, real):
    messages = [{"role": "user", "content": FRANCE}]
    body = json.dumps({"model": "other", "messages": messages, "stream": True, "max_tokens": 4})
    outcome = tool("gateway", **at(real, method="POST", path="/v1/chat/completions", body=body))
    assert outcome.one("head")["status"] == 200
    assert outcome.body.endswith(b"data: [DONE]\n\n")


def test_ollama_says_what_is_missing(tool, ollama):
    assert "ollama pull absent" in tool("chat", **at(ollama, model="absent")).why
    assert tool("check", **at(ollama)).err == "ok"
    assert tool("check", **at(ollama, model=ollama.embed_model)).err == "unsupported"


def test_llama_cpp_is_asked_again_with_less_after_an_overflow(tool, llama_cpp):
    history = [{"user": "1 2 3 4 5 6 7 8 9 " * 1000}, {"assistant": "Noted."}]
    outcome = tool("chat", **at(llama_cpp, history=history, task=FRANCE))
    assert "Paris" in outcome.streamed, outcome.why


def test_llama_cpp_without_embeddings_says_so(tool, llama_cpp):
    outcome = tool("embed", **at(llama_cpp, texts=["a"], embed_model="any"))
    assert outcome.err == "unsupported", outcome.why
