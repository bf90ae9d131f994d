"""The README's commands, as they are written there."""

import json
import os
import re
import subprocess
from pathlib import Path

from support.processes import PROGRAM

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def test_its_two_commands_are_the_ones_that_ci_runs_and_dev_knows():
    block = re.search(r"```sh\n(.*?)```", README, re.S)[1]
    commands = [line.split("#")[0].strip() for line in block.splitlines()]
    assert commands == ["./dev run", "./dev test"]
    assert "./dev test" in (ROOT / ".ci/run").read_text().splitlines()
    usage = subprocess.check_output([ROOT / "dev", "--help"], text=True)
    for job in re.findall(r"\./dev (\w+)", README):
        assert re.search(rf"^  {job} ", usage, re.M)


def test_every_slash_command_in_it_exists():
    tables = json.loads((Path(PROGRAM).parent / "deploy/tables.json").read_text())
    for name in re.findall(r"`(/\w+)", README):
        assert name[1:] in {row["name"] for row in tables["commands"]}


def test_dev_run_leads_to_a_shared_shell(house, tmux):
    subprocess.run([ROOT / "dev", "build"], check=True)
    # Whatever decides how it was built, so that it is not built again.
    env = {name: os.environ[name] for name in ("CI", "PATH") if name in os.environ}
    dev = (ROOT / "dev", "run")
    host = tmux.open(*dev, "--listen", "127.0.0.1:0", "--name", "alice", size=(160, 40), env=env)
    invite = re.search(r"hackhouse://\S+", host.wait("hackhouse://", "-J"))[0]

    bob = tmux.open(*dev, "join", "--name", "bob", size=(160, 40), env=env)
    bob.wait("nvite")
    bob.say(invite)
    host.wait("bob")
    host.say("/sbx local")
    host.wait("sandbox is ready")
    host.say("/grant bob")
    bob.wait("now drive")
    bob.press("F2")
    bob.say("expr 6 '*' 7000")
    host.wait("42000")

    (house.work / "notes.txt").write_text("read me\n")
    host.press("C-x")
    host.say("/send bob notes.txt")
    bob.wait("/accept")
