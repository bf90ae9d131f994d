"""models.toml, flags and the environment; and which address gets which key. No request leaves."""

import pytest

from model.kit import KEY

PROFILES = """\
# Profiles.
[local]
provider = "ollama"
model = "qwen2.5:3b"
host = "box"

[groq]
provider = "openai"
base_url = "https://api.groq.com/openai/v1"
model = "llama-3.3"
api_key_env = "MY_KEY"
system = \"\"\"
Be terse.
Sé breve.\"\"\"
context_window = 12
harness = "simple"
note = "a key of someone else's is ignored"

[lan]
provider = "openai"
base_url = "http://box:8080/v1"
"""
KEYS = {
    name: f"{name}-value"
    for name in ("MY_KEY", "OPENAI_API_KEY", "GROQ_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY")
}


@pytest.fixture
def models_file(house):
    path = house.home / ".config/hh/models.toml"
    path.parent.mkdir(parents=True)
    path.write_text(PROFILES)
    return path


def resolve(tool, env=KEYS, **order):
    outcome = tool("resolve", env=env, **order)
    assert outcome.err == "ok", outcome.why
    return outcome.one("profile")


@pytest.mark.parametrize(
    "saved",
    [
        PROFILES.encode(),
        PROFILES.replace("\n", "\r\n").encode("utf-8-sig"),
        PROFILES.replace("\n", "\r\n").encode("utf-16"),
        PROFILES.replace('"openai"', '"OpenAI"').replace("base_url", "Base-URL").encode(),
    ],
    ids=["clean", "bom-crlf", "utf-16", "other-case"],
)
def test_a_profile_reads_the_same_however_it_was_saved(tool, models_file, saved):
    models_file.write_bytes(saved)
    found = resolve(tool, profile="groq")
    assert found["description"] == (
        "llama-3.3 (openai) at https://api.groq.com/openai/v1 with the key in MY_KEY, "
        f"from profile groq in {models_file}"
    )
    assert found["system"] == "Be terse.\nSé breve."
    assert (found["context_window"], found["harness"]) == (12, "simple")


def test_flags_come_before_the_profile_and_that_before_the_environment(tool, models_file):
    found = resolve(tool, profile="local", model="other", env={"OLLAMA_HOST": "elsewhere"})
    assert found["description"].startswith("other (ollama) at http://box:11434,")


def test_a_word_is_a_profile_or_else_a_model(tool, models_file):
    assert resolve(tool, word="local")["model"] == "qwen2.5:3b"
    assert resolve(tool, word="gpt-oss:20b")["description"].startswith("gpt-oss:20b (ollama)")
    assert resolve(tool, word="claude-x")["key"] == KEYS["ANTHROPIC_API_KEY"]


def test_files_are_sought_in_order(tool, house, models_file):
    assert not resolve(tool, profile="local")["from_working_folder"]
    (house.work / "models.toml").write_text(PROFILES.replace("qwen2.5:3b", "here"))
    here = resolve(tool, profile="local")
    assert here["model"] == "here" and here["from_working_folder"]
    named = resolve(tool, profile="local", env={"HH_MODELS_FILE": str(models_file)})
    assert named["model"] == "qwen2.5:3b"


@pytest.mark.parametrize(
    ("order", "variable"),
    [
        ({"provider": "openai"}, "OPENAI_API_KEY"),
        ({"base_url": "https://api.groq.com/openai/v1/"}, "GROQ_API_KEY"),
        ({"base_url": "https://ollama.com"}, "OLLAMA_API_KEY"),
        ({"base_url": "http://localhost:8080/v1"}, "OPENAI_API_KEY"),
        ({"base_url": "https://box/v1", "api_key_env": "MY_KEY"}, "MY_KEY"),
        ({"base_url": "https://box/v1"}, None),
        ({"base_url": "http://api.openai.com/v1"}, None),
        ({"base_url": "https://api.openai.com.example/v1"}, None),
        ({"base_url": "https://api.openai.com@box/v1"}, None),
        ({"base_url": "https://box", "provider": "anthropic"}, None),
        ({"provider": "ollama"}, None),
        ({"profile": "lan"}, None),
        ({"profile": "local"}, None),
        ({"profile": "groq", "base_url": "https://box/v1"}, None),
    ],
)
def test_a_key_goes_only_to_its_own_endpoint(tool, models_file, order, variable):
    assert resolve(tool, **order)["key"] == KEYS.get(variable)


def test_the_embedder_does_not_get_the_chat_key(tool, models_file):
    found = resolve(tool, profile="groq", embed_host="https://box/v1")
    assert (found["embedder"], found["embedder_key"]) == ("https://box/v1", None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[p]\nmodel = "m"', ":1: profile p names no provider"),
        ('[p]\nprovider = "gemini"', ":2: "),
        ('[p]\nprovider = "openai"\nbase_ulr = "https://box/v1"', "base_url"),
        ('[p]\nprovider = "ollama"\nhost = "ftp://box"', "not an HTTP address"),
        (f'[p]\nprovider = "openai"\napi_key = "{KEY}"', ":3: keys are not read from this file"),
        (f'[p]\nprovider = "openai"\napi_key_env = "{KEY}"', "never the key"),
        (f'[p]\nprovider = "openai"\napi_key_env = {KEY}', ":3: "),
        ('[p]\nprovider = "anthropic"', "ANTHROPIC_API_KEY is not set"),
        ('[q]\nprovider = "ollama"', "has no profile p; it has: q"),
    ],
)
def test_a_mistake_is_named(tool, models_file, text, said):
    models_file.write_text(text)
    why = tool("resolve", profile="p").why
    assert said in why and KEY not in why


def test_a_key_cannot_add_a_header(tool):
    outcome = tool("resolve", provider="openai", env={"OPENAI_API_KEY": f"{KEY}\r\nX: y"})
    assert outcome.err == "denied" and KEY not in outcome.why
    assert resolve(tool, provider="openai", env={"OPENAI_API_KEY": f"{KEY}\r\n"})["key"] == KEY
