"""A shell that prints as fast as it can: `cat` of 100 MB, and Ctrl-C under `yes` on a slow link."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from bench import shared_shells
from bench.kit import Terminal, new_house, report
from bench.shared_shells import PROMPT

LINES = 100_000_000 // 81
CAT_TURNS = 5
INTERRUPT_TURNS = 15
SLOW_LINK = "tbf rate 1mbit burst 4kb latency 400ms"


def seconds_to_prompt(guest: Terminal, keys: bytes, mark: bytes) -> float:
    started = time.perf_counter()
    guest.type(keys)
    guest.expect(mark)
    seconds = time.perf_counter() - started
    guest.rest(0.5)
    return seconds


def compare_cat() -> None:
    with new_house() as house, contextlib.ExitStack() as stack:
        with open(house.work / "lines", "w") as lines:
            lines.writelines(
                f"{n * 7919:010} {'the quick brown fox ' * 4:.69}\n" for n in range(LINES)
            )
        ways = (shared_shells.ours, shared_shells.bare, shared_shells.ssh_tmux)
        guests = [stack.enter_context(way(house)).guest for way in ways]
        turns = []
        for turn in range(CAT_TURNS):
            mark = chr(0x4E00 + turn)
            command = f"cat lines; printf '\\u{ord(mark):x}\\n'\r".encode()
            turns.append([seconds_to_prompt(guest, command, mark.encode()) for guest in guests])
    own, limit, peer = map(statistics.median, zip(*turns, strict=True))
    report("cat of 100 MB", "s", own, "a bare PTY", limit, "at most 1.15")
    report("cat of 100 MB", "s", own, "ssh into tmux", peer, "at most 0.56")


@contextlib.contextmanager
def slow_link() -> Iterator[shared_shells.Path]:
    """Two network namespaces of our own, with 1 Mbit/s each way between them."""
    sides = [f"hackhouse-bench-{os.getpid()}-{n}" for n in (1, 2)]
    commands = [f"ip netns add {side}" for side in sides]
    commands += [f"ip link add link0 netns {sides[0]} type veth peer link0 netns {sides[1]}"]
    for n, side in enumerate(sides, 1):
        commands += [f"ip -n {side} address add 192.0.2.{n}/24 dev link0"]
        commands += [f"ip -n {side} link set {device} up" for device in ("lo", "link0")]
        commands += [f"tc -n {side} qdisc add dev link0 root {SLOW_LINK}"]
    try:
        for command in commands:
            subprocess.run(command.split(), check=True)
        yield shared_shells.Path("192.0.2.1", *(("ip", "netns", "exec", side) for side in sides))
    finally:
        for side in sides:
            subprocess.run(["ip", "netns", "delete", side], check=False)


def milliseconds_to_interrupt(guest: Terminal, command: str, turn: int) -> float:
    guest.type(f"clear; {command}\r".encode())
    # Another length each turn, so as not to keep step with anyone's frames.
    guest.rest(2 + turn * 0.017)
    return 1000 * seconds_to_prompt(guest, b"\x03", PROMPT)


def compare_interrupt() -> None:
    with (
        new_house() as house,
        slow_link() as path,
        shared_shells.ours(house, path) as ours,
        shared_shells.mosh(house, path) as peer,
    ):
        for command, reach in (("yes", "at most 1"), ("base64 -w 150 /dev/urandom", "none")):
            turns = [
                [milliseconds_to_interrupt(way.guest, command, turn) for way in (ours, peer)]
                for turn in range(INTERRUPT_TURNS)
            ]
            own, by_mosh = map(statistics.median, zip(*turns, strict=True))
            report(f"Ctrl-C under {command} at 1 Mbit/s", "ms", own, "mosh", by_mosh, reach)


def run() -> None:
    compare_cat()
    if os.geteuid() == 0:
        compare_interrupt()
    else:
        print("Ctrl-C on a slow link: skipped, as making network namespaces needs root")
