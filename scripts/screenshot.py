"""Pictures a real room in tmux, for the README. The programs are real; the model is the tests'
stand-in, which gives REPLIES.

usage: PYTHONPATH=tests python3 scripts/screenshot.py docs/screenshot.svg
"""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from standins.model_server import Call, ModelServer
from support.cells import Cell, Color, Style
from support.processes import House
from support.tmux import Tmux

COLS, ROWS = 140, 27
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, BASELINE, PADDING = 9, 20, 15, 15, 12
FONTS = "'DejaVu Sans Mono',Menlo,Consolas,monospace"
FOREGROUND, BACKGROUND = "#d5dae5", "#161a22"
PALETTE = (
    "#272e3c #f27d86 #8ccf7e #e8bf6a #6cb2f7 #cf9cf2 #67cfd6 #d5dae5 "
    "#838ca1 #ff9aa2 #a9e59c #f7d68f #93c9ff #e0bbfa #8fe3e8 #ffffff"
).split()
# Fonts leave gaps between these, so they are drawn as boxes: left, top, width and height.
SHAPES = {
    "─": (0, 9, CELL_WIDTH, 1),
    "━": (0, 9, CELL_WIDTH, 2),
    "│": (4, 0, 1, CELL_HEIGHT),
    "█": (0, 0, CELL_WIDTH, CELL_HEIGHT),
    "▀": (0, 0, CELL_WIDTH, CELL_HEIGHT // 2),
    "▄": (0, CELL_HEIGHT // 2, CELL_WIDTH, CELL_HEIGHT // 2),
}

PROGRAM = """\
def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle]


assert median([3, 1, 2]) == 2
assert median([1, 2, 3, 4]) == 2.5
print("all good")
"""
FIX = {
    "path": "median.py",
    "old": "ordered[middle]",
    "new": "(ordered[middle] + ordered[~middle]) / 2",
}
REPLIES = (Call("edit", FIX), "An even list has two middles, so it now averages them.")


def rgb(color: Color, default: str) -> str:
    if color is None or isinstance(color, str):
        return color or default
    if color < 16:
        return PALETTE[color]
    if color >= 232:
        return "#" + f"{8 + 10 * (color - 232):02x}" * 3
    steps = ((color - 16) // 36, (color - 16) // 6 % 6, (color - 16) % 6)
    return "#" + "".join(f"{step and 55 + 40 * step:02x}" for step in steps)


def box(x: int, y: int, width: int, height: int, fill: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>'


def draw_run(cells: list[Cell], x: int, y: int) -> Iterator[str]:
    style, width = cells[0].style, len(cells) * CELL_WIDTH
    ink, paper = rgb(style.fg, FOREGROUND), rgb(style.bg, BACKGROUND)
    if "reverse" in style.attributes:
        ink, paper = paper, ink
    if paper != BACKGROUND:
        yield box(x, y, width, CELL_HEIGHT, paper)
    if "underline" in style.attributes:
        yield box(x, y + BASELINE + 2, width, 1, ink)
    letters = [(x + n * CELL_WIDTH, c.text) for n, c in enumerate(cells) if c.text.strip()]
    if shape := SHAPES.get(cells[0].text):
        yield box(x + shape[0], y + shape[1], width - CELL_WIDTH + shape[2], shape[3], ink)
    elif letters:
        places = " ".join(str(place) for place, text in letters for _ in text)
        weight = ' font-weight="bold"' * ("bold" in style.attributes)
        text = escape("".join(text for _, text in letters))
        yield f'<text x="{places}" y="{y + BASELINE}" fill="{ink}"{weight}>{text}</text>'


def run_key(cell: Cell) -> tuple[Style, str]:
    return cell.style, cell.text if cell.text in SHAPES else ""


def picture(rows: list[list[Cell]]) -> str:
    width = max(map(len, rows)) * CELL_WIDTH + 2 * PADDING
    height = len(rows) * CELL_HEIGHT + 2 * PADDING
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="{FONTS}" font-size="{FONT_SIZE}">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
    ]
    for number, row in enumerate(rows):
        x = PADDING
        for _, group in itertools.groupby(row, run_key):
            cells = list(group)
            parts += draw_run(cells, x, PADDING + number * CELL_HEIGHT)
            x += len(cells) * CELL_WIDTH
    return "\n".join([*parts, "</svg>\n"])


def stage(house: House, tmux: Tmux, model: ModelServer) -> list[list[Cell]]:
    hosting = ("host", "--name", "alice", "--listen", "127.0.0.1:0", "--theme", "dark")
    alice = tmux.hackhouse(*hosting, size=(COLS, ROWS), env={"COLORTERM": "truecolor"})
    invite = alice.invite()
    bob = house.join(invite, "bob")
    house.member("agent", invite, "--name", "oracle", "--harness", "native", *model.flags())
    alice.say("/sbx bwrap")
    alice.wait("sandbox is ready")
    bob.wait_screen(any)
    written = PROGRAM.replace("\n", "\\n")
    alice.say(f"/type cat >median.py <<'END'\\n{written}END\\nclear\\n")
    alice.say("/type cat -n median.py; python3 median.py\\n")
    alice.wait("AssertionError")
    carol = house.join(invite, "carol")
    alice.say("/grant bob")
    alice.say("/grant oracle")
    bob.wait_roster(lambda roster: roster["oracle"]["driver"])
    carol.wait_screen(any)
    bob.say("/shell new server")
    alice.wait(lambda text: "server" in text.partition("\n")[0])
    bob.say("/shell main")
    alice.wait("oracle may now act")
    alice.say("/clear")
    alice.say("my median is off. Can anyone see why?")
    bob.wait("chat")
    bob.chat("it fails on an even length")
    model.script(*REPLIES)
    bob.say("/ai !fix median.py")
    alice.wait("1 file changed")
    bob.say("/type python3 median.py\\n")
    alice.wait("\nall good")
    carol.say("/drive")
    alice.wait("carol asks to drive")
    cells: list[list[Cell]] = alice.cells()
    return cells


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(House(Path(folder))) as house,
        contextlib.closing(Tmux(house.env, house.work)) as tmux,
        ModelServer() as model,
    ):
        Path(sys.argv[1]).write_text(picture(stage(house, tmux, model)))


if __name__ == "__main__":
    main()
