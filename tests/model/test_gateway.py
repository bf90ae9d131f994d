"""What a sandboxed program can and cannot get through the gateway."""

import json

import pytest

from model.kit import KEY, at, keyed
from standins.model_server import Break, Failure, Hold, Reply

CHAT_PATHS = {"ollama": "/api/chat", "openai": "/v1/chat/completions", "anthropic": "/v1/messages"}
CHAT = {"stream": True, "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}


def chat(tool, server, provider, body=CHAT, **more):
    call = {"method": "POST", "path": CHAT_PATHS[provider] + "?x=1", "body": json.dumps(body)}
    return tool("gateway", **at(server, provider, **keyed(), **call, **more))


def test_a_chat_gets_the_key_and_the_agents_model(tool, server, provider):
    server.key, server.bytewise = KEY, True
    server.script(f"Привет {KEY}")
    outcome = chat(tool, server, provider, CHAT | {"model": "dear", "MODEL": "dear", "models": []})
    assert (outcome.err, outcome.one("head")["status"]) == ("ok", 200)
    assert "Привет [hidden]" in outcome.body.decode()
    assert server.chats[0].path == CHAT_PATHS[provider]
    assert server.chats[0].body == CHAT | {"model": "stand-in"}


def test_models_can_be_listed(tool, server, provider):
    outcome = tool("gateway", **at(server, provider, method="GET", path="/v1/models"))
    assert json.loads(outcome.body)["data"][0]["id"] == "stand-in"


@pytest.mark.parametrize(
    ("service", "method", "path"),
    [
        ("ollama", "POST", "/api/pull"),
        ("ollama", "DELETE", "/api/tags"),
        ("ollama", "POST", "/api/chat/../delete"),
        ("ollama", "POST", "/api/%63hat"),
        ("openai", "GET", "/v1/files"),
        ("openai", "GET", "/v1/chat/completions"),
        ("openai", "POST", "/v1/messages"),
        ("anthropic", "POST", "/v1/messages/batches"),
        ("anthropic", "GET", "{server}/v1/models"),
    ],
)
def test_nothing_else_is_passed_on(tool, server, service, method, path):
    call = {"method": method, "path": path.format(server=server.url()), "body": "{}"}
    assert tool("gateway", **at(server, service, **call)).err == "denied"
    assert not server.requests


def test_the_providers_own_tools_are_not_passed_on(tool, server):
    own = {"name": "run", "description": "runs", "input_schema": {"type": "object"}}
    hosted = [{"type": "web_search_20250305", "name": "web_search"}, {"urlContext": {}}]
    chat(tool, server, "anthropic", CHAT | {"tools": [*hosted, own], "mcp_servers": [{}]})
    assert chat(tool, server, "anthropic", CHAT | {"tools": hosted}).err == "denied"
    assert [sent.body for sent in server.chats] == [CHAT | {"model": "stand-in", "tools": [own]}]


def test_only_the_fields_of_a_plain_chat_are_passed_on(tool, server):
    dear = {"service_tier": "priority", "background": True, "n_predict": -1, "api_base": "other"}
    search = [{"type": "web_search"}]
    chat(tool, server, "openai", CHAT | dear | {"Tools": search, "tool\u017f": search, "seed": 1})
    disguised = {"type": "function", "TYPE": "web_search"}
    assert chat(tool, server, "openai", CHAT | {"tools": [disguised]}).err == "denied"
    assert [sent.body for sent in server.chats] == [CHAT | {"model": "stand-in", "seed": 1}]


def test_the_provider_is_not_sent_to_fetch_anything(tool, server):
    def verdict(part):
        return chat(tool, server, "openai", {"messages": [{"role": "user", "content": [part]}]}).err

    address = server.url()
    assert verdict({"type": "image_url", "image_url": {"url": address}}) == "denied"
    assert verdict({"type": "input_file", "file_url": address}) == "denied"
    assert verdict({"type": "document", "source": {"type": "file", "file_id": "f"}}) == "denied"
    assert not server.requests
    assert verdict({"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}) == "ok"
    assert verdict({"type": "tool_use", "input": {"url": address}}) == "ok"


def test_a_body_must_be_an_object(tool, server):
    assert chat(tool, server, "openai", ["model"]).err == "malformed"
    assert not server.requests


def test_an_error_is_passed_on_once_and_without_the_key(tool, server):
    server.script(Failure(429, f"slow down, {KEY[:16]}", headers={"Retry-After": "0"}))
    outcome = chat(tool, server, "openai", pause_ms=1)
    assert outcome.one("head")["status"] == 429
    assert json.loads(outcome.body)["error"]["message"] == "slow down, [hidden]"
    assert len(server.chats) == 1


def test_a_cut_is_not_taken_for_the_end(tool, server):
    server.script(Reply("start", Break()))
    outcome = chat(tool, server, "openai")
    assert b"start" in outcome.body and outcome.err == "offline"


def test_pausing_loses_nothing(tool, server):
    pieces = [f"{n:05}" * 400 for n in range(150)]
    server.script(Reply(*pieces))
    outcome = chat(tool, server, "ollama", pause_ms=1)
    lines = [json.loads(line) for line in outcome.body.splitlines()]
    assert [line["message"]["content"] for line in lines] == [*pieces, ""]
    assert [event["event"] for event in outcome.events[1:-1:2]] == ["resumed"] * (
        len(outcome.all("body")) + 1
    )


def test_cancelling_hangs_up(tool, server):
    hold = Hold()
    server.script(Reply("start", hold))
    assert not chat(tool, server, "ollama", free_at="body").all("done")
    hold.wait_abandoned()
