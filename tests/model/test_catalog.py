"""Lists of models, discovery and embeddings."""

import pytest

from model.kit import KEY, at
from standins.model_server import Failure, bag_of_words


def test_a_chat_model_is_suggested(tool, server, provider):
    server.models = ["nomic-embed-text", "chat\033[2J", "other"]
    listed = tool("list", **at(server, provider)).one("models")
    assert listed["names"] == ["nomic-embed-text", "chat␛[2J", "other"]
    assert listed["suggested"] == "chat␛[2J"


def test_only_ollama_is_asked_about_tools(tool, server, provider):
    server.tools = False
    expected = "unsupported" if provider == "ollama" else "ok"
    assert tool("check", **at(server, provider)).err == expected


def test_a_local_ollama_comes_before_a_key(tool, server):
    env = {"OLLAMA_HOST": server.url(), "OPENAI_BASE_URL": server.url("openai")}
    found = tool("discover", env=env | {"OPENAI_API_KEY": KEY}).one("profile")
    assert found["description"] == f"stand-in (ollama) at {server.url()}"
    assert found["key"] is None


@pytest.mark.parametrize("service", ["openai", "anthropic"])
def test_without_ollama_a_key_is_used(tool, server, service):
    server.key = KEY
    env = {f"{service.upper()}_BASE_URL": server.url(service), f"{service.upper()}_API_KEY": KEY}
    assert tool("chat", env=env).streamed == "ok"
    assert server.chats[0].provider == service


def test_with_nothing_it_says_how_to_get_a_model(tool, server):
    why = tool("discover").why
    assert "ollama pull" in why and "ANTHROPIC_API_KEY" in why
    server.models = []
    assert "ollama pull" in tool("discover", env={"OLLAMA_HOST": server.url()}).why


def test_verifying_knows_a_model_by_its_short_name(tool, server):
    server.models = ["llama3:latest", "qwen:7b"]
    assert tool("discover", **at(server, "ollama", model="llama3", verify=True)).err == "ok"
    absent = tool("discover", **at(server, "ollama", model="qwen", verify=True))
    assert absent.err == "missing" and "ollama pull qwen" in absent.why


@pytest.mark.parametrize("service", ["ollama", "openai"])
def test_vectors_come_in_the_order_of_the_texts(tool, server, service):
    texts = ["one", "two two", ""]
    outcome = tool("embed", **at(server, service, texts=texts, embed_model="nomic-embed-text"))
    assert outcome.vectors == [bag_of_words(text) for text in texts]
    assert server.requests[0].provider == service


@pytest.mark.parametrize("rows", [[[1.0], [1.0, 2.0]], [[], []], [[1.0], ["x"]], [[1.0], [1e99]]])
def test_bad_vectors_are_refused(tool, server, rows):
    server.embed = lambda text: rows[int(text)]
    assert tool("embed", **at(server, "ollama", texts=["0", "1"])).err == "malformed"


def test_a_text_that_is_too_long_has_its_start_embedded(tool, server):
    def embed(text):
        if len(text) > 300:
            raise Failure(500, "input is too large to process")
        return [len(text)]

    server.embed = embed
    short, long = tool("embed", **at(server, "ollama", texts=["short", "é" * 30000])).vectors
    assert short == [5] and 100 < long[0] <= 300
