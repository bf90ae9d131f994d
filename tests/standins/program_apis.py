"""A scripted model for real coding agents, in the APIs that they speak.

It is lenient, as it only has to lead them through a turn."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standins.model_dialects import DIALECTS
from standins.model_script import Call, Reply

MODEL = "stand-in"


def events(*items):
    return [f"data: {json.dumps(item)}\n\n".encode() for item in items]


def responses(part):
    if isinstance(part, Call):
        item = {"type": "function_call", "call_id": part.id, "name": part.name}
        item["arguments"] = json.dumps(part.arguments)
        deltas = []
    else:
        item = {"type": "message", "id": "message", "role": "assistant", "content": []}
        deltas = [
            {"type": "response.output_item.added", "item": item},
            {"type": "response.output_text.delta", "delta": part},
        ]
        item = item | {"content": [{"type": "output_text", "text": part}]}
    return events(
        {"type": "response.created", "response": {"id": "response"}},
        *deltas,
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    )


def gemini(part):
    is_call = isinstance(part, Call)
    said = (
        {"functionCall": {"name": part.name, "args": part.arguments}} if is_call else {"text": part}
    )
    return events(
        {
            "candidates": [{"content": {"role": "model", "parts": [said]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
        }
    )


STREAMS = {
    "/chat/completions": lambda part: DIALECTS["openai"].stream(Reply(part)),
    "/v1/messages": lambda part: DIALECTS["anthropic"].stream(Reply(part)),
    "/v1/responses": responses,
    f"/v1beta/models/{MODEL}:streamGenerateContent?alt=sse": gemini,
}


class ProgramApis(ThreadingHTTPServer):
    """Each request that offers tools gets the next of `script`: text or a Call. `chats` has their
    bodies as text, and `keys` the headers that carried a key."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.chats, self.keys = [], [], set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.answer("application/json", [json.dumps({"data": [{"id": MODEL}]}).encode()])

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        names = ("x-api-key", "x-goog-api-key", "Authorization")
        self.server.keys |= {
            f"{name}: {self.headers[name]}" for name in names if self.headers[name]
        }
        stream = next((STREAMS[end] for end in STREAMS if self.path.endswith(end)), None)
        if not stream:
            self.send_error(404)
            return
        part = "ok"
        if json.loads(text).get("tools"):
            self.server.chats.append(text)
            part = self.server.script.pop(0) if self.server.script else part
        if isinstance(part, Call):
            part = Call(part.name, part.arguments, f"call_{len(self.server.chats)}")
        self.answer("text/event-stream", stream(part))

    def answer(self, content_type, pieces):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(b"".join(piece for piece in pieces if isinstance(piece, bytes)))
