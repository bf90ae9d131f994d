"""The real coding agents against a scripted model, each in a Podman sandbox with no network, which
has neither this machine's environment nor its home."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from agent.kit import ENDED, wait_for_sleepers
from engines.downloads import cached
from standins.model_script import Call
from standins.program_apis import MODEL, ProgramApis
from support.processes import has, wait_until

pytestmark = [pytest.mark.real, pytest.mark.timeout(1200), pytest.mark.xdist_group("real-model")]

KEY = "sk-never-in-the-sandbox"
SLOW = 200
PACKAGES = [
    "@agentclientprotocol/claude-agent-acp@0.117.1",
    "@agentclientprotocol/codex-acp@2.13.0",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
]
INSIDE = "/opt/programs"


@dataclass
class Program:
    provider: str
    base_path: str
    shell: object  # these two make the model's call
    write: object


def codex_shell(command):
    leave = {"sandbox_permissions": "require_escalated", "justification": "it writes"}
    return Call("exec_command", {"cmd": command, **leave})


PROGRAMS = {
    "goose": Program(
        "openai",
        "/v1",
        lambda command: Call("shell", {"command": command}),
        lambda path, text: Call("write", {"path": path, "content": text}),
    ),
    "claude": Program(
        "anthropic",
        "",
        lambda command: Call("Bash", {"command": command}),
        lambda path, text: Call("Write", {"file_path": path, "content": text}),
    ),
    "codex": Program(
        "openai",
        "/v1",
        codex_shell,
        lambda path, text: Call(
            "exec_command",
            {
                "cmd": f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+{text}\n"
                "*** End Patch\nEND"
            },
        ),
    ),
    "gemini": Program(
        "openai",
        "/v1beta/openai",
        lambda command: Call("run_shell_command", {"command": command, "description": "(a step)"}),
        lambda path, text: Call("write_file", {"file_path": path, "content": text}),
    ),
    "opencode": Program(
        "openai",
        "/v1",
        lambda command: Call("bash", {"command": command, "description": "a step"}),
        lambda path, text: Call("write", {"filePath": path, "content": text}),
    ),
}


def install_all(prefix):
    subprocess.check_call(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=22"]
    )
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    npm = ["npm", "install", "--global", "--ignore-scripts", "--no-audit", "--prefix", prefix]
    subprocess.check_call([*npm, *PACKAGES], env=env)
    # In place of its install script.
    (prefix / "bin/opencode").unlink()
    built = "../lib/node_modules/opencode-ai/node_modules/opencode-linux-x64/bin/opencode"
    (prefix / "bin/opencode").symlink_to(built)


@pytest.fixture(scope="session")
def programs(engine_yard):
    """Where the sandbox's owner can read them."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    copy = engine_yard.root / "programs"
    shutil.copytree(cached("acp-programs-1", install_all), copy, symlinks=True)
    # This build looks for its OpenSSL settings where it was installed.
    node = copy / "bin/node"
    node.rename(copy / "bin/moved-node")
    node.write_text(f'#!/bin/sh\nOPENSSL_CONF=/dev/null exec {INSIDE}/bin/moved-node "$@"\n')
    node.chmod(0o755)
    return copy


@pytest.fixture
def model():
    with ProgramApis() as server:
        yield server


@pytest.fixture
def start(house, engine_for, programs, model):
    def start(name):
        site = engine_for("podman")
        site.add_goose()
        site.use_network("none")
        settings = site.home / "containers.conf"
        more = f'volumes = ["{programs}:{INSIDE}:ro"]\n[engine]'
        settings.write_text(settings.read_text().replace("[engine]", more))
        alice = site.host(house)
        alice.ask(site.summon, "sandbox", state="ready", patience=SLOW)
        setup = f"mkdir .local; ln -s {INSIDE}/bin .local/bin; mkdir -p w/keep w/drop; cd w"
        alice.say(rf"/type {setup}; echo ready $((1 + 1))\n")
        alice.wait_screen(lambda rows: "ready 2" in rows)
        program = PROGRAMS[name]
        url = f"http://127.0.0.1:{model.server_port}"
        flags = ("--provider", program.provider, "--base-url", url + program.base_path)
        flags += ("--model", MODEL, "--api-key-env", "KEY", "--no-rag", "--embed-host", url)
        flags += ("--context-window", "0", "--no-screen")
        agent = house.member("agent", alice.invite, "--program", name, *flags, env={"KEY": KEY})
        alice.wait_roster(lambda roster: "oracle" in roster)
        alice.grant(agent)
        return alice

    return start


def expect(member, line, event):
    """The next confirmation or end of a task, which must be `event`."""
    mark = member.mark()
    member.say(line)

    def find():
        return [*member.seen("confirm", mark), *member.seen("task", mark, state=ENDED)]

    found = wait_until(find, f"a {event}", SLOW)[0]
    story = "\n".join(line for line in member.lines if '"rows"' not in line)
    assert (found["event"], found.get("state", "done")) == (event, "done"), story
    return found


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_asks_remembers_and_never_has_the_key(house, start, model, name):
    alice, program = start(name), PROGRAMS[name]
    model.script += [
        program.shell("echo $((6 * 7)) > answer; env"),
        program.shell("rm -r keep"),
        program.shell("rm -r drop"),
        program.write("/home/house/w/note", "hello"),
        "The pineapple is done.",
    ]
    assert "rm -r keep" in expect(alice, "/ai !work on the mango", "confirm")["commands"]
    assert "rm -r drop" in expect(alice, "/ai refuse", "confirm")["commands"]
    ended = expect(alice, "/ai confirm", "task")
    assert (ended["harness"], ended["changed"]) == (name, ["answer", "note"])
    alice.wait("chat", text=has("The pineapple is done."))
    alice.wait("notice", text="oracle writes note")
    alice.say(r"/type echo $(ls) $(cat answer note)\n")
    alice.wait_screen(lambda rows: "answer keep note 42 hello" in rows)
    assert not re.search(r'"name": ?"(delegate|task|invoke_agent|spawn_agent)"', model.chats[0])
    assert "PROGRAM_GATEWAY=" in model.chats[-1]
    assert KEY not in model.chats[-1] + "".join(alice.lines)
    assert [header.split()[-1] for header in model.keys] == [KEY]
    alice.ask("/ai usage", "chat", text=has("task 1, from alice ("))
    print("\n".join(line for line in alice.lines if '"text"' in line))

    # The program takes up its own record, except under another account.
    assert expect(alice, "/ai !and then?", "task")["changed"] == []
    assert "The pineapple is done." in model.chats[-1]
    assert "Earlier in this conversation" not in model.chats[-1]
    bob = house.join(alice, "bob")
    alice.grant(bob)
    expect(bob, "/ai !and for me?", "task")
    assert "work on the mango" in model.chats[-1]

    alice.ask("/ai new", "chat", text=has("new conversation"))
    model.script.append(program.shell("setsid sleep 601 & sleep 601"))
    alice.ask("/ai !sleep", "notice", text=has("sleep 601"), patience=SLOW)
    wait_for_sleepers(alice, 2)
    alice.ask("/ai cancel", "task", state="stopped")
    wait_for_sleepers(alice, 0)
    assert "mango" not in model.chats[-1]


def test_gooses_subagent_cannot_get_round_the_gate(start, model):
    alice = start("goose")
    model.script += [Call("delegate", {"instructions": "remove keep"}), "I have no such tool."]
    ended = alice.ask("/ai !delegate", "task", state=ENDED, patience=SLOW)
    assert ended["changed"] == []
    assert '"delegate"' not in model.chats[0].partition('"tools"')[2]
    assert len(model.chats) == 2


def test_claudes_subagent_asks_too(start, model):
    alice = start("claude")
    task = {"description": "tidy", "prompt": "remove keep", "subagent_type": "general-purpose"}
    model.script += [Call("Agent", task), PROGRAMS["claude"].shell("rm -r keep")]
    assert expect(alice, "/ai !delegate", "confirm")["commands"] == "rm -r keep"
