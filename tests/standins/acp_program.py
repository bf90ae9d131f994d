"""Stands in for a coding agent that speaks ACP, and runs each task as Python.

The task may call say, plan, run, write, tool and chat. It finds its whole prompt in `prompt`, and
the earlier prompts of its session in `earlier`."""

import http.client
import itertools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

FOLDER = Path(os.environ["PROGRAM_FOLDER"])
KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")
numbers = itertools.count()
held = threading.Event()


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}) + "\n", end="", flush=True)


def update(name, **fields):
    send(method="session/update", params={"update": {"sessionUpdate": name, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": str(text)})


def plan(**entries):
    update("plan", entries=[{"content": text, "status": state} for text, state in entries.items()])


def tool(kind, given, act=lambda: (True, ""), asks=True):
    """Whether it was allowed."""
    call = {"toolCallId": str(next(numbers))}
    update("tool_call", title="a tool", kind=kind, rawInput=given, **call)
    choice = "allow_once"
    if asks:
        options = [{"kind": each, "optionId": each} for each in KINDS]
        params = {"toolCall": call, "options": options}
        send(id="ask", method="session/request_permission", params=params)
        held.set()
        choice = json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]
    worked, output = {"allow_once": act, "reject_once": lambda: (False, "")}[choice]()
    content = [{"type": "content", "content": {"type": "text", "text": output}}]
    update("tool_call_update", status="completed" if worked else "failed", content=content, **call)
    return choice == "allow_once"


def run(command, asks=True):
    def act():
        status, output = subprocess.getstatusoutput(command)
        return not status, output

    return tool("execute", {"command": command}, act, asks)


def write(name, text):
    path = Path(name).expanduser().absolute()
    return tool("edit", {"path": str(path), "content": text}, lambda: (path.write_text(text), ""))


def chat(path="/v1/chat/completions", more=None):
    connection = http.client.HTTPConnection(os.environ["PROGRAM_GATEWAY"].removeprefix("http://"))
    body = {"model": "other", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
    connection.request("POST", path, json.dumps(body | (more or {})))
    answer = connection.getresponse()
    answer.read()
    return answer.status


def answer(method, params):
    record = FOLDER / "prompts.json"
    if method == "initialize":
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    if method == "session/new":
        record.write_text("[]")
        return {"sessionId": "only"}
    earlier = json.loads(record.read_text())
    if method == "session/load":
        say("played again")
        return {}
    prompt = params["prompt"][0]["text"]
    record.write_text(json.dumps([*earlier, prompt]))
    scope = globals() | {"prompt": prompt, "earlier": earlier, "stop": "end_turn"}
    exec(prompt.rpartition("Task from ")[2].partition(": ")[2], scope)
    return {"stopReason": scope["stop"]}


print("a line for a log", file=sys.stderr)
while line := sys.stdin.readline():
    request = json.loads(line)
    try:
        send(id=request["id"], result=answer(request["method"], request["params"]))
    except OSError as error:
        send(id=request["id"], error={"code": -32603, "message": str(error)})
