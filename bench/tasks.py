"""A dozen small shell tasks, given to a real agent in a fresh sandbox each and then checked.

    ./dev bench tasks --model qwen2.5:3b --harness native

Flags that are not listed here go to `hackhouse agent`. A plan that the gate holds counts as failed.
"""

import argparse
import contextlib
import os
import shlex
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from support.processes import House, Member, wait_until

ON_REQUEST = True


class Task(NamedTuple):
    name: str
    request: str
    setup: str
    check: str
    solution: str  # shows that the check can pass; no model sees it


TASKS = [
    Task(
        "create",
        "Create the file hello.txt containing the text: hello world",
        "true",
        "grep -qx 'hello world' hello.txt",
        "echo hello world > hello.txt",
    ),
    Task(
        "folders",
        "Create the folders src and docs",
        "true",
        "test -d src -a -d docs",
        "mkdir src docs",
    ),
    Task(
        "rename",
        "Rename old.txt to new.txt",
        "echo kept > old.txt",
        "test ! -e old.txt && grep -qx kept new.txt",
        "mv old.txt new.txt",
    ),
    Task(
        "count",
        "Write the number of lines in data.txt to count.txt",
        "seq 100 136 > data.txt",
        "grep -qw 37 count.txt",
        "wc -l < data.txt > count.txt",
    ),
    Task(
        "filter",
        "Copy the lines of app.log that contain ERROR to errors.txt",
        r"printf 'INFO a\nERROR b\nINFO c\nERROR d\n' > app.log",
        """test "$(xargs < errors.txt)" = 'ERROR b ERROR d'""",
        "grep ERROR app.log > errors.txt",
    ),
    Task(
        "sort",
        "Sort the numbers in numbers.txt from low to high, without duplicates, into sorted.txt",
        r"printf '10\n9\n100\n9\n' > numbers.txt",
        """test "$(xargs < sorted.txt)" = '9 10 100'""",
        "sort -nu numbers.txt > sorted.txt",
    ),
    Task(
        "edit",
        "In app.conf, change the port to 9090 and nothing else",
        r"printf 'port=8080\nworkers=8080\n' > app.conf",
        """test "$(xargs < app.conf)" = 'port=9090 workers=8080'""",
        "sed -i s/port=8080/port=9090/ app.conf",
    ),
    Task(
        "script",
        "Write an executable shell script greet.sh that prints hi followed by its first argument",
        "true",
        "./greet.sh Ann | grep -qi 'hi.* Ann'",
        "echo 'echo hi $1' > greet.sh; chmod +x greet.sh",
    ),
    Task(
        "archive",
        "Pack the folder site into site.tar.gz",
        "mkdir site; echo x > site/index.html",
        "tar tzf site.tar.gz | grep -q index.html",
        "tar czf site.tar.gz site",
    ),
    Task(
        "sum",
        "Add up the price column of sales.csv, and write the total to total.txt",
        r"printf 'item,price\ntea,3\njam,14\npie,25\n' > sales.csv",
        "grep -qw 42 total.txt",
        "echo $(($(tail -n +2 sales.csv | cut -d, -f2 | paste -sd+))) > total.txt",
    ),
    Task(
        "search",
        "One file under notes holds the word walrus. Write its path to found.txt",
        "mkdir -p notes/a notes/b; echo seal > notes/a/one; echo walrus > notes/b/two",
        "grep -q b/two found.txt && ! grep -q a/one found.txt",
        "grep -rl walrus notes > found.txt",
    ),
    Task(
        "repair",
        "sh double.sh 21 should print 42, but fails. Fix the script",
        "echo 'ecko $(($1 * 2))' > double.sh",
        'test "$(sh double.sh 21)$(sh double.sh 4)" = 428',
        "sed -i s/ecko/echo/ double.sh",
    ),
]


def succeeds(owner: Member, script: str) -> bool:
    """Runs it in the shared shell, in the task's folder."""
    token = os.urandom(4).hex()
    line = f"cd ~/task; timeout 10 bash -c {shlex.quote(script)} </dev/null; echo {token}=$?."
    owner.say("/type \\x15clear; " + line.replace("\\", "\\\\") + "\\n")

    def status() -> str:
        endings = (row.rpartition(f"{token}=") for row in owner.screen().get("rows", []))
        return next((end for _, found, end in endings if found and end[:-1].isdigit()), "")

    return bool(wait_until(status, f"the end of {script}") == "0.")


def attempt(
    house: House, task: Task, engine: str, flags: list[str], show: bool = False
) -> tuple[bool, str]:
    owner = house.host("--size", "250x50", env=dict(os.environ))
    owner.summon(f"/sbx {engine}")
    owner.say(r"/type mkdir ~/task\n")
    if not succeeds(owner, task.setup):
        raise RuntimeError(f"could not set up {task.name}")
    owner.say(r"/type clear\n")
    agent = house.member("agent", owner.invite, *flags, env=dict(os.environ), cwd=Path.cwd())
    owner.grant(agent)
    owner.say(f"/ai !{task.request}")
    while not (ended := owner.seen("task", state=lambda state: state != "started")):
        if owner.seen("confirm"):
            return False, "held by the gate"
        if errors := owner.seen("error"):
            return False, errors[0]["text"]
        time.sleep(0.1)
    if show:
        print(*owner.chats(), sep="\n")
    remark = f"{ended[0]['harness']}, {ended[0].get('text', ended[0]['state'])}"
    return succeeds(owner, task.check), remark


def run() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--sbx", default="bwrap", choices=["bwrap", "podman", "docker"])
    parser.add_argument("--only", nargs="+", choices=[task.name for task in TASKS])
    parser.add_argument("--show", action="store_true", help="print the chat of each task")
    options, flags = parser.parse_known_args()
    tasks = [task for task in TASKS if not options.only or task.name in options.only]
    passed = 0
    for task in tasks:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(House(Path(folder))) as h:
            good, remark = attempt(h, task, options.sbx, flags, options.show)
        passed += good
        took = time.monotonic() - began
        print(f"{task.name:8} {'pass' if good else 'FAIL'} {took:4.0f} s  {remark}", flush=True)
    print(f"tasks passed: {passed} of {len(tasks)}")
