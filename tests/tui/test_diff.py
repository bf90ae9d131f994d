"""A real task's outcome and diff, on the full screen and in plain mode."""

import pytest

from agent.kit import Room, finish
from standins.model_server import Call
from support.processes import wait_until
from tui.kit import escape, find, style_of, wait_draft

GREEN, RED, WHEEL_DOWN = 2, 1, 65
LONG_LINE = "word-" * 30 + "END"
WORK = f"""
printf 'kept\\n\\tnew\\n{LONG_LINE}\\n\\033[2J\\n' >a.txt; seq 100 >b.txt; printf '\\0' >c.bin
echo "no rule for $((6 * 7))"; exit 2
"""


@pytest.fixture
def room(house, server):
    room = Room(house, server)
    room.granted("--harness", "native")
    (house.work / "a.txt").write_text("kept\nold\n")
    (house.home / "task.sh").write_text(WORK)
    server.script(Call("run", {"command": "sh ~/task.sh"}), "Done.")
    return room


def test_a_task_shows_its_failed_step_its_files_and_its_diff(room, screens, tmux):
    bob = screens.join(room.alice.invite)
    bob.say("/layout chat")
    room.alice.wait_roster(lambda roster: "bob" in roster)
    finish(room.alice, "work")
    screen = bob.wait("/ai diff shows the change, and /ai undo takes it back")
    assert "+3 -1    a.txt" in screen and "+100 -0  b.txt" in screen and "binary   c.bin" in screen
    assert [style_of(bob, part).fg for part in ("no rule for 42", "+100", "-1")] == [
        RED,
        GREEN,
        RED,
    ]

    bob.say("/ai diff")
    bob.wait("1 of 3: a.txt")
    assert [style_of(bob, line).fg for line in ("-old", "+    new", "+␛[2J")] == [RED, GREEN, GREEN]
    first, last = find(bob, "+word")[0], find(bob, "END")
    bob.mouse(0, first, 0)
    bob.mouse(32, last[0], last[1] + 2)
    bob.mouse(0, last[0], last[1] + 2, release=True)
    assert wait_until(tmux.clipboard) == f"+{LONG_LINE}"

    for keys, top_row in [
        (["n"], "diff --git a/b.txt b/b.txt"),
        (["Down", "j", "j", "j", "j", "j"], "+1"),
        (["Space"], "+20"),
        (["PageDown"], "+39"),
        (["b", "Up"], "+19"),
        (["G", "n"], "diff --git a/c.bin b/c.bin"),
        (["p", "p"], "diff --git a/a.txt b/a.txt"),
    ]:
        bob.press(*keys)
        bob.wait(lambda text, wanted=top_row: text.split("\n")[1].rstrip() == wanted)
    bob.mouse(WHEEL_DOWN, 5, 5)
    bob.wait(lambda text: text.split("\n")[1].startswith("+++ b/a.txt"))
    bob.press("x")
    bob.wait("first close the diff")
    bob.press("/", "q")
    wait_draft(bob, "/q")
    bob.press("BSpace", "BSpace", "q")
    bob.wait("type a message")
    bob.say("/ai diff")
    bob.wait("1 of 3: a.txt")
    escape(bob, "1 of 3")
    assert room.alice.chats() == ["/ai !work", "Done."]


def test_plain_mode_prints_the_files_and_the_diff(room, house):
    bob = house.start("join", room.alice.invite, "--name", "bob", "--plain")
    room.alice.wait_roster(lambda roster: "bob" in roster)
    (house.home / "task.sh").write_text("printf 'kept\\n\\tnew\\n' >a.txt; touch $(seq 11)")
    finish(room.alice, "work")
    bob.wait_line("/ai diff shows the change")
    start = bob.lines.index("* 12 files changed:")
    assert bob.lines[start + 1] == "  +0 -0  1" and bob.lines[start + 11] == "  and 2 more"
    bob.say("/ai diff")
    bob.wait_line("+\tnew")
    assert bob.lines[-3:] == ["   kept", "  -old", "  +\tnew"]
