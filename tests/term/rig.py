"""Records real programs, and shows the same bytes to our emulator and to a private tmux."""

import contextlib
import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import termios
from pathlib import Path

from support.processes import PATIENCE, PROGRAM, wait_until

TOOL = Path(PROGRAM).with_name("terminal_tool")
COLS, ROWS = 80, 24

# As in cell.h.
INDEXED, RGB = 1 << 24, 2 << 24
ATTRIBUTES = {1: 1, 2: 2, 3: 4, 5: 8, 7: 16, 8: 32, 9: 64, 53: 128, 4: 256}
LINE_DRAWING = dict(zip("`afgjklmnqtuvwx~", "◆▒°±┘┐┌└┼─├┤┴┬│·", strict=True))
MODES = "cursor_flag alternate_on keypad_cursor_flag keypad_flag mouse_any_flag".split()


def ours(chunks, *args):
    framed = b"".join(len(chunk).to_bytes(4) + chunk for chunk in chunks)
    done = subprocess.run([TOOL, *map(str, args)], input=framed, stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def record(house, command, steps):
    """Each step is keys, and text that the program then writes. Returns all its output."""
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLS, 0, 0))
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    argv = ["setsid", "--ctty", "sh", "-c", command]
    program = subprocess.Popen(argv, cwd=house.work, env=house.env, **streams)
    output, start = b"", 0
    try:
        for keys, wanted in steps:
            start = len(output) if keys else start
            os.write(master, keys.encode())
            while wanted.encode() not in output[start:]:
                ready = select.select([master], [], [], PATIENCE)[0]
                assert ready and len(output) < 1 << 20, f"no {wanted!r} in {output[start:][:3000]}"
                output += os.read(master, 65536)
            start = output.index(wanted.encode(), start)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)
        program.wait()
        os.close(master)
        os.close(slave)
    return output


def apply_sgr(style, params):
    fg, bg, attrs = style
    codes = iter(int(code or 0) for code in params.replace("5:3", "53").split(";"))
    for code in codes:
        color = None
        if code in (38, 48) and next(codes) == 5:
            color = INDEXED | next(codes)
        elif code in (38, 48):
            color = RGB | next(codes) << 16 | next(codes) << 8 | next(codes)
        elif code // 10 in (3, 4, 9, 10):
            color = 0 if code % 10 == 9 else INDEXED | code % 10 + 8 * (code >= 90)
        elif code == 0:
            fg = bg = attrs = 0
        else:
            attrs |= ATTRIBUTES[code]
        if color is not None:
            fg, bg = (color, bg) if code // 10 in (3, 9) else (fg, color)
    return fg, bg, attrs


def styled_rows(capture):
    """Rows of (code point, fg, bg, attributes) from what `capture-pane -e` printed."""
    rows, style, drawing = [[]], (0, 0, 0), False
    for params, char in re.findall(r"\x1b\[([\d;:]*)m|(.)", capture, re.DOTALL):
        if not char:
            style = apply_sgr(style, params)
        elif char in "\x0e\x0f":
            drawing = char == "\x0e"
        elif char == "\n":
            rows.append([])
        else:
            rows[-1].append((LINE_DRAWING.get(char, char) if drawing else char, *style))
    return rows[:ROWS]


class Tmux:
    """One pane that shows whatever it is given, and keeps what is typed at it in `typed`."""

    def __init__(self, house):
        self._env = house.env
        self._socket = house.home / "tmux"
        self._shown = 0
        self.typed = house.home / "typed"
        fifo = house.home / "shown"
        os.mkfifo(fifo)
        self._fifo = os.open(fifo, os.O_RDWR)
        pane = f"stty raw -echo; cat {fifo} & exec cat >{self.typed}"
        self.run("-f", "/dev/null", "new-session", "-d", "-x", str(COLS), "-y", str(ROWS), pane)
        wait_until(self.typed.exists, "the pane")

    def run(self, *args):
        argv = ["tmux", "-u", "-S", self._socket, *args]
        return subprocess.run(argv, env=self._env, stdout=subprocess.PIPE, check=True).stdout

    def show(self, chunk):
        """The screen after `chunk`. A new title tells when tmux has read it all."""
        self._shown += 1
        os.write(self._fifo, chunk + b"\x1b]2;%d\a" % self._shown)
        names = ["pane_title", "cursor_y", "cursor_x", *MODES]
        query = ["display", "-p", ",".join(f"#{{{name}}}" for name in names)]

        def look():
            answer = self.run(*query, ";", "capture-pane", "-peN").decode()
            return answer.startswith(f"{self._shown},") and answer

        state, capture = wait_until(look, "tmux to catch up").split("\n", 1)
        _, row, col, *modes = map(int, state.split(","))
        return {"rows": styled_rows(capture), "cursor": [row, min(col, COLS - 1)], "modes": modes}

    def close(self):
        os.close(self._fifo)
        self.run("kill-server")
