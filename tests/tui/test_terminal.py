"""The user's own terminal: its size, its job control, and its state afterwards."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from support.processes import PROGRAM, wait_until
from support.proxy import Proxy
from tui.kit import IN_CHAT, LISTEN, wait_row

HOST = shlex.join([PROGRAM, "host", "--name", "alice", *LISTEN])
MODES = "alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}#{cursor_flag}#{wrap_flag"
AS_FOUND = "00011"


class Login:
    """An interactive shell, and what its terminal was like at first."""

    def __init__(self, tmux):
        self.window = tmux.open("dash", "-i", env={"PS1": "own$ ", "ASAN_OPTIONS": "log_path=asan"})
        self.window.wait("own$")
        self._checks = 0
        self._modes = self._stty()

    def _stty(self):
        self._checks += 1
        self.window.say(f"stty -g >stty; echo checked-$(({self._checks}))")
        self.window.wait(f"checked-{self._checks}")
        return (self.window.server.folder / "stty").read_text()

    def start(self, command=f"{HOST} --sbx local"):
        self.output = self.window.tap()
        self.window.say(command)
        wait_row(self.window, "$")
        wait_until(lambda: self.window.ask("mouse_any_flag") == "1", "the mouse to be taken")
        pid = self.window.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def assert_as_found(self):
        self.window.wait(lambda text: text.rstrip().endswith("own$"))
        assert self.window.ask(MODES) == AS_FOUND
        assert self._stty() == self._modes
        # The tap lags behind the screen.
        wait_until(lambda: f"checked-{self._checks}" in self.output(), self.output)
        for mode in ("2004", "1004"):
            assert self.output().rfind(f"[?{mode}l") > self.output().rfind(f"[?{mode}h") >= 0


@pytest.fixture
def login(tmux):
    return Login(tmux)


@pytest.mark.parametrize("keys", [["/quit", "Enter"], ["C-q"] * 2, ["C-c"] * 2, ["C-d"] * 2])
def test_the_terminal_is_restored_on_leaving(login, keys):
    login.start()
    login.window.press(*keys)
    login.assert_as_found()


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT", "QUIT", "ABRT", "SEGV", "USR1"])
def test_the_terminal_is_restored_after_a_signal(login, name):
    os.kill(login.start(), signal.Signals[f"SIG{name}"])
    login.assert_as_found()


def test_a_failure_to_enter_is_one_line_on_the_main_screen(login, house):
    host = house.host()
    host.stop()
    login.output = login.window.tap()
    login.window.say(f"{PROGRAM} join '{host.invite}'")
    login.window.wait("refused", "-J")
    login.assert_as_found()


@pytest.mark.parametrize("wrapper", ["{}", 'sh -c "{}; true"'])
def test_ctrl_z_suspends_and_fg_returns(login, wrapper):
    login.start(wrapper.format(f"{HOST} --sbx local"))
    login.window.press("d", "r", "a", "f", "t", "C-z")
    login.assert_as_found()
    login.window.say("fg")
    login.window.wait("› draft")
    login.window.press("Enter")
    login.window.wait("alice: draft")


def test_one_ctrl_q_does_not_stop_a_sandbox(screens):
    alice = screens.owner()
    bob = screens.join(alice.way_in)
    alice.press("F2", "C-q")
    alice.wait("again to leave the room and stop your sandbox")
    bob.press("C-q")
    assert bob.wait_exit() == 0
    alice.wait("bob left")


def test_stop_ends_the_shells_programs(screens, house):
    alice = screens.owner()
    alice.say("sh -c 'echo $$ >pid; echo $((6*7)); exec sleep 9999'")
    wait_row(alice, "42")
    processes = [
        Path("/proc", str(int(pid))) for pid in ((house.work / "pid").read_text(), alice.pid)
    ]
    assert house.run("stop", "0").returncode == 0
    wait_until(lambda: not any((process / "cwd").exists() for process in processes), "their end")


def test_ctrl_l_repairs_the_screen(screens):
    alice = screens.host()
    before = alice.wait(lambda text: all(part in text for part in ("Welcome", "· alice", "F1")))
    Path(alice.ask("pane_tty")).write_text("\033[12;1Hscribble")
    alice.wait("scribble")
    alice.press("C-l")
    alice.wait(lambda text: text == before)


def test_a_lost_connection_is_shown_and_ctrl_r_reconnects(screens, house):
    alice = house.host()
    with Proxy() as proxy:
        bob = screens.join(proxy.carry(alice.invite))
        bob.press("C-r")
        wait_until(lambda: proxy.connections == 2, "a new connection")
        bob.wait("● connected")

        proxy.cut()
        bob.wait("offline")
        bob.wait("Ctrl-R reconnect now")
        bob.say("typed meanwhile")
        proxy.mend()
        bob.wait("● connected")
        bob.wait("bob: typed meanwhile")


def test_any_size_works_with_anything_open(screens):
    alice = screens.owner()
    alice.press("F2")
    alice.paste("日本語 and a long line " * 10 + "\n```\ncode\n```")
    alice.press("Enter")
    for keys in (["F1"], ["F1", "F3", "l"], ["C-c", "F4"], ["F4", "F5", "h", "i"], ["F2"]):
        alice.press(*keys)
        for cols, rows in ((1, 1), (2, 3), (7, 2), (19, 6), (21, 8), (300, 4), (5, 70), (80, 24)):
            alice.resize(cols, rows)
            alice.press("PageUp", "PageDown")
            if cols > 18:
                alice.wait(lambda text: "●" in text)
        alice.wait("● connected")
    alice.press("F2", "C-u")
    alice.wait(IN_CHAT)

    alice.resize(24, 5)
    alice.wait(lambda text: "CHAT" in text and IN_CHAT not in text)
    alice.say("tiny")
    alice.wait("alice: tiny")
