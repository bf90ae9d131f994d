"""Taking up a detached room beside `tmux attach`; what an attached window adds to a key's echo; and
what a detached room costs while nothing happens."""

import statistics
import subprocess
import time

from bench.echo import Typist, compare, take_turns
from bench.kit import cpu_seconds, new_house, report
from bench.shared_shells import F2, PROMPT, settle, terminal
from support.processes import PROGRAM, House

TURNS = 41
IDLE_SECONDS = 30


def milliseconds_to_prompt(house: House, *argv: str) -> float:
    started = time.perf_counter()
    with terminal(house, *argv) as screen:
        screen.expect(PROMPT)
        return (time.perf_counter() - started) * 1000


def measure(house: House, tmux: tuple[str, ...]) -> None:
    ours, peer = (PROGRAM, "attach"), (*tmux, "attach")
    with terminal(house, *ours) as window, terminal(house, *peer) as other:
        window.expect(b"$")
        window.type(F2)
        other.expect(b"$")
        settle(window)
        settle(other)
    turns = [[milliseconds_to_prompt(house, *way) for way in (ours, peer)] for _ in range(TURNS)]
    own, by_tmux = map(statistics.median, zip(*turns, strict=True))
    report("attach to the prompt", "ms", own, "tmux attach", by_tmux, "at most 2")

    pid = house.rooms()["0"]["pid"]
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    print(
        f"detached and idle: {(cpu_seconds(pid) - before) * 1e3:.2f} ms of CPU in {IDLE_SECONDS} s"
    )

    with terminal(house, *ours) as window, terminal(house, *peer) as other:
        window.expect(PROMPT)
        other.expect(PROMPT)
        typists = Typist(house, window), Typist(house, other)
        before = cpu_seconds(window.process.pid)
        own_echo, tmux_echo = take_turns(*typists)
        spent = cpu_seconds(window.process.pid) - before
    compare("the owner's key to echo", own_echo, "tmux", tmux_echo, "none", "none")
    print(f"the attached process, over those keys: {spent * 1e3:.2f} ms of CPU (reach: 0)")


def run() -> None:
    with new_house() as house:
        tmux = ("tmux", "-u", "-f", "/dev/null", "-S", str(house.home / "tmux"))
        house.detached("--sbx", "local")
        subprocess.run([*tmux, "new", "-d", "bash"], env=house.env, cwd=house.work, check=True)
        try:
            measure(house, tmux)
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)
