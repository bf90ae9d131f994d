"""A shell that prints as fast as it can: `cat` of a large file, and Ctrl-C on slow links."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from bench import far_link, shared_shells
from bench.kit import Terminal, new_house, report
from bench.shared_shells import PROMPT
from support.processes import PROGRAM

LINE_BYTES = 81
CAT_TURNS = 5
INTERRUPT_TURNS = 15
SLOW_LINK = "tbf rate 1mbit burst 4kb latency 400ms"
DEEP_QUEUE = "tbf rate 1mbit burst 4kb latency 3s"
RANDOM_TEXT = "base64 -w 150 /dev/urandom"
FRAME_START = b"\033[?2026h"


def seconds_to_prompt(guest: Terminal, keys: bytes, mark: bytes) -> float:
    started = time.perf_counter()
    guest.type(keys)
    guest.expect(mark)
    seconds = time.perf_counter() - started
    guest.rest(0.5)
    return seconds


def compare_cat(megabytes: int) -> None:
    count = megabytes * 1_000_000 // LINE_BYTES
    with new_house() as house, contextlib.ExitStack() as stack:
        with open(house.work / "lines", "w") as lines:
            lines.writelines(
                f"{n * 7919:010} {'the quick brown fox ' * 4:.69}\n" for n in range(count)
            )
        ways = (
            shared_shells.ours,
            shared_shells.ours_in_line_mode,
            shared_shells.bare,
            shared_shells.ssh_tmux,
        )
        guests = [stack.enter_context(way(house)).guest for way in ways]
        turns = []
        for turn in range(CAT_TURNS):
            mark = chr(0x4E00 + turn)
            command = f"cat lines; printf '\\u{ord(mark):x}\\n'\r".encode()
            turns.append([seconds_to_prompt(guest, command, mark.encode()) for guest in guests])
    own, in_lines, limit, peer = map(statistics.median, zip(*turns, strict=True))
    what = f"cat of {megabytes} MB"
    report(what, "s", own, "a bare PTY", limit, "at most 1.1")
    report(f"{what}, owner in line mode", "s", in_lines, "a bare PTY", limit, "at most 1.1")
    report(what, "s", own, "ssh into tmux", peer, "at most 0.56")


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


def median_interrupts(command: str, *guests: Terminal) -> list[float]:
    turns = [
        [milliseconds_to_interrupt(guest, command, turn) for guest in guests]
        for turn in range(INTERRUPT_TURNS)
    ]
    return list(map(statistics.median, zip(*turns, strict=True)))


def compare_interrupt() -> None:
    with (
        new_house() as house,
        slow_link() as path,
        shared_shells.ours(house, path) as ours,
        shared_shells.mosh(house, path) as peer,
    ):
        for command, reach in (("yes", "at most 1"), (RANDOM_TEXT, "at most 1.2")):
            own, by_mosh = median_interrupts(command, ours.guest, peer.guest)
            report(f"Ctrl-C under {command} at 1 Mbit/s", "ms", own, "mosh", by_mosh, reach)


def frames_per_second(typist: Terminal, viewer: Terminal) -> float:
    """How often `viewer` is redrawn under random text."""
    typist.type(f"clear; {RANDOM_TEXT}\r".encode())
    drawn = []
    with shared_shells.drained(typist) if typist is not viewer else contextlib.nullcontext():
        viewer.rest(1)
        deadline = time.monotonic() + 5
        while (left := deadline - time.monotonic()) > 0:
            drawn.append(viewer.read(left))
    seconds_to_prompt(typist, b"\x03", PROMPT)
    return b"".join(drawn).count(FRAME_START) / 5


def compare_far_interrupt() -> None:
    """The host is at the server, which is half of far_apart's round trip from the guest."""
    near, far = far_link.inside(far_link.SERVER), far_link.inside(far_link.GUEST)
    path = shared_shells.Path(far_link.SERVER, near, far)
    with new_house() as house, far_link.far_apart(2 * 0.1):
        to_guest = f"to{far_link.GUEST[-1]}"
        subprocess.run(
            [*near, *f"tc qdisc add dev {to_guest} root {DEEP_QUEUE}".split()], check=True
        )
        with shared_shells.ours(house) as alone:
            full_rate = frames_per_second(alone.guest, alone.guest)
        with (
            shared_shells.ours(house, path) as ours,
            shared_shells.mosh(house, path) as peer,
            shared_shells.terminal(
                house, *near, PROGRAM, "join", ours.invite, "--name", "fast"
            ) as fast,
        ):
            fast.expect(PROMPT)
            rate = frames_per_second(ours.guest, fast)
            with shared_shells.drained(fast):
                own, by_mosh = median_interrupts(RANDOM_TEXT, ours.guest, peer.guest)
    report("Ctrl-C at 1 Mbit/s, 100 ms away", "ms", own, "mosh", by_mosh, "at most 1.5")
    report("a fast viewer meanwhile", "frames/s", rate, "alone", full_rate, "at least 0.9")


def run() -> None:
    compare_cat(100)
    compare_cat(30)
    if os.geteuid() == 0:
        compare_interrupt()
        compare_far_interrupt()
    else:
        print("Ctrl-C on a slow link: skipped, as making network namespaces needs root")
