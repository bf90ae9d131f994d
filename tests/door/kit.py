"""What the tests of the door share."""

import re

from support.processes import Member, has


def knock(house, invite, name, *flags):
    """A guest who is not in yet."""
    return house.start("join", invite, "--name", name, "--json", *flags, kind=Member)


def invite_from(host, line):
    text = host.ask(line, "notice", text=has("://"))["text"]
    return re.search(r"\w+://\S+", text)[0]


def assert_refused(house, invite, reason):
    done = house.run("join", invite, "--name", "eve", "--json")
    assert done.returncode == 1 and reason in done.stderr
    assert '"chat"' not in done.stdout and '"ready"' not in done.stdout
