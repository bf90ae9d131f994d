"""Our paint in the vt100 crate, which hack-house's client draws from."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from support.processes import wait_until

pytestmark = [pytest.mark.real, pytest.mark.skipif(not shutil.which("cargo"), reason="no cargo")]

ROWS, COLS = 12, 30
TEXTS = [
    "word ",
    "a longer run of text ",
    "日本語",
    "e\u0301",
    "🙂",
    "─│┌",
    "\033(0lqk\033(B",
    "\t",
]
CONTROLS = ["\r\n", "\r\n", "\n\n\n\n", "\b", "\033M", "\033[K", "\033[1K", "\033[J", "\033[r"]
MODES = ["\033[?1049h", "\033[?1049l", "\033[4h", "\033[4l", "\033[?7l", "\033[?7h", "\033[3;9r"]


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    shutil.copytree(Path(__file__).parent / "viewer", folder, dirs_exist_ok=True)
    subprocess.run(["cargo", "build", "-q", "--target-dir", "."], cwd=folder, check=True)

    def view(client):
        argv = [folder / "debug/viewer", str(ROWS), str(COLS)]
        done = subprocess.run(argv, input=client.output(), capture_output=True, check=True)
        cursor, *lines = done.stdout.decode().removesuffix("\n").split("\n")
        screen = {"rows": lines[:ROWS], "cursor": [*map(int, cursor.split())]}
        return {"event": "screen", "shell": "main", **screen}, lines[ROWS:]

    return view


@pytest.fixture
def owner(our_room):
    bob = our_room.ours("bob", "--size", f"{COLS}x{ROWS}")
    bob.summon()
    return bob


def agree(viewer, owner, client):
    wait_until(
        lambda: viewer(client)[0] == owner.screen(),
        lambda: f"equal screens:\n{viewer(client)[0]}\n{owner.screen()}",
    )


def scribble(dice):
    choices = [
        lambda: dice.choice(TEXTS),
        lambda: dice.choice(TEXTS),
        lambda: dice.choice(CONTROLS),
        lambda: dice.choice(MODES + CONTROLS),
        lambda: f"\033[{dice.randint(1, ROWS)};{dice.randint(1, COLS)}H",
        lambda: f"\033[{dice.randint(1, 4)}{dice.choice('LMSTPX@b')}",
        lambda: f"\033[{dice.choice([0, 1, 2, 7, 31, 44, '4:3', '38;5;99', '48;2;1;2;3'])}m",
    ]
    return "".join(dice.choice(choices)() for _ in range(dice.randint(1, 40)))


@pytest.mark.parametrize("seed", range(4))
def test_any_screen_is_drawn_right_from_the_start_and_for_a_late_joiner(
    our_room, owner, viewer, house, seed
):
    dice = random.Random(seed)
    ann = our_room.theirs("ann")
    script = "stty -echo; touch ready; while read n; do cat $n; touch $n.shown; done"
    owner.say(f"/type cd {house.work}; {script}\\n")
    wait_until((house.work / "ready").exists)
    for step in range(60):
        (house.work / str(step)).write_text(scribble(dice))
        owner.say(f"/type {step}\\n")
        wait_until((house.work / f"{step}.shown").exists)
        agree(viewer, owner, ann)
        if step % 10 == 9:
            late = our_room.theirs(f"late{step}")
            agree(viewer, owner, late)
            late.close()


def test_styles_and_a_pager(our_room, owner, viewer, house):
    ann = our_room.theirs("ann")
    styles = ["1;38;5;33;48;5;226", "3;38;2;1;2;3", "4:3;58;5;1;92", "7;2;9;53", "0"]
    (house.work / "styles").write_text("".join(f"\033[{style}m@\033[m" for style in styles))
    owner.say(f"/type clear; cat {house.work}/styles\\n")
    owner.wait_screen("@@@@@")
    for client in (ann, our_room.theirs("late")):
        agree(viewer, owner, client)
        assert viewer(client)[1] == [
            "Idx(33) Idx(226) [true, false, false, false]",
            "Rgb(1, 2, 3) Default [false, true, false, false]",
            "Idx(10) Default [false, false, true, false]",
            "Default Default [false, false, false, true]",
            "Default Default [false, false, false, false]",
        ]

    for keys, sign in (("seq 100 199 | less\\n", "110"), ("jjj", "113"), ("kk", "101"), ("q", "@")):
        owner.say(f"/type {keys}")
        owner.wait_screen(sign)
        agree(viewer, owner, ann)
