"""Real programs give the same cells, cursor and modes in our emulator as in tmux, at many points
along their output."""

import itertools
import re

import pytest

from term.rig import COLS, ROWS, ours, record

CHECKS = 25
LEFT = "\x1b[D"
SOURCE = "".join(
    f"def step_{n}(x):\t# 日本語 🚀 cafe\u0301 {'長い line ' * (n % 13)}\n"
    f'    return "mark{n}" * {n}\n'
    for n in range(100)
)

SESSIONS = {
    "vim": (
        "vim -n -u DEFAULTS -c 'set number cursorline mouse=a' code.py",
        [
            ("", "mark3"),
            ("\x05\x05\x05\x19\x06:echo 6*7000\r", "42000"),
            (":vsplit\rggOhello 世界\x1bjdd3x:echo 7*7000\r", "49000"),
            (":set termguicolors|colorscheme desert|split\rG\x15:echo 8*7000\r", "56000"),
            (":qa!\r", "\x1b[?1049l"),
        ],
    ),
    "htop": (
        "htop -d 1",
        [("", "Quit"), ("\x1bOB\x1bOBt", "List"), ("h", "GPL"), ("xq", "\x1b[?1049l")],
    ),
    "less": (
        "seq 99; less code.py",
        [
            ("", "code.py"),
            ("jjjk ", "mark12"),
            ("/mark50\r", "mark52"),
            ("bkkG", "(END)"),
            ("q", "\x1b[?1049l"),
        ],
    ),
    "nano": (
        "nano -l code.py",
        [
            ("", "Exit"),
            ("x日\x0b\x15\x16\x16", "(x)"),
            ("\x17mark70\r", "70"),
            ("\x18", "Save modified"),
            ("n", "\x1b[?1049l"),
        ],
    ),
    "bash": (
        "PS1='🚀 日本> ' bash --norc",
        [
            ("", "日本> "),
            ("echo " + "wörd " * 20 + "$((6*7))", "7))"),
            (LEFT * 60 + "語", "語"),
            ("\x7f\x7fXY\x01\x1bf\x04 \x05\r", " 42"),
            ("", "日本> "),
            ("\x12wörd", "search"),
            ("\x05\x15ls /usr/\t\t", "share"),
            ("\x15\x0c\x1b[200~echo a\recho $((7*7))\x1b[201~\r", "49\r"),
        ],
    ),
    "ls_and_grep": (
        "ls --color -F /usr/bin /dev; grep --color -n 'line\\|mark' code.py; echo finished",
        [("", "finished")],
    ),
    "top": ("top -d 0.1 -n 3; echo finished", [("", "finished")]),
    "tmux": (
        "tmux -S inner -f /dev/null new 'ls --color -F /usr/bin; read x'"
        " \\; split -h 'seq 77; read x' \\; set destroy-unattached on",
        [("", "│"), ("\x02c", "1:"), ("seq 91 99\r", "98"), ("\x020", "77")],
    ),
}


def pieces(output):
    """Cuts only before a sequence or a line, as tmux is asked for its screen between pieces."""
    places = [found.start() for found in re.finditer(rb"\x1b\[|\n", output)]
    cuts = [0, *places[:: max(len(places) // CHECKS, 1)], places[-1]]
    return [output[start:end] for start, end in itertools.pairwise(cuts)]


def comparable(row):
    """tmux prints no erased cells at the end of a row, whatever their colour."""
    row = list(row)
    while row and row[-1][0] == " ":
        row.pop()
    return row


def text_of(rows):
    return ["".join(cell[0] for cell in row) for row in rows]


@pytest.mark.parametrize("name", SESSIONS)
def test_the_screen_is_that_of_tmux(house, tmux, name):
    (house.work / "code.py").write_text(SOURCE)
    chunks = pieces(record(house, *SESSIONS[name]))
    seen = set()

    for chunk, screen in zip(chunks, ours(chunks, "screen", COLS, ROWS), strict=True):
        theirs = tmux.show(chunk)
        wanted = [comparable(row) for row in theirs["rows"]]
        rows = [
            comparable((char, *style) for text, *style in row for char in text)
            for row in screen["rows"]
        ]
        assert text_of(rows) == text_of(wanted), chunk
        assert rows == wanted, chunk
        assert (screen["cursor"], screen["modes"]) == (theirs["cursor"], theirs["modes"]), chunk
        seen.add(repr(rows))
    assert len(seen) > 5
