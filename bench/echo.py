"""From a guest's key to its echo on the guest's screen, beside ssh into a shared tmux.

A program in the shell answers each key with a new character, which no prediction can draw. The
ways take turns, key by key, so that the machine's noise falls on all of them alike.
"""

import contextlib
import os
import statistics
import time
from collections.abc import Iterator

from bench import shared_shells
from bench.kit import Terminal, new_house, percentile, report
from support.processes import House

KEYS = 1000
GAP = 0.06
VIEWERS = 50
FIRST_MARK = 0x4E00
ANSWERER = f"""\
import itertools, os, tty
tty.setraw(0)
for n in itertools.count():
    os.write(1, ("\\r" + chr({FIRST_MARK} + n)).encode())
    os.read(0, 1)
"""


class Typist:
    def __init__(self, house: House, guest: Terminal) -> None:
        (house.work / "answer.py").write_text(ANSWERER)
        self.guest, self.keys = guest, 0
        guest.type(b"python3 answer.py\r")
        guest.expect(chr(FIRST_MARK).encode())

    def milliseconds_to_echo(self) -> float:
        self.keys += 1
        mark, started = chr(FIRST_MARK + self.keys).encode(), time.perf_counter()
        self.guest.type(b"k")
        self.guest.expect(mark)
        return (time.perf_counter() - started) * 1000


def take_turns(*typists: Typist) -> list[list[float]]:
    times: list[list[float]] = [[] for _ in typists]
    for _ in range(KEYS):
        for typist, own in zip(typists, times, strict=True):
            typist.guest.rest(GAP / len(typists))
            own.append(typist.milliseconds_to_echo())
    return times


@contextlib.contextmanager
def viewers(house: House, shared: shared_shells.Shared) -> Iterator[None]:
    """Real members, which verify and emulate all. They stand for other machines, so they get only
    the processor time that nothing else wants."""
    crowd = [house.join(shared.invite, f"viewer{n}") for n in range(VIEWERS)]
    for viewer in crowd:
        viewer.wait_screen(any)
        os.sched_setscheduler(viewer.pid, os.SCHED_IDLE, os.sched_param(0))
    yield
    for viewer in crowd:
        viewer.stop()


def compare(what: str, own: list[float], name: str, peer: list[float], *reach: str) -> None:
    report(f"{what}, median", "ms", statistics.median(own), name, statistics.median(peer), reach[0])
    report(f"{what}, p99", "ms", percentile(own, 0.99), name, percentile(peer, 0.99), reach[1])


def run() -> None:
    with (
        new_house() as house,
        shared_shells.ours(house) as ours,
        shared_shells.ssh_tmux(house) as peer,
    ):
        typist = Typist(house, ours.guest)
        idle, by_ssh = take_turns(typist, Typist(house, peer.guest))
        compare("key to echo", idle, "ssh into tmux", by_ssh, "at most 0.9", "at most 1")
        with viewers(house, ours):
            (loaded,) = take_turns(typist)
        compare(f"with {VIEWERS} viewers", loaded, "idle", idle, "none", "at most 3")
