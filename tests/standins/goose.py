"""Stands in for a Goose without ACP: records how it was started, and runs its task as Python.

`call(method, path, body)` makes a request to the model's address in its environment."""

import http.client
import json
import os
import sys
from pathlib import Path


def call(method, path, body=None):
    connection = http.client.HTTPConnection(os.environ["OPENAI_HOST"].removeprefix("http://"))
    connection.request(method, path, body and json.dumps(body), {"Authorization": "Bearer unused"})
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


def chat(text="hi"):
    body = {"model": "other", "stream": True, "messages": [{"role": "user", "content": text}]}
    return call("POST", "/v1/chat/completions", body)


if sys.argv[1] != "run":
    print(f"error: unrecognized subcommand '{sys.argv[1]}'", file=sys.stderr)
    sys.exit(2)
Path("goose.json").write_text(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ)}))
sys.stdout.reconfigure(line_buffering=True)
exec(sys.argv[2].removeprefix("--text="))
