"""Runs model_tool, which takes one order as JSON and prints what src/model made of it."""

import json
from pathlib import Path

from support.processes import PROGRAM

TOOL = Path(PROGRAM).with_name("model_tool")
KEY = "sk-test-Zq81LmPw7Xc40VbNr5Ty"


class Outcome:
    def __init__(self, lines):
        self.output = "\n".join(lines)
        self.events = [json.loads(line) for line in lines]
        ending = next(iter(self.all("done")), {})
        self.err, self.why = ending.get("err"), ending.get("why")

    def all(self, event):
        return [e for e in self.events if e["event"] == event]

    def one(self, event):
        assert len(self.all(event)) == 1, self.events
        return self.all(event)[0]

    @property
    def streamed(self):
        return "".join(e["text"] for e in self.all("text"))

    @property
    def body(self):
        return bytes.fromhex("".join(e["hex"] for e in self.all("body")))

    @property
    def vectors(self):
        return [e["values"] for e in self.all("vector")]


class Tool:
    def __init__(self, house):
        self.house = house

    def start(self, do, env=None, **order):
        process = self.house.start(program=TOOL, env=env or {})
        process.say(json.dumps({"do": do, "task": "hello", **order}))
        process.popen.stdin.close()
        return process

    def finish(self, process):
        process.popen.wait()
        assert process.wait_exit() == 0, process.stderr
        return Outcome(process.lines)

    def __call__(self, do, **order):
        return self.finish(self.start(do, **order))


def at(server, provider, **more):
    """The part of an order that points at a stand-in."""
    where = {"provider": provider, "base_url": server.url(provider), "model": server.models[0]}
    return where | more


def keyed(key=KEY):
    return {"api_key_env": "TEST_KEY", "env": {"TEST_KEY": key}}
