"""A strict stand-in for Ollama, OpenAI-compatible and Anthropic servers, all on one loopback port.

with ModelServer() as server:
    hold = Hold()
    server.script("hello", Reply("wait", hold, Call("run", {"command": "ls"})), Failure(500))
    start_agent(*server.flags("openai"))
    ...
    assert "ls" in server.wait_chats(2)[1].prompt

Leaving the block fails the test if a request was one that the real server would refuse.
"""

import contextlib
import dataclasses
import itertools
import json
import re
import select
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standins.model_dialects import DIALECTS, Invalid, dump, require
from standins.model_script import WAIT, Break, Call, Failure, Hold, Reply, Request, Think

__all__ = ["PROVIDERS", "Break", "Call", "Failure", "Hold", "ModelServer", "Reply", "Think"]

PROVIDERS = list(DIALECTS)
POLL = 0.02
ROUTES = {
    ("POST", "/api/chat"): ("ollama", "chat"),
    ("GET", "/api/tags"): ("ollama", "list"),
    ("POST", "/api/show"): ("ollama", "show"),
    ("POST", "/api/embed"): ("ollama", "embed"),
    ("POST", "/v1/chat/completions"): ("openai", "chat"),
    ("GET", "/v1/models"): ("openai", "list"),
    ("POST", "/v1/embeddings"): ("openai", "embed"),
    ("POST", "/v1/messages"): ("anthropic", "chat"),
}


def bag_of_words(text):
    """An embedding in which texts are near when they share words."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class ModelServer:
    """Every setting is an attribute, and may be changed while it runs.

    models    the names it lists and accepts; those holding "embed" only embed
    unlisted  more that it accepts
    details   further fields of the list, by name
    key       the key it demands, if any
    tools     False makes it refuse requests that carry tools
    bytewise  True sends each byte of a stream as its own chunk
    reply     answers a chat once the script is used up: a reply, or a function of the Request
    embed     a function from a text to its vector; it may raise Failure
    prefix    a path that it is served under
    is_ollama True ignores `options` on OpenAI's route, as Ollama does; flags() sets it
    """

    def __init__(
        self,
        models=("stand-in", "nomic-embed-text"),
        key=None,
        tools=True,
        bytewise=False,
        reply="ok",
        embed=bag_of_words,
        prefix="",
    ):
        self.models, self.key, self.tools, self.bytewise = list(models), key, tools, bytewise
        self.reply, self.embed, self.prefix = reply, embed, prefix
        self.unlisted, self.details = [], {}
        self.is_ollama = False
        self.requests = []
        self.violations = []
        self._script = []
        self._call_numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.owner = self
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(POLL,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        assert not self.violations, self.violations

    def close(self):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    def url(self, provider="ollama"):
        return f"http://127.0.0.1:{self.port}{self.prefix}{'/v1' if provider == 'openai' else ''}"

    def flags(self, provider="ollama"):
        """The agent's flags for this server. It never looks for an embedder elsewhere."""
        self.is_ollama = provider == "ollama"
        chat = ["--provider", provider, "--base-url", self.url(provider), "--model", self.models[0]]
        return [*chat, "--embed-host", self.url()]

    def script(self, *replies):
        """Queues an answer for each coming chat: text, a Call, a Reply, a Failure or a function."""
        with self._changed:
            self._script += replies

    @property
    def chats(self):
        return [request for request in self.requests if request.kind == "chat"]

    def wait_for(self, condition):
        """Waits until `condition()` is true, looking again after each request."""
        with self._changed:
            assert self._changed.wait_for(condition, WAIT), f"requests so far: {self.requests}"

    def wait_chats(self, count):
        self.wait_for(lambda: len(self.chats) >= count)
        return self.chats

    def _record(self, request):
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()

    def _next_reply(self, request):
        with self._changed:
            reply = self._script.pop(0) if self._script else self.reply
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Failure):
            raise reply
        if not isinstance(reply, Reply):
            reply = Reply(reply)
        return Reply(*map(self._with_id, reply.parts), truncated=reply.truncated)

    def _with_id(self, part):
        if isinstance(part, Call) and part.id is None:
            return dataclasses.replace(part, id=f"call_{next(self._call_numbers)}")
        return part


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.owner = self.server.owner
        with contextlib.suppress(ConnectionError):
            super().handle()

    def serve(self):
        if self.owner._closed.is_set():
            raise ConnectionAbortedError
        request = self.read_request()
        self.owner._record(request)
        self.dialect = DIALECTS[request.provider or "openai"]
        try:
            if not request.kind:
                raise Failure(404, body="404 page not found")
            self.check_key(request)
            if request.method == "POST":
                self.check_body(request)
            getattr(self, f"serve_{request.kind}")(request)
        except Failure as failure:
            if isinstance(failure, Invalid):
                self.owner.violations.append(f"{request.path}: {failure.message}")
            body = failure.body or self.dialect.error(failure)
            self.send_whole(body, failure.status, failure.headers)

    do_GET = do_POST = do_DELETE = serve

    def read_request(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            body = json.loads(self.rfile.read(int(headers.get("content-length", 0))).decode())
        except ValueError:
            body = None
        routes = {(m, self.owner.prefix + path): route for (m, path), route in ROUTES.items()}
        provider, kind = routes.get((self.command, self.path.partition("?")[0]), ("", ""))
        if kind == "list" and "anthropic-version" in headers:
            provider = "anthropic"
        return Request(self.command, self.path, headers, body, provider, kind)

    def check_key(self, request):
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.provider == "anthropic":
            given = request.headers.get("x-api-key", given)
        if self.owner.key and given != self.owner.key:
            raise Failure(401, f"Incorrect API key provided: {given}", "invalid_api_key")

    def check_body(self, request):
        require(request.headers.get("content-type", "").startswith("application/json"), "not JSON")
        require(isinstance(request.body, dict), "the body is not a JSON object")
        require(isinstance(request.body.get("model"), str), "model is required")
        if not {request.model, f"{request.model}:latest"} & {
            *self.owner.models,
            *self.owner.unlisted,
        }:
            raise Failure(404, f"model '{request.model}' not found", "model_not_found")

    def serve_list(self, request):
        listing = self.dialect.models(self.owner.models)
        for model in listing.get("data", []):
            model |= self.owner.details.get(model["id"], {})
        self.send_whole(listing)

    def serve_show(self, request):
        chat = ["completion", "tools"] if self.owner.tools else ["completion"]
        self.send_whole({"capabilities": ["embedding"] if "embed" in request.model else chat})

    def serve_embed(self, request):
        texts = request.body.get("input")
        texts = [texts] if isinstance(texts, str) else texts
        require(texts and all(isinstance(text, str) and text for text in texts), "invalid input")
        self.send_whole(self.dialect.vectors([self.owner.embed(text) for text in texts]))

    def serve_chat(self, request):
        if request.provider == "openai" and not self.owner.is_ollama:
            require("options" not in request.body, "Unrecognized request argument: options")
        try:
            self.dialect.check(request)
        except (KeyError, TypeError, AttributeError) as error:
            raise Invalid(400, f"a field is missing or has the wrong type: {error}") from error
        if "embed" in request.model:
            raise Failure(400, f'"{request.model}" does not support chat')
        if request.tools and not self.owner.tools:
            raise Failure(400, f"{request.model} does not support tools")
        reply = self.owner._next_reply(request)
        if request.body.get("stream", self.dialect.streams_by_default):
            self.send_stream(reply)
            return
        for part in reply.parts:
            self.play(part)
        self.send_whole(self.dialect.whole(reply))

    def send_whole(self, body, status=200, headers=None):
        is_text = isinstance(body, str)
        data = body.encode() if is_text else dump(body)
        content_type = "text/html" if is_text else "application/json"
        self.send_head(status, content_type, {"Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def send_head(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_stream(self, reply):
        if reply.parts and isinstance(reply.parts[0], Hold):
            self.play(reply.parts[0])
        self.send_head(200, self.dialect.content_type, {"Transfer-Encoding": "chunked"})
        for part in self.dialect.stream(reply):
            if not isinstance(part, bytes):
                self.play(part)
                continue
            size = 1 if self.owner.bytewise else len(part)
            for start in range(0, len(part), size):
                self.wfile.write(b"%x\r\n%s\r\n" % (size, part[start : start + size]))
        self.wfile.write(b"0\r\n\r\n")

    def play(self, part):
        if isinstance(part, Break):
            raise ConnectionAbortedError
        if not isinstance(part, Hold):
            return
        part.reached.set()
        if part.seconds:
            part.released.wait(part.seconds)
            return
        while not part.released.wait(POLL):
            poller = select.poll()
            poller.register(self.connection, select.POLLIN)
            if poller.poll(0) or self.owner._closed.is_set():
                part.abandoned.set()
                raise ConnectionAbortedError
