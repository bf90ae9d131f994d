"""Engine by harness by the way that files came in: each pair of those meets in some case."""

import itertools
import json
import secrets

import pytest

from agent.kit import ENDED, Room, finish, plan
from engines.fixtures import ENGINES
from project.kit import Checkout, bring, cd, outcome, pull, shell, undo
from standins.model_server import Call
from support.processes import has, wait_until

pytestmark = pytest.mark.xdist_group("engines")

EDIT = "echo fixed >>src/a.txt && echo new >src/new.txt && mv b.txt c.txt"
COMMIT = "git add -A && git commit -qm agent"
CONTENTS = "grep -r . * | sort"
FIRST = ["b.txt:two", "src/a.txt:one"]
EDITED = ["c.txt:two", "src/a.txt:fixed", "src/a.txt:one", "src/new.txt:new"]


def by_project(alice, checkout):
    bring(alice, checkout)


def by_put_of_a_checkout(alice, checkout):
    outcome(alice, f"/sbx put {checkout}", "file")
    wait_until(lambda: shell(alice, "ls -d proj") == "proj", "the copy")
    cd(alice, "proj")


def by_put_of_a_folder(alice, checkout):
    checkout.sh("rm -rf .git")
    by_put_of_a_checkout(alice, checkout)


def by_the_shell(alice, checkout):
    shell(alice, "mkdir -p proj/src; echo one >proj/src/a.txt; echo two >proj/b.txt")
    cd(alice, "proj")


def by_a_snapshot(alice, checkout):
    folder, label = bring(alice, checkout), f"day{secrets.token_hex(4)}"
    alice.ask(f"/sbx save {label}\n/sbx stop", "sandbox", state="stopped")
    alice.summon(f"/sbx load {label}")
    cd(alice, folder)


def with_a_model(harness, reply):
    def start(room):
        room.granted("--harness", harness, provider="openai")

        def task(command):
            room.server.script(*reply(command))
            return finish(room.alice, "work", patience=150)

        return task

    return start


def through_mcp(room):
    bot = room.house.start("mcp", room.alice.invite)
    room.alice.wait_roster(lambda roster: "mcp" in roster)
    room.alice.say("/grant mcp")

    def call(tool, **arguments):
        mark, params = len(bot.lines), {"name": tool, "arguments": arguments}
        bot.say(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
        result = json.loads(wait_until(lambda: bot.lines[mark:], tool)[0])["result"]
        assert not result["isError"], result
        return result["content"][0]["text"]

    def has_drive():
        return any(m["name"] == "mcp" and m["drive"] for m in json.loads(call("status"))["members"])

    def task(command):
        mark, task = room.alice.mark(), json.loads(call("start_task", text="work"))["task"]
        call("run", task=task, command=command)
        call("end_task", task=task)
        return room.alice.wait("task", after=mark, state=ENDED)

    wait_until(has_drive, "the grant")
    return task


WAYS_IN = {
    "project": by_project,
    "put-folder": by_put_of_a_folder,
    "put-checkout": by_put_of_a_checkout,
    "shell": by_the_shell,
    "snapshot": by_a_snapshot,
}
HARNESSES = {
    "native": with_a_model("native", lambda line: (Call("run", {"command": line}), "Done.")),
    "simple": with_a_model("simple", lambda line: (plan(line),)),
    "goose": with_a_model("goose", lambda line: (Call("shell", {"command": line}), "Done.")),
    "mcp": through_mcp,
}
QUICK = [
    ("local", "simple", "put-folder"),
    ("bwrap", "mcp", "put-checkout"),
    ("podman", "native", "project"),
]


def cases():
    found = [*QUICK, ("podman", "simple", "snapshot")]
    for (row, engine), (column, way) in itertools.product(enumerate(ENGINES), enumerate(WAYS_IN)):
        if way != "snapshot" or engine not in ("local", "bwrap"):
            found.append((engine, list(HARNESSES)[(row + column) % len(HARNESSES)], way))
    return [
        pytest.param(*case, marks=[pytest.mark.real] * (case not in QUICK))
        for case in dict.fromkeys(found)
    ]


@pytest.mark.parametrize(("engine", "harness", "way"), cases())
def test_a_task_is_listed_undone_committed_and_pulled(
    house, server, engine_for, engine, harness, way
):
    site = engine_for(engine)
    if harness == "goose":
        site.add_goose()
    if engine == "local":
        (site.home / ".gitconfig").write_text("[user]\nname = alice\nemail = a@example.invalid\n")
    checkout = Checkout(site.home / "mine/proj", **site.yard.identity).start()
    room = Room(house, server)
    alice = room.alice = site.host(house)
    alice.summon(site.summon)
    WAYS_IN[way](alice, checkout)
    bob = room.join("bob")
    alice.grant(bob)
    task = HARNESSES[harness](room)

    ended = task(EDIT)
    assert (ended["state"], ended["harness"]) == ("done", harness), room.notices()
    assert ended["changed"] == ["b.txt", "c.txt", "src/a.txt", "src/new.txt"]
    assert shell(bob, CONTENTS).split() == EDITED
    assert " one\n+fixed\n" in outcome(bob, "/ai diff", "diff")["text"]
    assert "4 files are back" in undo(bob)
    assert shell(bob, CONTENTS).split() == FIRST

    if way in ("put-folder", "shell"):
        assert shell(bob, "git init -q -b main; git add .; git commit -qm first") == ""
    assert task(f"{EDIT} && {COMMIT}")["changed"] == ended["changed"], room.notices()
    assert shell(bob, "echo bob >>src/new.txt; git commit -qam guest") == ""
    assert task(f"echo again >>src/new.txt && {COMMIT}")["changed"] == ["src/new.txt"]

    fresh = Checkout(house.work / "fresh")
    pulled = [(fresh, pull(bob, fresh))]
    if way not in ("put-folder", "shell"):
        pulled.append((checkout, pull(alice, "" if way == "project" else checkout)))
    for home, branch in pulled:
        assert home.sh(f"git log --format=%s {branch}").split() == "agent guest agent first".split()
        assert home.sh(f"git show {branch}:src/new.txt").split() == ["new", "bob", "again"]
    assert not alice.seen("notice", text=has("has no checkpoint"))
