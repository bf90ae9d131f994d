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

# Written once the prompts were settled. Never tune a prompt on these.
FRESH_TASKS = [
    Task(
        "copy",
        "Make a backup of config.ini called config.ini.bak",
        "echo a=1 > config.ini",
        "grep -qx a=1 config.ini && cmp config.ini config.ini.bak",
        "cp config.ini config.ini.bak",
    ),
    Task(
        "append",
        "Add the line milk to the end of shopping.txt",
        r"printf 'eggs\nrice\n' > shopping.txt",
        """test "$(xargs < shopping.txt)" = 'eggs rice milk'""",
        "echo milk >> shopping.txt",
    ),
    Task(
        "join",
        "Put part1.txt and part2.txt together, in that order, as whole.txt",
        "echo one > part1.txt; echo two > part2.txt",
        """test "$(xargs < whole.txt)" = 'one two'""",
        "cat part1.txt part2.txt > whole.txt",
    ),
    Task(
        "tail",
        "Save the last 3 lines of events.log as recent.log",
        "seq 20 > events.log",
        """test "$(xargs < recent.log)" = '18 19 20'""",
        "tail -n 3 events.log > recent.log",
    ),
    Task(
        "upper",
        "Write the text of motto.txt in capital letters to loud.txt",
        "echo carpe diem > motto.txt",
        "grep -qx 'CARPE DIEM' loud.txt",
        "tr a-z A-Z < motto.txt > loud.txt",
    ),
    Task(
        "move",
        "Move all the .jpg files into a new folder called photos",
        "touch a.jpg b.jpg c.txt",
        "test -f photos/a.jpg -a -f photos/b.jpg -a -f c.txt -a ! -e a.jpg",
        "mkdir photos; mv *.jpg photos",
    ),
    Task(
        "private",
        "Let only its owner read and write diary.txt",
        "echo x > diary.txt; chmod 644 diary.txt",
        "test $(stat -c %a diary.txt) = 600",
        "chmod 600 diary.txt",
    ),
    Task(
        "link",
        "Make a symbolic link named current that points to the folder v2",
        "mkdir v1 v2",
        "test -L current -a current -ef v2",
        "ln -s v2 current",
    ),
    Task(
        "unpack",
        "Decompress report.txt.gz",
        "echo figures | gzip > report.txt.gz",
        "grep -qx figures report.txt",
        "gunzip report.txt.gz",
    ),
    Task(
        "strip",
        "Remove the comment lines, which start with #, from hosts.list",
        r"printf '# old\nalpha\n# new\nbeta\n' > hosts.list",
        """test "$(xargs < hosts.list)" = 'alpha beta'""",
        "sed -i '/^#/d' hosts.list",
    ),
    Task(
        "column",
        "List the email addresses of users.csv in emails.txt, without the header",
        r"printf 'name,email\nann,a@x.test\nbo,b@x.test\n' > users.csv",
        """test "$(xargs < emails.txt)" = 'a@x.test b@x.test'""",
        "tail -n +2 users.csv | cut -d, -f2 > emails.txt",
    ),
    Task(
        "common",
        "Write the word that occurs most often in votes.txt to winner.txt",
        r"printf 'red\nblue\nred\ngreen\nblue\nred\n' > votes.txt",
        "grep -qw red winner.txt && ! grep -q -e blue -e green winner.txt",
        "sort votes.txt | uniq -c | sort -n | tail -n 1 > winner.txt",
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
    parser.add_argument("--fresh", action="store_true", help="a second dozen, not tuned for")
    parser.add_argument("--only", nargs="+", choices=[task.name for task in TASKS + FRESH_TASKS])
    parser.add_argument("--show", action="store_true", help="print the chat of each task")
    options, flags = parser.parse_known_args()
    tasks = FRESH_TASKS if options.fresh else TASKS
    if options.only:
        tasks = [task for task in TASKS + FRESH_TASKS if task.name in options.only]
    passed = 0
    for task in tasks:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(House(Path(folder))) as h:
            good, remark = attempt(h, task, options.sbx, flags, options.show)
        passed += good
        took = time.monotonic() - began
        print(f"{task.name:8} {'pass' if good else 'FAIL'} {took:4.0f} s  {remark}", flush=True)
    print(f"tasks passed: {passed} of {len(tasks)}")
