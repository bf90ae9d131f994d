"""Checkouts to bring in, and a room to bring them into."""

import hashlib
import itertools
import os
import subprocess
from pathlib import Path

from support.processes import has

GIT_ENV = {
    "PATH": os.defpath,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    **{f"GIT_{who}_NAME": "alice" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "alice@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}
counter = itertools.count()


class Checkout:
    def __init__(self, path, **identity):
        self.path, self.identity = Path(path), identity

    def __str__(self):
        return str(self.path)

    def sh(self, script, check=True):
        done = subprocess.run(
            ["sh", "-ec", f'mkdir -p "$0"; cd "$0"; {script}', self.path],
            **{"env": GIT_ENV, "cwd": "/", "capture_output": True, **self.identity},
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def start(self, *flags):
        self.sh(
            f"git init -q -b main {' '.join(flags)};"
            "mkdir src; echo one >src/a.txt; echo two >b.txt;"
            "printf '.env\\nbuild/\\n' >.gitignore; git add .; git commit -qm first"
        )
        return self

    def files(self, under=""):
        """A digest of each file, git's own too."""
        paths = (path for path in (self.path / under).rglob("*") if path.is_file())
        return {
            str(path.relative_to(self.path)): hashlib.sha256(path.read_bytes()).digest()
            for path in paths
        }


def shell(member, script):
    """Runs it in the shared shell, and gives what it printed."""
    n = next(counter)
    member.say(rf"/type clear; echo; {{ {script}; }} 2>&1 | cat; echo end$(({n}))\n")
    rows = member.wait_screen(lambda rows: f"end{n}" in rows)["rows"]
    rows = rows[1 : rows.index(f"end{n}")]
    return "".join(row if len(row) == 80 else f"{row}\n" for row in rows).removesuffix("\n")


def cd(member, folder):
    member.say(rf"/type cd {folder}\n")
    return shell(member, "pwd -P")


def outcome(member, line, event):
    """The event that a line leads to. An error fails the test at once."""
    mark = member.mark()
    member.say(line)
    found = member._wait_for(
        lambda: next((e for e in member.events[mark:] if e["event"] in (event, "error")), None),
        event,
    )
    assert found["event"] == event, found
    return found


def bring(owner, checkout):
    event = outcome(owner, f"/project {checkout}", "project")
    assert event["state"] == "ready"
    return event["path"]


def pull(member, path=""):
    event = outcome(member, f"/project pull {path}", "project")
    assert event["state"] == "pulled"
    return event["branch"]


def undo(member, line="/ai undo"):
    return member.ask(line, "notice", text=has("undid the task"))["text"]


class Pair:
    """alice, who owns a local sandbox, and bob, who has no drive yet."""

    def __init__(self, house):
        self.alice = house.host()
        self.alice.summon()
        self.bob = house.join(self.alice, "bob")
        self.bob.wait("sandbox", state="ready")

    def notices(self):
        return "\n".join(event["text"] for event in self.alice.seen("notice"))
