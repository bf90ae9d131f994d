"""The emulator alone beside libvterm and libtsm, and how it grows with scrollback and screen.

Each figure is the least CPU time of several runs that take turns. Input arrives 4 KiB at a time,
as from a PTY. hackhouse and libtsm keep 10,000 lines of scrollback; libvterm keeps none.
"""

import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from support.processes import PROGRAM

BUILD = Path(PROGRAM).parent
HARNESS = BUILD / "emulator_bench"
INPUT_BYTES = 16_000_000
REPEATS = 5
REACH = {"libvterm": 10, "libtsm": 3}

ENGLISH = "the a of error warning src/main.c 0x7ffd 1024 return static compiling ok linking".split()
WORLD = "привет κόσμος naïve größe 日本語の 文字化け 한국어 ├── → … 🚀 🎉 مرحبا and ok".split()


class Shape(NamedTuple):
    cols: int = 160
    rows: int = 50
    scrollback: int = 10_000


class Result(NamedTuple):
    seconds: float
    heap: int
    screen: list[str]


def plain(rng: random.Random, _: Shape) -> str:
    return " ".join(rng.choices(ENGLISH, k=20))[:79] + "\r\n"


def pen(rng: random.Random) -> str:
    r, g, b = rng.randbytes(3)
    forms = (f"{31 + r % 7}", f"01;{31 + r % 7}", f"38;5;{r}", f"38;2;{r};{g};{b}")
    return f"\x1b[{rng.choice(forms)}m"


def colour(rng: random.Random, _: Shape) -> str:
    return " ".join(f"{pen(rng)}{word}\x1b[0m" for word in rng.choices(ENGLISH, k=10)) + "\r\n"


def unicode(rng: random.Random, _: Shape) -> str:
    return " ".join(rng.choices(WORLD, k=14)) + "\r\n"


def redraw(rng: random.Random, shape: Shape) -> str:
    """A frame of a program like htop: every row addressed, drawn in columns, and erased."""
    frame = "\x1b[?25l"
    for row in range(1, shape.rows + 1):
        words = rng.choices(ENGLISH, k=shape.cols // 16 - 1)
        frame += f"\x1b[{row};1H" + "".join(f"{pen(rng)}{word:16}" for word in words)
        frame += "\x1b[m\x1b[K"
    return frame + "\x1b[H\x1b[?25h"


Workload = Callable[[random.Random, Shape], str]
WORKLOADS: tuple[Workload, ...] = (plain, colour, unicode, redraw)


def write_input(path: Path, workload: Workload, shape: Shape, size: int) -> None:
    rng = random.Random(1)
    block = bytearray()
    while len(block) < 1_000_000:
        block += workload(rng, shape).encode()
    path.write_bytes(block * round(size / len(block)))


def measure(emulator: str, path: Path, shape: Shape) -> Result:
    command = [str(HARNESS), emulator, str(path), *map(str, shape)]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    figures, *screen = output.decode(errors="replace").split("\n")
    seconds, heap = figures.split()
    return Result(float(seconds), int(heap), [row.rstrip() for row in screen])


def best(*runs: tuple[str, Path, Shape]) -> list[Result]:
    rounds = [[measure(*run) for run in runs] for _ in range(REPEATS)]
    return [min(results) for results in zip(*rounds, strict=True)]


def speed(path: Path, result: Result) -> float:
    return path.stat().st_size / result.seconds / 1e6


def compare(folder: Path) -> None:
    print(f"emulator: MB/s of CPU time at {Shape().cols}x{Shape().rows}")
    for workload in WORKLOADS:
        path = folder / workload.__name__
        write_input(path, workload, Shape(), INPUT_BYTES)
        ours, *peers = best(*((name, path, Shape()) for name in ("hackhouse", *REACH)))
        line = f"  {workload.__name__:8} hackhouse {speed(path, ours):5.0f}"
        for (name, reach), peer in zip(REACH.items(), peers, strict=True):
            line += f"   {name} {speed(path, peer):5.1f}"
            line += f" ({peer.seconds / ours.seconds:4.1f} times; reach {reach})"
            if peer.screen != ours.screen:
                line += " [its last screen differs]"
        print(line)


def grow(folder: Path) -> None:
    print("emulator and painter, against the usual size: time for each byte, and heap")
    larger = {"scrollback": Shape(scrollback=100_000), "screen": Shape(cols=506, rows=158)}
    for workload in (plain, redraw):
        usual = folder / "usual"
        write_input(usual, workload, Shape(), 5 * INPUT_BYTES)
        for name, shape in larger.items():
            path = folder / "larger"
            write_input(path, workload, shape, 5 * INPUT_BYTES)
            small, large = best(("painting", usual, Shape()), ("painting", path, shape))
            print(
                f"  {workload.__name__:8} ten times the {name:10}"
                f"  time {speed(usual, small) / speed(path, large):.2f} times"
                f"  heap {small.heap / 2**20:.1f} to {large.heap / 2**20:.1f} MiB"
                f" ({large.heap / small.heap:.1f} times)"
            )


def run() -> None:
    subprocess.run(["ninja", "--quiet", "-C", str(BUILD), HARNESS.name], check=True)
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder))
        grow(Path(folder))
