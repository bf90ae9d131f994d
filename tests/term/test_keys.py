"""Keys as terminfo and a real tmux say that they are sent."""

import subprocess

import pytest

from support.processes import wait_until
from term.rig import ours

CAPABILITIES = {
    "kcuu1": "up",
    "kcud1": "down",
    "kcuf1": "right",
    "kcub1": "left",
    "khome": "home",
    "kend": "end",
    "kich1": "insert",
    "kdch1": "delete",
    "kpp": "pageup",
    "knp": "pagedown",
    **{f"kf{n}": f"f{n}" for n in range(1, 13)},
}


def sent_by(terminal):
    script = "".join(f"tput -T {terminal} {name}; echo\n" for name in CAPABILITIES)
    return subprocess.run(["sh", "-ec", script], capture_output=True, check=True).stdout.split()


@pytest.mark.parametrize(
    "terminal", ["xterm-256color", "rxvt-unicode", "rxvt", "linux", "tmux-256color", "screen"]
)
def test_any_terminals_keys_reach_the_program_as_xterms(terminal):
    answers = ours(sent_by(terminal), "keys")

    assert [answer["names"] for answer in answers] == [[name] for name in CAPABILITIES.values()]
    assert [answer["sent"].encode() for answer in answers] == sent_by("xterm-256color")


def test_keys_from_a_real_tmux(tmux):
    keys = {
        "Home": "home",
        "End": "end",
        "DC": "delete",
        "F2": "f2",
        "F5": "f5",
        "BTab": "shift-tab",
        "C-Left": "ctrl-left",
        "S-F5": "shift-f5",
        "M-Up": "alt-up",
        "M-x": "alt-x",
        "C-x": "ctrl-x",
        "BSpace": "backspace",
        "Enter": "enter",
    }
    tmux.run("send-keys", *keys)
    wait_until(lambda: tmux.typed.read_bytes().endswith(b"\r"), "the keys")

    assert ours([tmux.typed.read_bytes()], "keys")[0]["names"] == list(keys.values())
