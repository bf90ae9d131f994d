"""A room that is opened over a real ssh connection, which then drops."""

import os
import shlex
import signal

from routes.kit import Far, children
from support.processes import PROGRAM, has
from tui.kit import LISTEN, wait_row


def test_a_dropped_connection_leaves_the_room_running(house, tmux):
    with Far(house) as far:
        sshd = far.sshd(f"SetEnv HOME={house.home}")

        def log_in(*args, term):
            settings = [f"{name}={value}" for name, value in house.env.items() if name != "TERM"]
            command = shlex.join(["env", f"--chdir={house.work}", *settings, PROGRAM, *args])
            ssh = (far.bin / "ssh", "-tt", "-p", sshd.port, "127.0.0.1", command)
            # tmux would continue a stopped program of its own.
            return tmux.open(
                "sh", "-c", '"$@"; exit', "-", *ssh, env={"TERM": term}, size=(120, 40)
            )

        first = log_in("host", *LISTEN, "--name", "alice", "--sbx", "local", term="xterm-256color")
        bob = house.join(first.invite(), "bob")
        first.wait("bob joined")
        wait_row(first, "$")
        first.say("/grant bob")
        bob.wait_roster(lambda roster: roster["bob"]["driver"])
        bob.say(r"/type kept=7\n")
        bob.wait_screen("kept=7")
        os.kill(*children(first), signal.SIGKILL)
        bob.wait("notice", text=has("drive is suspended"))

        second = log_in("attach", term="linux")
        bob.wait("notice", text=has("I am back"))
        wait_row(second, "$ kept=7")

        # A link that has died without a word: the server still takes the terminal to be there.
        os.kill(*children(second), signal.SIGSTOP)
        bob.say(r"/type seq 100000; echo $((kept * 6))\n")
        third = log_in("attach", term="screen")
        wait_row(third, "42")
        os.kill(*children(second), signal.SIGKILL)
        third.say("/quit")
        assert third.wait_exit() == 0
