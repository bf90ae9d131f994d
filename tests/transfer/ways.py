"""Each way in which a copy travels, between members that are ordinary users."""

import os
from pathlib import Path

import pytest

from support.processes import has

ROUND_TRIPS = [
    ("local", "send"),
    *((engine, way) for engine in ("local", "bwrap", "podman") for way in ("owner", "driver")),
    *(pytest.param(engine, "driver", marks=pytest.mark.real) for engine in ("docker", "multipass")),
]


class Ways:
    """Alice owns the sandbox and Bob drives. `way` is "send", "owner" or "driver"."""

    def __init__(self, house, site, way):
        self.site, self.way = site, way
        launch = {"program": site.program, "umask": 0o022} | site.launch
        self.inbox = site.home / "in"
        self.outside = site.home / "outside"
        self.outside.mkdir()
        self.alice = house.host("--downloads", self.inbox, **launch)
        self.bob = house.join(self.alice, "bob", "--downloads", self.inbox, **launch)
        self.member = self.alice if way == "owner" else self.bob
        self.commands = 0
        if way != "send":
            self.alice.summon(site.summon)
            self.alice.grant(self.bob)
            self.shell("mkdir place && cd place")

    def shell(self, command):
        """Runs it in the shared shell, where it must succeed."""
        self.commands += 1
        self.alice.say(rf"/type {command}; echo status-{self.commands}-$?.\n")
        ending = f"status-{self.commands}-"
        done = [f"{ending}{status}." for status in range(256)]
        screen = self.alice.wait_screen(lambda rows: any(mark in "".join(rows) for mark in done))
        assert done[0] in "".join(screen["rows"]), screen["rows"]

    def own(self, path):
        """Gives a tree to the members' user."""
        user = self.site.yard.user
        for entry in (path, *path.rglob("*")):
            os.chown(entry, user.pw_uid, user.pw_gid, follow_symlinks=False)
        return path

    def put(self, path):
        return self.member.ask(f"/sbx put {path}", "file")

    def get(self, typed):
        return self.member.ask(f"/sbx get {typed}", "file")

    def carry(self, path):
        """To another member, or into the sandbox and out again. Returns the copy."""
        if self.way == "send":
            mark = self.bob.mark()
            self.alice.say(f"/send bob {path}")
            self.bob.wait("offer", after=mark)
            return arrived(self.bob.ask("/accept", "file"))
        outcome = self.put(path)
        assert outcome["state"] == "sent", outcome
        return arrived(self.get(path.name))

    def notes(self, name, member=None):
        notices = (member or self.member).seen("notice", text=has(f"in {name}:\n"))
        return [line for notice in notices for line in notice["text"].splitlines()[1:]]

    def close(self):
        self.bob.stop()
        self.alice.stop()


def arrived(outcome):
    assert outcome["state"] == "received", outcome
    return Path(outcome["path"])


@pytest.fixture
def ways_for(house, engine_for):
    opened = []

    def make(engine, way):
        opened.append(Ways(house, engine_for(engine), way))
        return opened[-1]

    yield make
    for ways in opened:
        ways.close()
