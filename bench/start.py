"""From starting `host` to its invite, and from starting `join` to the shared screen, both full
screen, beside an ssh login that runs nothing."""

import statistics
import subprocess
import time

from bench.kit import new_house, private_sshd, report
from bench.shared_shells import terminal
from support.processes import PROGRAM, House

TURNS = 21


def milliseconds_to_draw(house: House, mark: str, *args: str) -> float:
    started = time.perf_counter()
    with terminal(house, PROGRAM, *args) as screen:
        screen.expect(mark.encode())
        return (time.perf_counter() - started) * 1000


def milliseconds_to_run(*argv: str) -> float:
    started = time.perf_counter()
    subprocess.run(argv, check=True, stdin=subprocess.DEVNULL)
    return (time.perf_counter() - started) * 1000


def run() -> None:
    with new_house() as house, private_sshd(house.home) as options:
        host = house.host("--sbx", "local")
        host.say(r"/type printf '\\u4e00'\n")
        host.wait_screen("一")
        turns = [
            (
                milliseconds_to_draw(house, "hackhouse://", "host", "--listen", "127.0.0.1:0"),
                milliseconds_to_draw(house, "一", "join", host.invite, "--name", f"guest{turn}"),
                milliseconds_to_run("ssh", *options, "127.0.0.1", "true"),
            )
            for turn in range(TURNS)
        ]
    hosting, joining, login = map(statistics.median, zip(*turns, strict=True))
    report("host to its invite", "ms", hosting, "an ssh login", login, "at most 0.25")
    report("join to the screen", "ms", joining, "an ssh login", login, "at most 0.25")
