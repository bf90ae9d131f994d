"""Whole screens, against the files in snapshots/. HACKHOUSE_SNAPSHOTS=write renews those."""

import os
import re
import time
from pathlib import Path

import pytest

from tui.kit import drive, wait_row

FOLDER = Path(__file__).with_name("snapshots")
MESSAGE = (
    "alice: this line is long enough to wrap in either window, which it should do between words:"
    "\n```sh\nseq 3\n```"
)


def without_what_varies(text, invite):
    wrapped = "\n?".join(map(re.escape, invite))
    text = re.sub(wrapped, lambda found: re.sub(".", "#", found.group()), text)
    return re.sub(r"\b\d\d:\d\d\b", "hh:mm", text)


def assert_snapshot(window, name, invite):
    path = FOLDER / f"{name}-{window.ask('pane_width')}x{window.ask('pane_height')}.txt"
    if os.environ.get("HACKHOUSE_SNAPSHOTS") == "write":
        time.sleep(2)
        path.write_text(without_what_varies(window.text(), invite))
    window.wait(lambda text: without_what_varies(text, invite) == path.read_text())


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
def test_screens(screens, size):
    alice = screens.host(size=size)
    invite = alice.way_in
    assert_snapshot(alice, "first", invite)

    bob = screens.join(invite, size=size)
    alice.wait("bob joined")
    alice.say("/sbx local")
    wait_row(bob, "$")
    bob.paste(MESSAGE)
    bob.press("Enter")
    alice.wait("seq 3")
    bob.press("F2")
    assert_snapshot(alice, "owner", invite)

    alice.press("F8")
    bob.wait("bob may now drive")
    drive(bob)
    bob.say("seq 3")
    assert_snapshot(bob, "driver", invite)
    bob.press("F4")
    assert_snapshot(bob, "zoomed", invite)
