"""Real Ollama and llama.cpp servers with small real models, for tests marked `real`.

    from model.real_servers import llama_cpp, ollama  # in a conftest.py

    start_agent(*ollama.flags())

Ollama converts the models to GGUF, and llama.cpp reads the same files. The first use downloads
about 1 GB into the user's cache folder.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest

from engines.downloads import CACHE, cached
from support.processes import wait_until

# Each has its own environment: together, Ollama would load llama.cpp's ggml and crash.
PACKAGES = {
    "ollama": "ollama=0.24.0=cpu*",
    "llama-server": "llama.cpp=9222=cpu*",
    "hf": "huggingface_hub",
}
CHAT_MODEL, EMBED_MODEL = "smollm2", "minilm"
LOAD_PATIENCE = 300

# SmolLM2's own template has no place for tools. These add the <tool_call> form it was trained on.
TOOLS_PREAMBLE = (
    "You can call the functions below. To call one, answer only with "
    '<tool_call>{"name": NAME, "arguments": {...}}</tool_call>'
)
OLLAMA_TEMPLATE = (
    "{{ if or .System .Tools }}<|im_start|>system\n{{ .System }}"
    "{{ if .Tools }}\n" + TOOLS_PREAMBLE + "\n{{ range .Tools }}{{ json .Function }}\n{{ end }}"
    "{{ end }}<|im_end|>\n{{ end }}"
    '{{ range .Messages }}{{ if ne .Role "system" }}'
    '<|im_start|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}\n{{ .Content }}'
    "{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}'
    "</tool_call>{{ end }}{{ end }}<|im_end|>\n{{ end }}{{ end }}<|im_start|>assistant\n"
)
JINJA_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n" + TOOLS_PREAMBLE + "\n"
    "{% for tool in tools %}{{ tool.function | tojson }}{{ '\\n' }}{% endfor %}<|im_end|>\n"
    "{% endif %}{% for message in messages %}"
    "<|im_start|>{{ 'user' if message.role == 'tool' else message.role }}\n"
    "{{ message.content or '' }}{% for call in message.tool_calls or [] %}<tool_call>"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
MODELS = {
    CHAT_MODEL: (
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        f'TEMPLATE """{OLLAMA_TEMPLATE}"""\nPARAMETER temperature 0\nPARAMETER stop <|im_end|>\n',
    ),
    EMBED_MODEL: ("sentence-transformers/all-MiniLM-L6-v2", ""),
}


@dataclass
class RealServer:
    provider: str
    url: str
    embed_url: str
    model: str = CHAT_MODEL
    embed_model: str = EMBED_MODEL

    def flags(self):
        chat = ["--provider", self.provider, "--base-url", self.url, "--model", self.model]
        return [*chat, "--embed-host", self.embed_url, "--embed-model", self.embed_model]


def program(name):
    def install(link):
        if not shutil.which("micromamba"):
            pytest.skip("micromamba is not installed")
        # An environment holds its own path, so it is made where it will stay.
        prefix = CACHE / f"conda-{name}.env"
        subprocess.check_call(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", PACKAGES[name]]
        )
        link.symlink_to(prefix)

    return cached(f"conda-{name}", install) / "bin" / name


@contextlib.contextmanager
def serving(argv, **env):
    """Runs a server on a port of its choice, and gives its URL."""
    with tempfile.TemporaryDirectory() as home, open(f"{home}/log", "w") as output:
        env = {"HOME": home, "PATH": os.defpath, **env}
        server = subprocess.Popen(["nice", *argv], env=env, stdout=output, stderr=output)
        log = Path(output.name)

        def address():
            text = log.read_text(errors="replace")
            assert server.poll() is None, text
            return re.search(r"listening on (?:http://)?(127\.0\.0\.1:\d+)", text, re.IGNORECASE)

        try:
            yield f"http://{wait_until(address, log.read_text, LOAD_PATIENCE)[1]}"
        finally:
            server.terminate()
            server.wait()


def serve_ollama(store):
    settings = {"OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1", "OLLAMA_NOPRUNE": "1"}
    return serving([program("ollama"), "serve"], OLLAMA_MODELS=str(store), **settings)


def lift_pooling(folder):
    """`ollama create` leaves subfolders behind, and an embedder keeps its pooling in one."""
    config, pooling, modules = (
        json.loads((folder / name).read_text())
        for name in ("config.json", "1_Pooling/config.json", "modules.json")
    )
    (folder / "config.json").write_text(json.dumps(config | pooling))
    (folder / "modules.json").write_text(json.dumps([module | {"path": "."} for module in modules]))
    shutil.rmtree(folder / "1_Pooling")


def convert_models(store):
    with serve_ollama(store) as url:
        for name, (repository, settings) in MODELS.items():
            folder = store.parent / name
            files = ["--include", "*.json", "--include", "model.safetensors", "--exclude", "*_res*"]
            subprocess.check_call(
                [program("hf"), "download", repository, *files, "--local-dir", folder]
            )
            (folder / "Modelfile").write_text(f"FROM .\n{settings}")
            if name == EMBED_MODEL:
                lift_pooling(folder)
            quantize = ["--quantize", "q8_0"] if name == CHAT_MODEL else []
            subprocess.check_call(
                [program("ollama"), "create", name, *quantize],
                cwd=folder,
                env={"HOME": str(folder), "OLLAMA_HOST": url},
            )


def model_store():
    return cached("models-2", convert_models)


def gguf(name):
    manifest = next(model_store().glob(f"manifests/*/*/{name}/latest"))
    layers = json.loads(manifest.read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    return model_store() / "blobs" / digest.replace(":", "-")


@contextlib.contextmanager
def serve_llama_cpp(name, *flags):
    def healthy():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), direct.open(f"{url}/health"):
            return True

    where = ["--host", "127.0.0.1", "--port", "0", "--offline", "--parallel", "1", "--threads", "1"]
    argv = [program("llama-server"), "--model", gguf(name), "--alias", name, *where, *flags]
    with serving(argv) as url:
        wait_until(healthy, "llama.cpp to load its model", LOAD_PATIENCE)
        yield f"{url}/v1"


@pytest.fixture(scope="session")
def ollama():
    with serve_ollama(model_store()) as url:
        yield RealServer("ollama", url, url)


@pytest.fixture(scope="session")
def llama_cpp():
    chat = ["--ctx-size", "4096", "--temp", "0", "--jinja", "--chat-template", JINJA_TEMPLATE]
    with (
        serve_llama_cpp(CHAT_MODEL, *chat) as url,
        serve_llama_cpp(EMBED_MODEL, "--embeddings") as embed_url,
    ):
        yield RealServer("openai", url, embed_url)
