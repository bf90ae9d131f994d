"""Programs in a real terminal: a private tmux server. Tests get one from the `tmux` fixture."""

import contextlib
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from support.cells import read_cells
from support.processes import PATIENCE, PROGRAM, SANITIZER_MARKS, end_rooms, wait_until

INVITE = re.compile(r"hackhouse://\S+#[\w-]{71}")
SETTINGS = """\
set -g status off
set -g remain-on-exit on
set -g remain-on-exit-format ""
set -g default-terminal tmux-256color
set -g default-shell /bin/sh
set -s set-clipboard on
set -s escape-time 0
set -s exit-empty off
"""


class Window:
    """One program in a terminal of its own."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.pid = int(self.ask("pane_pid"))

    def _run(self, command, *args, **more):
        return self.server.run(command, "-t", self.name, *args, **more)

    def ask(self, variable):
        """One of tmux's format variables, such as `alternate_on`."""
        return self._run("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        """Keys by tmux's names: "F2", "C-x", "Enter"."""
        self._run("send-keys", *keys)

    def send(self, data):
        """Bytes or text, exactly as a terminal would send them."""
        data = data if isinstance(data, bytes) else data.encode()
        self.server.run("load-buffer", "-b", "typed", "-", input=data)
        self._run("paste-buffer", "-d", "-r", "-b", "typed")

    def say(self, line):
        self.send(line + "\r")

    def paste(self, text):
        """In brackets, if the program has asked for them."""
        self.server.run("load-buffer", "-b", "pasted", "-", input=text.encode())
        self._run("paste-buffer", "-d", "-p", "-b", "pasted")

    def mouse(self, button, row, col, release=False):
        """`button` is xterm's number; rows and columns count from 0."""
        self.send(f"\033[<{button};{col + 1};{row + 1}{'m' if release else 'M'}")

    def click(self, row, col):
        self.mouse(0, row, col)
        self.mouse(0, row, col, release=True)

    def resize(self, cols, rows):
        self._run("resize-window", "-x", str(cols), "-y", str(rows))

    def text(self, *flags):
        """The screen. "-e" keeps its styles, and "-J" joins wrapped rows."""
        return self._run("capture-pane", "-p", *flags)

    def rows(self):
        return self.text().removesuffix("\n").split("\n")

    def cells(self):
        return read_cells(self.text("-e", "-N"))

    def cursor(self):
        row, col = self._run("display-message", "-p", "#{cursor_y} #{cursor_x}").split()
        return int(row), int(col)

    def wait(self, wanted, *flags):
        """Waits for a screen that holds `wanted`, or that satisfies it, and returns the screen."""
        test = wanted if callable(wanted) else lambda text: wanted in text
        last = ""

        def look():
            nonlocal last
            last = self.text(*flags)
            return test(last)

        wait_until(look, lambda: f"{wanted!r} on this screen:\n{last}\n{self.server.stderr}")
        return last

    def wait_gone(self, unwanted):
        return self.wait(lambda text: unwanted not in text)

    def invite(self):
        """The invite on the screen, as selecting it in the terminal would give it."""
        return INVITE.search(self.wait(INVITE.search, "-J")).group()

    def tap(self):
        """Returns a function that gives all that the program has written since now."""
        path = self.server.place / f"{self.name}.output"
        path.touch()
        self._run("pipe-pane", f"exec cat >>{path}")
        return lambda: path.read_text(errors="replace")

    def signal(self, number):
        os.kill(self.pid, number)

    def close(self):
        """As closing the terminal's window does."""
        self.server.windows.remove(self)
        self._run("kill-session")

    @property
    def member_pid(self):
        """The background process that this window's hackhouse has started."""
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())

    def is_running(self):
        return self.ask("pane_dead") == "0"

    def wait_exit(self):
        """Returns the exit status, or None after a signal."""
        server = int(self.ask("pid"))

        def has_ended():
            # tmux loses any SIGCHLD that comes while it clears a closed pane's login record, and
            # reaps nothing until the next. That of a `run-shell` can be lost too, which hangs it.
            os.kill(server, signal.SIGCHLD)
            return self.ask("pane_dead_status}#{pane_dead_signal")

        wait_until(has_ended, lambda: f"the program to end:\n{self.text()}")
        status = self.ask("pane_dead_status")
        return int(status) if status else None


class Tmux:
    """Its programs run in `folder` with the environment `env`."""

    def __init__(self, env, folder):
        # The path of a socket must be short.
        self._private = tempfile.TemporaryDirectory(prefix="tmux-")
        self.place = Path(self._private.name)
        self._errors = self.place / "errors"
        self._errors.touch()
        (self.place / "settings").write_text(SETTINGS)
        self.env = env
        self.folder = folder
        self.windows = []
        self._numbers = itertools.count()
        self.run("-f", self.place / "settings", "start-server")

    def run(self, *args, input=b""):
        done = subprocess.run(
            ["tmux", "-u", "-S", self.place / "socket", *args],
            input=input,
            capture_output=True,
            env=self.env,
            cwd=self.folder,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    @property
    def stderr(self):
        """What every program started by `hackhouse` has written there."""
        return self._errors.read_text(errors="replace")

    def open(self, *argv, size=(80, 24), env=None, redirect=""):
        """Any program. `env` is laid over the server's."""
        name = f"window{next(self._numbers)}"
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        command = f"exec {shlex.join(['env', *settings, *map(str, argv)])} {redirect}"
        self.run("new-session", "-d", "-s", name, "-x", str(size[0]), "-y", str(size[1]), command)
        self.windows.append(Window(self, name))
        return self.windows[-1]

    def hackhouse(self, *args, program=PROGRAM, **window):
        return self.open(program, *args, redirect=f"2>>{self._errors}", **window)

    def clipboard(self):
        """What a program last copied by OSC 52."""
        return self.run("show-buffer") if self.run("list-buffers") else ""

    def close(self):
        try:
            faults = end_rooms(self.env["HACKHOUSE_RUNTIME_DIR"])
            for window in reversed(self.windows):
                if window.is_running():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(window.pid, signal.SIGCONT)
                        os.kill(window.pid, signal.SIGHUP)
                    wait_until(lambda window=window: not window.is_running(), "an end on SIGHUP")
            assert not faults, "\n".join(faults)
            assert not any(mark in self.stderr for mark in SANITIZER_MARKS), self.stderr
        finally:
            self.run("kill-server")
            self._private.cleanup()
